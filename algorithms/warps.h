#pragma once

// What the algorithms' kernels for a GPU share.

#include <ravel/grid.h>
#include <ravel/math.h>

namespace ravel::algorithms {

constexpr std::int64_t warp_lanes = 32;
constexpr std::int64_t warps_in_block = 8;

/// Runs `body(number)` in whole blocks that hold at least `count` warps.
inline void over_warps(const Value &count, detail::FunctionRef<void(const Value &)> body) {
  grid_over(count * warp_lanes, warps_in_block * warp_lanes,
            [&] { body(block_index() * warps_in_block + warp_index()); });
}

/// Of those in a ballot, or 32 if there is none.
inline Value lowest_lane(const Value &lanes) { return cast<std::int64_t>(popcount(~lanes & (lanes - 1))); }

} // namespace ravel::algorithms
