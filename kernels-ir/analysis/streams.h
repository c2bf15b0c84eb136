#pragma once

// How the accesses of a loop with a straight body move through memory as its index rises.

#include "kernels-ir/ir/ir.h"

#include <set>

namespace ravel::ir {

/// The reads, or the writes, that have one base and one offset, and so go to the fields of one item.
struct Stream {
  Id base;
  std::int64_t stride; ///< in bytes, within aligned groups of `Streams::most_steps`
  bool writes;
  std::int64_t bytes = 0;
  std::set<std::int64_t> fields{};
  bool has_neighbours = false; ///< two fields lie side by side

  /// Whether it leaves no gap between items, in one run of memory or in each of several.
  bool is_dense() const { return bytes % stride == 0; }
};

struct Streams {
  static constexpr int most_steps = 4;

  /// `known` is what `find_known_at_launch` gives. The loop has one index, which starts at 0.
  Streams(const Function &function, const Op &loop, const std::vector<bool> &known);

  std::vector<Stream> rising; ///< those with a base that the launch knows, and a constant stride above 0
  bool has_others = false;    ///< apart from accesses to one fixed place
};

/// Whether `op` splits `index` into the number of a block of at least `Streams::most_steps`, or the position in it.
bool splits_into_blocks(const Function &function, const Op &op, Id index);

/// A power of two that divides the value, as far as the arithmetic that makes it shows.
std::int64_t evident_alignment(const Function &function, Id value);

} // namespace ravel::ir
