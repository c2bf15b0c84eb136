#pragma once

#include <ravel/lazy.h>

namespace ravel::algorithms {

struct RowBounds {
  Array bounds; ///< of i64: 0, and then the sum up to and including each count
  std::int64_t total;
};

/// `counts` is a list of integers or bools.
RowBounds offsets_of(const Lazy &counts);

} // namespace ravel::algorithms
