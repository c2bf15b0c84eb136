#pragma once

// Ravel's values as Python's.

#include "python/bindings.h"

#include <ravel/array.h>
#include <ravel/result.h>

namespace ravel::python {

nb::object to_python(const Result &result);

/// A copy of one item, with views of any lists in it. A negative index counts from the end.
nb::object item_at(const Array &array, std::int64_t index);

} // namespace ravel::python
