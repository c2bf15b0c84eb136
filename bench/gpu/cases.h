#pragma once

// What runs on a GPU, with all data kept there. A contender's `run` only queues its work.

#include "bench/harness/bench.h"
#include "bench/suite/workload.h"

namespace bench {

struct GpuContest {
  double items;
  /// Ravel is first, and the peer that counts are compared with comes next.
  std::vector<Contender> contenders;
  /// Null for an algorithm.
  std::shared_ptr<const Workload> workload{};
};

struct GpuCase {
  enum class Data : std::uint8_t {
    regular,
    structs, ///< regular, with an array of structs
    nested,
    skewed, ///< nested, with rows of very unequal lengths
  };

  bool is_regular() const { return data == Data::regular || data == Data::structs; }

  std::string name;
  std::function<GpuContest(const ravel::Device &gpu, std::int64_t size)> make;
  std::int64_t size;
  std::int64_t reduced_size; ///< for the simulator
  Data data = Data::regular;
  bool times_compiling = true;
};

std::vector<GpuCase> gpu_cases();

GpuContest workload_contest(const ravel::Device &gpu, Workload workload);

GpuContest reduce_contest(const ravel::Device &gpu, std::int64_t count);
GpuContest scan_contest(const ravel::Device &gpu, std::int64_t count);
GpuContest sort_contest(const ravel::Device &gpu, std::int64_t count);
/// Sums of rows whose lengths are drawn from 0 up to `longest`.
GpuContest rows_contest(const ravel::Device &gpu, std::int64_t items, int longest);

/// Sums of one row of `items` and a thousand short ones.
GpuContest huge_row_contest(const ravel::Device &gpu, std::int64_t items);

/// A copy within the GPU that reads and writes so many bytes in all.
Contender device_copy(const ravel::Device &gpu, std::int64_t traffic);

} // namespace bench
