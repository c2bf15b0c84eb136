#pragma once

#include "lib/exchange/arrow_entries.h"
#include "lib/exchange/arrow_outgoing.h"

namespace ravel::detail {

/// A new array of any Arrow type, with copies of those entries. They may come from several arrays of that type.
Outgoing gather(const ArrowField &field, std::span<const ArrowEntry> entries);

} // namespace ravel::detail
