#pragma once

// A null `std::optional` has garbage for a payload, so whatever follows pointers asks here first.

#include "lib/data.h"

#include <algorithm>

namespace ravel::detail {

/// Whether an option in host memory has a value.
inline bool is_present(const Data &data, const LayoutNode &option, const HostCursor &at) {
  return data.scalar_at(option.presence(), at) != 0;
}

/// Whether there is a C++ container inside an option at or below `node`.
inline bool has_guarded_pointer(const LayoutNode &node, bool is_in_option = false) {
  return (is_in_option && node.pointer) || std::ranges::any_of(node.children, [&](const LayoutNode &child) {
           return has_guarded_pointer(child, is_in_option || is_option(node.type));
         });
}

/// Makes an option in host memory null or not. A payload that it keeps is left as it is.
inline void set_presence(const Data &data, const LayoutNode &option, const HostCursor &at, bool present) {
  if (!option.engage)
    store_word(data.locate(option.presence().site, at), Scalar::boolean, present);
  else if (is_present(data, option, at) != present)
    option.engage(pointer_at(data.locate(option.site, at)), present);
}

} // namespace ravel::detail
