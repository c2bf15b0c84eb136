#pragma once

// Nested arrays as flat items with the offsets that divide them, which is the form that most algorithms work on.

#include "algorithms/call.h"

namespace ravel::algorithms {

/// The outer structure of an array: a shape, and offsets that start at 0 for some levels of lists.
struct Outline {
  explicit Outline(Shape outermost);
  /// Measures the rows of the call's items, so that its steps can go through that many levels while this lives.
  Outline(Call &call, int levels);

  /// `count` items, put in this structure.
  Array around(Array items) const;

  Shape shape;
  std::vector<Array> offsets;
  std::int64_t count; ///< of the items at the lowest level
};

/// The data as it is, or computed if it is an expression.
Array stored(const Lazy &items);

/// `part` of the items, or a copy of it if it is a view of a container, which may be a temporary.
Array outliving(const Lazy &items, const Array &part);

/// What lies under the outermost array and `levels` of lists, as one list. It is a view where it can be.
Array flat_items(const Lazy &items, int levels);

/// An array as rows along one of its axes.
class Rows {
public:
  Rows(const char *algorithm, const Lazy &array, int axis);

  /// The same array with as many other items.
  Array with_items(const Array &others) const;
  /// The same array with as many other rows.
  Array with_rows(const Array &other_offsets, const Array &others) const;
  /// Throws unless each of these rows has its counterpart in `other`.
  void expect_rows_like(const Rows &other) const;

  const Venue &venue() const { return *items_->venue(); }
  const Lazy &items() const { return *items_; }
  std::int64_t item_count() const { return item_count_; }
  const Array &offsets() const { return *offsets_; }
  std::int64_t count() const { return outer_.count; }

private:
  Outline outer_{{}}; ///< around the rows; without a shape if the array is one row
  std::optional<Array> offsets_;
  std::optional<Lazy> items_;
  std::int64_t item_count_ = 0;
  Shape regular_;         ///< of the items, if the axis is one of the outermost array's
  std::vector<int> swap_; ///< the transposition that made it the last, if one did
};

/// Builds a list from items of a call's list. A kernel copies plain ones itself. For others it only notes their
/// indices, and `take` fetches them with their lists and opaque leaves.
class Mover {
public:
  /// `items` are those of the call, and are stored unless they are plain.
  Mover(Call &call, const Lazy &items, std::int64_t count);
  /// One whose result is the indices.
  Mover(const Device &device, std::int64_t count);

  /// What the kernel has to be given.
  const Array &out() const { return out_; }
  void move(const Inputs &in, const Value &out, const Operand &from, const Operand &to) const;
  Array finish() const;

private:
  Device device_;
  const Lazy *items_ = nullptr;
  bool copies_ = false;
  Array out_;
};

/// The same items in the form that a `Mover` needs.
Lazy movable(const Lazy &items);

/// Keeps the first items of a new list of plain items that nothing shares yet.
void shorten(const Array &list, std::int64_t size);

} // namespace ravel::algorithms
