#pragma once

#include <ravel/math.h>

namespace ravel::algorithms {

/// How many pieces of `length` items cover `count` items.
Value count_pieces(const Operand &count, const Operand &length);

} // namespace ravel::algorithms
