#pragma once

#include <limits>

namespace ravel::jit {

struct Architecture {
  int sm;
  int ptx;    ///< the oldest version of PTX that has it, such as 78 for 7.8
  int driver; ///< the oldest driver that reads that, as cuDriverGetVersion counts
};

/// The newest architecture that Ravel generates and that both the GPU and the driver know. PTX runs on all later GPUs.
Architecture architecture_for(int sm, int driver_version = std::numeric_limits<int>::max());

} // namespace ravel::jit
