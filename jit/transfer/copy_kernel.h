#pragma once

#include "jit/transfer/route.h"

namespace ravel::jit {

/// Moves the items with a kernel, on the one device that holds both sides. The pair has only scalar leaves.
void copy_by_kernel(const Transfer &transfer, const Pair &pair, const ItemBox &box);

/// The axis along which the source lies closest together, if that is not the last, as it is for the target.
std::optional<int> crossed_axis(const ItemBox &box);

} // namespace ravel::jit
