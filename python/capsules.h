#pragma once

// The capsules in which Python's libraries pass DLPack's and Arrow's structs.

#include "python/bindings.h"

#include <ravel/array.h>

namespace ravel::python {

/// Adds the methods by which other libraries take an array.
void bind_exports(nb::class_<Array> &array);

} // namespace ravel::python
