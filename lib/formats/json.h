#pragma once

#include "lib/data.h"
#include "lib/formats/file_io.h"

#include <ravel/array.h>

namespace ravel::detail {

enum class JsonStyle : std::uint8_t {
  document, ///< one value, which as a rule is the array of the items
  lines,    ///< one item on each line
};

/// Without `element`, it infers the type.
Array read_json(const InputFile &file, JsonStyle style, std::optional<Type> element);

void write_json(OutputFile &file, JsonStyle style, const Data &data);

/// What `to_json` gives.
std::string json_text(const Data &data);

} // namespace ravel::detail
