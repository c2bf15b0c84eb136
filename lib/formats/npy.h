#pragma once

#include "lib/data.h"
#include "lib/formats/file_io.h"

#include <ravel/array.h>

namespace ravel::detail {

/// Where the file's bytes already are the element type, the array keeps their layout and order.
Array read_npy(const InputFile &file, std::optional<Type> element);

void write_npy(OutputFile &file, const Data &data);

} // namespace ravel::detail
