#pragma once

// Kernels in CUDA's terms: a grid of blocks of threads. On the CPU a block's threads run across vector lanes.

#include <ravel/control.h>

namespace ravel {

/// One extent, or up to three in braces: x, y and z.
struct Dim {
  template <class T>
    requires detail::Number<T> || std::is_base_of_v<Traced, T>
  Dim(const T &x, Location where = Here::current()) : extents{Operand(x, where)} {}
  Dim(std::initializer_list<Operand> several) : extents(several) {}
  explicit Dim(std::vector<Operand> several) : extents(std::move(several)) {}

  std::vector<Operand> extents;
};

/// Runs `body` in each thread of each block. A block has at most 1,024 threads, and 64 along z.
RAVEL_API void grid(const Dim &blocks, const Dim &threads, detail::Statements body, Location where = Here::current());
/// The same with the fewest blocks that give each of `items` a thread.
RAVEL_API void grid_over(const Dim &items, const Dim &threads, detail::Statements body,
                         Location where = Here::current());
/// The same along one axis, with the power of two from 32 to 1,024 as the block size that occupies the device best.
RAVEL_API void grid_over(const Operand &items, detail::Statements body);

// Where a thread is, as i64. The axes are 0 for x, 1 for y and 2 for z.
RAVEL_API Value thread_index(int axis = 0, Location where = Here::current());
RAVEL_API Value block_index(int axis = 0, Location where = Here::current());
RAVEL_API Value block_size(int axis = 0, Location where = Here::current());
/// The number of blocks.
RAVEL_API Value grid_size(int axis = 0, Location where = Here::current());
/// `block_index * block_size + thread_index`
RAVEL_API Value global_index(int axis = 0, Location where = Here::current());
// A block's threads, counted with x fastest, form warps of 32 lanes.
RAVEL_API Value lane_index(Location where = Here::current());
RAVEL_API Value warp_index(Location where = Here::current());

/// An array of a plain type that the threads of a block share, and that is zero when the block starts.
/// A grid may have 48 KiB of them.
RAVEL_API Place shared(Type element, const std::vector<std::int64_t> &shape, Location where = Here::current());
template <class T> Place shared(const std::vector<std::int64_t> &shape, Location where = Here::current()) {
  return shared(detail::type_of(detail::host_layout<T>()), shape, where);
}

/// Waits for the whole block, after which each thread sees what the others wrote. All must reach it together.
RAVEL_API void barrier(Location where = Here::current());

// A whole warp must reach each of these together.

/// A plain value as another lane has it. `lane` is taken modulo 32; in a short warp the last lane stands in for more.
RAVEL_API Value shuffle(const Operand &value, const Operand &lane);
// From `lane_index - distance`, `lane_index + distance` and `lane_index ^ bits`, or its own if there is no such lane.
RAVEL_API Value shuffle_up(const Operand &value, const Operand &distance);
RAVEL_API Value shuffle_down(const Operand &value, const Operand &distance);
RAVEL_API Value shuffle_xor(const Operand &value, const Operand &bits);
/// A u32 with a bit for each lane in which the condition holds.
RAVEL_API Value ballot(const Operand &condition);
RAVEL_API Value vote_any(const Operand &condition);
RAVEL_API Value vote_all(const Operand &condition);

} // namespace ravel
