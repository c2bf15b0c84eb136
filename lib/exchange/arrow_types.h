#pragma once

#include "lib/exchange/arrow_field.h"

namespace ravel::detail {

/// The Arrow type for the items along the first axis of arrays of one type. A part that still has the form that its
/// label says gets the label's format, name and metadata.
ArrowField arrow_type_of(std::span<const Array> chunks);

} // namespace ravel::detail
