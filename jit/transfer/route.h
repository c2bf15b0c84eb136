#pragma once

// What is worked out once about the copies between two layouts.

#include "lib/pairing.h"

#include <ravel/copy.h>

#include <optional>

namespace ravel::jit {

using namespace detail;

/// The ends of a copy whose leaves lie in one memory on each side.
struct Transfer {
  Both<Data> data;
  Both<MemorySpace *> spaces;
  CopyOptions options{};
  bool swap_bytes = false;

  bool is_on_host(Side side) const { return spaces[side] == &host_memory(); }
  /// The same, with one side replaced.
  Transfer with(Side side, const Data &replacement, MemorySpace &space, bool swaps) const {
    Transfer result = *this;
    result.data[side] = replacement;
    result.spaces[side] = &space;
    result.swap_bytes &= swaps;
    return result;
  }
};

/// How many threads are to move that much on the host.
int threads_for(const CopyOptions &options, std::int64_t bytes);

struct Route {
  /// Bytes that are arranged alike on both sides, with no gap in an item or between items. The strides are equal.
  using Column = Both<Site>;

  /// The items at one depth of lists. The first level is that of the pair itself.
  struct Level {
    const Pair *sequence; ///< whose items they are; null for the first
    const Pair *leaves;   ///< those that the items hold themselves, if any
    int outer;            ///< the level whose items hold the rows
    std::int64_t rows_per_item;
  };

  explicit Route(const Pair &pair);

  /// If there are no lists, and these are all of the leaves.
  std::optional<std::vector<Column>> columns;
  std::vector<Level> levels;
  /// On that side, consecutive items have consecutive items in their lists, at every depth.
  Both<bool> is_packed{true, true};
  /// A multiple of the size of all AoSoA blocks in the first level, or 0 if there are none.
  Both<std::int64_t> block{};
  /// On the host: the leaves that a kernel can move, and the others.
  const Pair *compiled;
  const Pair *walked;
  std::int64_t leaf_count = 0;
  /// The target is one buffer of structs, whose fields have 4 and 8 bytes.
  bool fills_mixed_structs;
  /// What has been spent on walking. Threads update it atomically.
  mutable std::int64_t work = 0;
};

const Route &route_of(const Pair &pair);

/// The items of each level in `box`, on a side that is dense and packed.
std::vector<Stretch> level_ranges(const Route &route, const Transfer &transfer, Side side, const ItemBox &box);

} // namespace ravel::jit
