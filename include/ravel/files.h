#pragma once

// Arrays to and from files. The extension, in any case, chooses the format: .json, .jsonl or .ndjson, or .npy.
// Whatever goes wrong with a file is an `Error` with `Fault::file`.

#include <ravel/array.h>

#include <string>

namespace ravel {

/// A host array of the type that the file's contents imply. JSON gives a struct of arrays with offsets.
RAVEL_API Array load(const std::string &path);

/// The same, converted to that element type. Keys and fields that it does not name are ignored.
RAVEL_API Array load(const std::string &path, Type element);

/// Writes a container or an `Array` from any device and layout. If it fails, an existing file stays as it was.
RAVEL_API void save(const std::string &path, const Argument &data);

/// Any value as one line of JSON without spaces. A float is the shortest text that reads back as that value of its
/// own type, or `NaN`, `Infinity` or `-Infinity`.
RAVEL_API std::string to_json(const Argument &value);

} // namespace ravel
