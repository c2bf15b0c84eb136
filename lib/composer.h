#pragma once

#include "lib/data.h"

#include <ravel/array.h>

namespace ravel::detail {

/// Collects the slots of an array that is made from memory that exists already.
class Composer {
public:
  Word add(std::int64_t value, Buffer buffer = {});

  /// Takes over the slots of `from` that a piece of its layout names, and gives the piece with their new numbers.
  /// Item 0 of the result is item `first` of the piece. Slots are numbered in order of use, so that pieces which are
  /// arranged alike share compiled kernels.
  LayoutNode adopt(const ArrayData &from, LayoutNode piece, std::int64_t first = 0);

  /// The same for the items of a contiguous array of one axis, which `name` stands for in the error if it is not.
  LayoutNode adopt_items(const Array &from, const std::string &name);

  /// Makes what was relative to the pointer of a C++ container relative to a new slot that holds it.
  void anchor(LayoutNode &items, std::int64_t pointer);

  /// Moves what the items hold themselves by some bytes, to another element of a fixed array that is stored inline.
  void shift(LayoutNode &items, std::int64_t bytes);

  /// A list of `length` such items.
  LayoutNode list_of(LayoutNode items, std::int64_t length);

  Array finish(LayoutNode root);

private:
  ArrayData array_{};
};

} // namespace ravel::detail
