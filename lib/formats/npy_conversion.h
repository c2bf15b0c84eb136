#pragma once

// From the bytes of a .npy file to an element type that they are not.

#include "lib/formats/npy_header.h"

#include <ravel/array.h>

namespace ravel::detail {

/// The type that holds a dtype's values without loss.
Type natural_type(const Dtype &dtype, const std::string &path = "[]");

/// A struct of arrays of `element`. `stored` is the file's data, in the host's byte order.
Array convert_npy(const NpyHeader &header, const Array &stored, Type element);

} // namespace ravel::detail
