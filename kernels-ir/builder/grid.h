#pragma once

#include "kernels-ir/builder/places.h"

namespace ravel::ir {

/// The explicit grid whose body is being traced.
struct Grid {
  // By axis, x first.
  std::vector<Id> grid_size;
  std::vector<Id> block_size;
  std::vector<Id> block_index{};
  std::vector<Id> thread_index{};

  Id threads = no_op;       ///< in a block
  Id thread_number = no_op; ///< in its block, with x fastest
  Id warp = no_op;
  Id lanes = no_op;   ///< in this warp; only the last can have fewer than 32
  Id members = no_op; ///< a bit for each of those

  std::int64_t shared_bytes = 0;
  Path any_shared{};
};

Grid &current_grid(const Trace &t);

/// Fills in `warp`, `lanes` and `members`.
void find_warp(Trace &t, Grid &grid);

} // namespace ravel::ir
