#pragma once

// Testing, unwrapping and making values of `option<T>` in a kernel.

#include <ravel/value.h>

namespace ravel {

RAVEL_API Value is_null(const Operand &option);
/// The value, or `fallback` for a null. They meet in one type, as the sides of `select` do.
RAVEL_API Value value_or(const Operand &option, const Operand &fallback);
/// The value. A null is an error when the kernel runs. Lists in the value are views.
RAVEL_API Value value(const Operand &option);

/// An option that holds `value`.
RAVEL_API Value some(const Operand &value);
/// The literal that can be stored in any option. In `select` and `if_` it meets any plain type, and gives an option.
RAVEL_API Value null(Location where = Here::current());

} // namespace ravel
