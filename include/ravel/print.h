#pragma once

#include <ravel/value.h>

namespace ravel {

namespace detail {
/// There is one more text than values.
RAVEL_API void print_line(std::vector<std::string> texts, const std::vector<Operand> &values, Location where);
} // namespace detail

/// Prints a line from a kernel, with a plain value as JSON in place of each `{}`: `print("x = {}", {x})`.
/// The launch waits, and then hands the lines to `Options::print`.
RAVEL_API void print(std::string_view format, const std::vector<Operand> &values = {},
                     Location where = Here::current());

} // namespace ravel
