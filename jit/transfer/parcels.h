#pragma once

// Between the host and a GPU, items travel in parcels: small arrays of their own, each of which is packed into a
// pinned piece, moved by one transfer, and unpacked on the other side.

#include "jit/transfer/route.h"
#include "lib/plan.h"

namespace ravel::jit {

/// A list that holds the leaves of a pair and nothing else, for them to pass through.
struct Carrier {
  Plan plan;
  /// The pair that has the carrier's items on that side: `legs[target]` leads into them, and `legs[source]` out.
  Both<const Pair *> legs;
};

/// Its types are those of `side`, and so is its arrangement where that spares a kernel.
const Carrier &carrier_for(const Pair &pair, Side side);

enum class Lengths : std::uint8_t {
  agree,
  unwritten, ///< the target is new, and gets its offsets and extents too
};

/// One side is on the host. If there are lists, the other is dense and packed.
void move_in_parcels(const Transfer &transfer, const Pair &pair, const ItemBox &box, Lengths lengths);

} // namespace ravel::jit
