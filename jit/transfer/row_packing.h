#pragma once

#include "jit/transfer/route.h"

namespace ravel::jit {

/// Packs vectors of plain bytes and writes their offsets, in one pass on the host and without compiling anything.
/// The target is dense and planned, and the rows fill its `items`. It returns false, having written nothing, for any
/// other pair.
bool pack_vectors(const Transfer &transfer, const Pair &pair, const ItemBox &box, const Stretch &items);

} // namespace ravel::jit
