#pragma once

// A mirrored object as parts that move on their own, and which of those share memory on the host.

#include "lib/footprint.h"
#include "lib/overlap.h"

#include <ravel/array.h>

namespace ravel::jit {

using namespace detail;

/// A container, or another field of the structs that hold the containers.
struct Part {
  const LayoutNode *node; ///< in the layout of the whole object
  Argument host;          ///< that field alone

  /// The bytes of a container's items; none for another part.
  Span items() const;
  /// Those of every list inside, its own included. An option around a list counts as 0 or 1 items.
  std::vector<std::int64_t> lengths() const;
  /// Whether each item of `other` is one of this container's.
  bool contains(const Part &other) const;
};

/// Parts whose items overlap on the host, by position. They share one allocation on the device.
using Group = std::vector<int>;

class Parts {
public:
  explicit Parts(const Argument &host);

  const Part &operator[](int position) const { return parts_[position]; }
  int size() const { return static_cast<int>(parts_.size()); }

  /// Every part is in one. It throws for sharing that a mirror cannot keep.
  std::vector<Group> groups() const;
  /// While this is the same, the group's copies on the device are shared in the right way.
  std::vector<std::int64_t> arrangement(const Group &group) const;
  /// A copy of each member.
  std::vector<ArrayData> duplicate(const Group &group, const Device &device, const Layout &layout) const;

private:
  /// For two parts that may share memory inside their items, which no `Span` shows.
  struct Suspects {
    int first;
    int second;
    std::vector<LeafUse> uses;
    OverlapCheck check;
  };

  void collect(const Argument &host, const LayoutNode &node);
  void suspect(int first, int second);
  Span extent_of(const Group &group) const;
  bool are_slices_of_one_list(const Group &group) const;
  std::vector<ArrayData> duplicate_as_slices(const Group &group, const Device &device, const Layout &layout) const;
  std::vector<ArrayData> duplicate_as_bytes(const Group &group, const Device &device) const;

  std::vector<Part> parts_;
  std::vector<Suspects> suspects_;
};

/// A path as a mirror's messages give it: from the object, without a leading dot.
std::string mirror_path(std::string_view path);

} // namespace ravel::jit
