#pragma once

// NumPy's arrays as Ravel's, and back. Only numpy.cpp sees NumPy's C interface.

#include "lib/tensor.h"
#include "python/bindings.h"

namespace ravel::python {

void import_numpy();

bool is_ndarray(nb::handle value);
/// A NumPy scalar as an ndarray without axes. Any other value gives a null object.
nb::object boxed_scalar(nb::handle value);

/// It is valid while the ndarray lives and keeps its shape.
detail::Tensor tensor_of(nb::handle ndarray);

/// It keeps the ndarray alive. Fixed spacing makes a column, whose items hold any further axes as fixed arrays.
Array from_numpy(nb::handle ndarray, detail::Spacing spacing);

/// A view of `array`, which is held by `owner`, or a copy. `copy` asks for one or the other.
nb::object to_numpy(const Array &array, nb::handle owner, std::optional<bool> copy);

} // namespace ravel::python
