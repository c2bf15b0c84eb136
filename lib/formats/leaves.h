#pragma once

// What the formats need to know about leaves.

#include "lib/data.h"

#include <bit>

namespace ravel::detail {

/// By name, since each shared library has its own `Type` for `std::string`.
inline bool is_string(Type type) { return type.kind() == Kind::opaque && type.text() == Type::string().text(); }

inline std::string &string_at(const Data &data, const LayoutNode &leaf, const HostCursor &at) {
  return *static_cast<std::string *>(pointer_at(data.locate(leaf.site, at)));
}

inline std::int64_t word_of(double value) { return std::bit_cast<std::int64_t>(value); }
inline std::int64_t word_of(float value) { return std::bit_cast<std::uint32_t>(value); }
inline double f64_of(std::int64_t word) { return std::bit_cast<double>(word); }
inline float f32_of(std::int64_t word) { return std::bit_cast<float>(static_cast<std::uint32_t>(word)); }

} // namespace ravel::detail
