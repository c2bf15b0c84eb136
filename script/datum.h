#pragma once

// The values of a script.

#include "lib/data.h"

#include <ravel/array.h>
#include <ravel/result.h>

namespace ravel::script {

using namespace detail;

struct Datum {
  Type type;
  std::int64_t word = 0; ///< of a scalar
  bool weak = false;     ///< a number that has met no type yet
  std::string text{};    ///< of a string
  /// Of a record, tuple, fixed array or option; or the items of a list that is not in an array yet.
  std::vector<Datum> parts{};
  std::optional<Array> array{};

  bool is_scalar() const { return type.kind() == Kind::scalar; }
  bool is_string() const { return type.kind() == Kind::opaque; }
  bool is_null() const { return type.kind() == Kind::option && parts.front().word == 0; }
};

Datum integer(std::int64_t value);
Datum boolean(bool value);
Datum string(std::string text);
RAVEL_API Datum null_literal();
Datum of_array(const Array &array);
/// A tuple if there are no names.
RAVEL_API Datum aggregate(std::vector<Datum> parts, const std::vector<std::string> &names = {});
/// Zeros, nulls, empty strings and empty lists.
Datum zero_of(Type type);
/// A plain value from its leaves, which it takes from the front of `words`.
RAVEL_API Datum from_words(Type type, std::span<const std::int64_t> &words);

const Array &expect_array(const Datum &value);
std::int64_t expect_integer(const Datum &value);

/// The type of part `position` of a record, tuple, option or array.
Type part_type(Type whole, std::size_t position);

template <class Visit> void for_each_scalar(Datum &datum, const Visit &visit) {
  if (datum.is_scalar())
    visit(datum);
  for (Datum &part : datum.parts)
    for_each_scalar(part, visit);
}

/// One node of one item of an array.
struct Element {
  Array owner;
  const LayoutNode *node;
  HostCursor at;

  static Element root_of(const Array &array) { return {array, &array.layout_tree(), Data(array.data()).root()}; }
  /// Item `index` of a list or fixed array, or of an N-d array of one axis.
  Element item(std::int64_t index) const {
    return {owner, &node->element(), Data(owner.data()).element(*node, at, {&index, 1})};
  }
  Element part(std::size_t position) const { return {owner, &node->children[position], at}; }
};

/// A snapshot of its plain leaves and strings, with views of its lists.
Datum read(const Element &element);

/// The extent of the first axis of a list or array, or the size of a tuple.
std::int64_t length_of(const Datum &items);
RAVEL_API Datum item_of(const Datum &items, std::int64_t index);

/// Moves the arrays in all of them, or in none if it throws. Views still share their memory afterwards.
void move_arrays(std::span<Datum *const> values, const Device &device);

/// That of a scalar that `pack` has packed, whose object is its word.
RAVEL_API const LayoutNode &scalar_layout(Scalar type, bool weak);

/// The value as the argument of a kernel or of a library function. Only the arrays in it can be written.
RAVEL_API Array pack(const Datum &datum);

} // namespace ravel::script
