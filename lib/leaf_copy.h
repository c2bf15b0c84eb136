#pragma once

// Copies by walking the layouts, in host memory. It needs no compiling, and it can move every kind of leaf.

#include "lib/pairing.h"

namespace ravel::detail {

/// Throws unless every length in the items agrees. With `resize`, it first fits the target's vectors and optionals.
void match_lengths(const Pair &pair, const Both<Data> &data, const ItemBox &box, bool resize);

/// The same for the extents of one outermost sequence, and nothing inside it.
void match_extents(const Pair &sequence, const Both<Data> &data, bool resize);

// What walking costs, beside 1 for each scalar in an evenly spaced run.
constexpr std::int64_t work_per_run = 40;
constexpr std::int64_t work_per_scalar_in_blocks = 12;

/// Needs lengths that agree. It gives the work that it did.
std::int64_t copy_by_walking(const Pair &pair, const Both<Data> &data, const ItemBox &box, bool swap_bytes);

} // namespace ravel::detail
