#pragma once

#include "algorithms/call.h"

namespace ravel::algorithms {

/// Sorts a list of u64 stably by the upper half of each, in which only the bits of `varying` differ.
/// `spare` is as long. The two may trade places.
void radix_sort(const Venue &venue, Array &entries, Array &spare, std::uint32_t varying);

} // namespace ravel::algorithms
