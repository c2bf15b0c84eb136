#pragma once

#include <ravel/array.h>

namespace ravel::algorithms {

/// A list whose only item is `value`, converted as by an `Item` if it has no lists. It may borrow `value`.
/// An `Array` becomes a row on `device`.
Array as_one_item(const Device &device, Type element, const Argument &value);

/// The type of the items in `array` that `fill` would store a `value` in.
Type filled_type(Type array, Type value);

/// `fill`, with the value as a list of one item of that type.
void fill_with(Device device, const Argument &to, const Array &one);

} // namespace ravel::algorithms
