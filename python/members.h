#pragma once

// The fields of a dict, a named tuple or a tuple.

#include "lib/layout_node.h"
#include "python/bindings.h"

#include <ravel/argument.h>

#include <memory_resource>

namespace ravel::python {

class Members {
public:
  static bool can_hold(nb::handle value) { return PyDict_Check(value.ptr()) || PyTuple_Check(value.ptr()); }

  Members(nb::handle whole, std::pmr::memory_resource *memory);

  std::span<const nb::object> values() const { return values_; }
  /// Empty for a plain tuple.
  std::vector<std::string> names() const;

  /// The layout of one object in which those of `parts` lie `spacing` bytes apart. It is remembered.
  const detail::LayoutNode &layout(std::span<const Argument> parts, std::int64_t spacing) const;

private:
  std::pmr::vector<nb::object> names_;
  std::pmr::vector<nb::object> values_;
};

} // namespace ravel::python
