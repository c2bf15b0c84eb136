#pragma once

// Counter-based random numbers: a pure function of a counter and a seed, with the same bits on every target.

#include <ravel/array.h>
#include <ravel/value.h>

namespace ravel {

/// In a kernel, number `counter` of the sequence `seed`. Floats are uniform from 0 up to 1, and integers and bools over
/// all their values. `type` is any plain type, and its leaves are independent.
RAVEL_API Value random(Type type, const Operand &counter, const Operand &seed);

/// An array whose item `i`, in row-major order, is `random(element, i, seed)`.
RAVEL_API Array random(Device device, Type element, const std::vector<std::int64_t> &shape, std::uint64_t seed = 0);

} // namespace ravel
