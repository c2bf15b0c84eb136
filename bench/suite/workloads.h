#pragma once

// The suite. Each function makes its data for a size: the number of items, or the side of a square or a cube.

#include "bench/suite/workload.h"

namespace bench {

Workload push_aos(std::int64_t count);
Workload push_soa(std::int64_t count);
Workload nbody(std::int64_t count);
Workload mandelbrot(std::int64_t side);
Workload blackscholes(std::int64_t count);
Workload bounds(std::int64_t count);
Workload smallmat(std::int64_t count);
Workload matmul_rows(std::int64_t side);
Workload stencil(std::int64_t side);
Workload nested_copy(std::int64_t count, NestedCopy::Layout from, NestedCopy::Layout to);
Workload rowsum(std::int64_t count);
Workload dimuon(std::int64_t count);
Workload spmv(std::int64_t count);
Workload polygon_offsets(std::int64_t count);
Workload polygon_vectors(std::int64_t count);

struct SuiteCase {
  /// The first word names the workload, and the rest tells its cases apart.
  std::string name;
  std::function<Workload(std::int64_t size)> make;
  std::int64_t size;
  std::int64_t quick_size;
  /// False where another case compiles much the same code.
  bool times_compiling = true;
};

std::vector<SuiteCase> suite();

} // namespace bench
