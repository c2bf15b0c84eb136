#pragma once

#include "lib/data.h"

#include <ravel/array.h>

namespace ravel::detail {

/// One instance of a list or N-d array inside `owner`, such as the hits of track 3, as an array that shares its memory.
/// `sequence` is a node of the owner's layout.
Array view_at(const Array &owner, const LayoutNode &sequence, const HostCursor &at);

} // namespace ravel::detail
