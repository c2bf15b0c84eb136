#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace ravel::detail {

constexpr bool starts_character(char byte) { return (byte & 0xc0) != 0x80; }

constexpr std::ptrdiff_t character_count(std::string_view text) {
  return std::ranges::count_if(text, starts_character);
}

} // namespace ravel::detail
