#pragma once

#include "jit/transfer/route.h"

namespace ravel::jit {

/// Moves items whose bytes agree without compiling anything: as a whole between any two memories, and on the host
/// also row by row or transposed. It returns false, having moved nothing, for a box of any other form.
bool copy_columns(const Transfer &transfer, std::span<const Route::Column> columns, const ItemBox &box);

} // namespace ravel::jit
