#pragma once

// What Arrow said about a column beyond its type, such as a time zone, stays with the column's buffer.

#include "lib/data.h"

#include <ravel/array.h>

namespace ravel::detail {

/// Of the leaf or the list with that number in data of one type. Null unless all have a label, and they agree.
std::shared_ptr<const ArrowField> common_label(std::span<const Argument> parts, int number);

/// `made`, which holds items of `parts`, with their labels on each leaf or list that has a buffer to itself.
Array labelled_like(const Array &made, std::span<const Argument> parts);

} // namespace ravel::detail
