#pragma once

#include "lib/exchange/arrow_field.h"

namespace ravel::detail {

/// Sets, by field number, those that have a null which a kernel could meet: one inside the slice, and under no other.
/// It reads a bitmap only where the null count does not settle that.
void mark_nulls(const ArrowField &root, const ArrowArray &array, std::vector<bool> &has_nulls);

} // namespace ravel::detail
