#pragma once

#include "lib/hulls.h"
#include "lib/region.h"
#include "lib/vector_rows.h"

namespace ravel::detail {

/// Such offsets count as a leaf that is read: a write to them would undo the check that they are in range.
inline bool has_borrowed_offsets(const LayoutNode &node) {
  return node.form == Extents::end_offset && !node.owns_items;
}

struct LeafUse {
  int argument;
  const LayoutNode *leaf;
  bool written;
  bool is_in_array = true; ///< and so perhaps in a view of a field, which has a type of its own
};

/// Two uses, at least one of them written, that share memory. They are the same use if its own elements do.
struct Overlap {
  int first;
  int second;
  bool very_same; ///< equal indices reach equal addresses, and no others do
};

/// Finds overlaps at each launch. What ownership rules out is decided once, here, and not looked at again.
class OverlapCheck {
public:
  explicit OverlapCheck(const std::vector<LeafUse> &uses);

  /// It stops at the first overlap that is not `very_same`.
  std::vector<Overlap> find(std::span<const Data> arguments) const;

  struct Leaf {
    LeafUse use;
    RegionFinder regions;
    std::optional<VectorRows> rows;
    const LayoutNode *container; ///< the innermost sequence above it, or null
    bool owned;                  ///< its container owns its items
    bool exclusive;              ///< so does every container above it, so nothing else in its argument reaches it
  };

private:
  std::vector<Leaf> leaves_;
  std::vector<int> compared_;                 ///< leaves whose regions are collected and compared with each other
  std::vector<int> streamed_;                 ///< rows of vectors of vectors, which are too many to collect
  std::vector<std::pair<int, int>> twins_;    ///< leaves of vectors of one type, which overlap only as the same vector
  std::optional<Hulls> hulls_{std::in_place}; ///< if they cover every leaf that matters

  friend class OverlapSearch;
};

} // namespace ravel::detail
