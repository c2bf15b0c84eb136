#pragma once

// Chooses how items get from one layout and memory to another.

#include "jit/transfer/route.h"
#include "lib/allocation.h"

namespace ravel::jit {

/// Needs lengths that agree, and sides that do not overlap.
void move_items(const Transfer &transfer, const Pair &pair, const ItemBox &box);

/// The same for all items of two arguments.
void move_all(const Transfer &transfer, const Pair &root);

/// The source is on the host. The target has a planned layout and just enough room, and gets the lengths too.
void fill_all(const Transfer &transfer, const Pair &root);

/// What a planned target needs to hold the source, which is on the host. It has no extents for inner sequences.
Census count_all(const Pair &root, const Data &from);

/// Whether dense items need no kernel, at any depth of their lists.
bool is_plain_bytes(const Pair &pair);

/// A new array whose leaves and inner lengths are still to be written.
ArrayData allocate_unwritten(const Plan &plan, const Census &census, MemorySpace &space);

} // namespace ravel::jit
