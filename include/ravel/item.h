#pragma once

#include <ravel/array.h>

namespace ravel {

/// One item of an array, or a part of one. It reads and writes in place in any layout, and keeps the memory alive.
/// On a GPU each access is a transfer, after the launches before it.
class RAVEL_API Item {
public:
  /// Where it is among the instances of its layout node.
  struct Position {
    std::int64_t origin;
    std::int64_t item;
    std::int64_t bytes;
  };

  Item(const Array &owner, const detail::LayoutNode &node, Position at) : owner_(owner), node_(&node), at_(at) {}
  Item(const Item &) = default;

  Type type() const;
  /// The extent of the first axis of a list, fixed array or N-d array.
  std::int64_t size() const;
  /// A field of a record. An option has the fields "has_value" and "value".
  Item operator[](std::string_view field) const;
  /// An element of a list or array, or a member of a tuple.
  Item operator[](std::int64_t index) const;
  /// A list or N-d array, as a view.
  Array array() const;

  /// A copy as a C++ object of the same type. Records match by field name.
  template <class T> T as() const {
    T value{};
    read(value);
    return value;
  }

  // NOLINTBEGIN(misc-unconventional-assign-operator): assignment stores, and the item itself never changes
  /// Stores a C++ object or an array of the same type, whose lists are as long. A number may be of another type,
  /// but an integer must fit and a float does not become an integer.
  void operator=(const Argument &value) const;
  void operator=(const Item &other) const;
  // NOLINTEND(misc-unconventional-assign-operator)

private:
  void read(const Argument &into) const;

  Array owner_;
  const detail::LayoutNode *node_;
  Position at_;
};

} // namespace ravel
