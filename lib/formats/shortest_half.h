#pragma once

#include "lib/scalar.h"

namespace ravel::detail {

/// The decimal number with the fewest digits that rounds to this f16 or bf16, as a double, which prints those digits.
double shortest_half(Scalar type, std::int64_t word);

} // namespace ravel::detail
