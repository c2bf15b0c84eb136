#pragma once

#include "lib/data.h"

namespace ravel::detail {

/// The quick test for overlap with the rows of nested `std::vector`s, which takes about a nanosecond a row.
class VectorRows {
public:
  /// Nothing unless only vectors and records lie between the argument and this vector.
  static std::optional<VectorRows> of(const LayoutNode &innermost);

  /// Whether the items of some innermost vector have a byte in [begin, end).
  bool reach_into(const Data &data, std::int64_t begin, std::int64_t end) const;

private:
  /// Where a vector's two pointers lie in an item of the one around it, or in the argument.
  struct Level {
    std::int64_t pointer;
    std::int64_t end;
    std::int64_t item_bytes;
  };

  static bool search(std::span<const Level> levels, std::int64_t owner, std::int64_t begin, std::int64_t end);

  std::vector<Level> levels_; ///< outermost first; at least two
};

} // namespace ravel::detail
