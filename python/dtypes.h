#pragma once

// NumPy's dtypes as the items of tensors, and back.

#include "lib/tensor.h"
#include "python/bindings.h"

namespace ravel::python {

const detail::LayoutNode &item_of(nb::handle dtype);

/// It ends with its last field. It throws for an item that NumPy has no dtype for.
nb::object dtype_of(const detail::LayoutNode &item);

/// The item that has the leaves of `type` one after another, and its size. It throws as `dtype_of` does.
std::pair<const detail::LayoutNode *, std::int64_t> packed_item(Type type);

} // namespace ravel::python
