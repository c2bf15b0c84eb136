#pragma once

#include <ravel/type.h>

namespace ravel::detail {

/// The reason of an opaque leaf that may be null without being an option, or in more places than its option says.
inline constexpr std::string_view nulls_are_inside = "is an Arrow type that keeps nulls among its opaque values";

inline bool hides_nulls(Type type) { return type.kind() == Kind::opaque && type.reason() == nulls_are_inside; }

} // namespace ravel::detail
