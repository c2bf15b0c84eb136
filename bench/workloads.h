#pragma once

#include "bench/kernels.h"

namespace bench {

/// One workload on one set of data, which the plain loop and Ravel both work on.
struct Workload {
  std::string name;
  double items;
  std::function<ravel::Kernel()> make_kernel;
  std::function<void(const ravel::Kernel &, ravel::Device)> launch;
  std::function<void(const ravel::Kernel &, ravel::Target)> compile;
  std::function<void(const PlainLoops &)> plain;
  /// Runs both from the same start, and says whether the results agree.
  std::function<bool(const ravel::Kernel &, ravel::Device)> agrees;
};

Workload push_aos(std::size_t particles);
Workload push_soa(std::size_t particles);
Workload mandelbrot(int side);
Workload polygons(std::size_t regions);

} // namespace bench
