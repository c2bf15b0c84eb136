#pragma once

// Plain values as the words of their leaves.

#include <ravel/type.h>

namespace ravel::jit {

std::int64_t leaf_count(Type type);

std::string json_of(Type type, std::span<const std::int64_t> leaves);

} // namespace ravel::jit
