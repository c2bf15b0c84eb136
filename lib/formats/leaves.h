#pragma once

// What the formats need to know about leaves.

#include "lib/data.h"

namespace ravel::detail {

/// By name, since each shared library has its own `Type` for `std::string`.
inline bool is_string(Type type) { return type.kind() == Kind::opaque && type.text() == Type::string().text(); }

inline std::string &string_at(const Data &data, const LayoutNode &leaf, const HostCursor &at) {
  return *static_cast<std::string *>(pointer_at(data.locate(leaf.site, at)));
}

} // namespace ravel::detail
