#pragma once

#include <ravel/lazy.h>

namespace ravel::algorithms {

/// The indices of the items of a list of bools that are true.
Array positions_of(const Lazy &mask);

} // namespace ravel::algorithms
