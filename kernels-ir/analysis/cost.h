#pragma once

// Rough costs, in simple scalar instructions. They choose between strategies and never change a result.

#include "kernels-ir/analysis/lanes.h"

#include <ravel/options.h>

namespace ravel::ir {

struct WidthChoice {
  int width = 1; ///< 1 is scalar
  /// What counted against vectors: operations that they do a lane at a time, and loops in which some lanes idle.
  std::vector<Id> obstacles{};
};

/// The number of lanes for a parallel loop that holds no other, given vector registers of that size.
WidthChoice choose_width(const Function &function, const Op &loop, int register_bytes, Vectorize wish);

/// Whether the loop's body uses the target's math library.
bool calls_library(const Function &function, const Op &loop);

/// Of one iteration in scalar code.
struct IterationCost {
  double total;
  double of_atomics; ///< that one thread alone would not need
  bool is_fixed;     ///< no inner loop makes it depend on the data
};
IterationCost iteration_cost(const Function &function, const Op &loop);

} // namespace ravel::ir
