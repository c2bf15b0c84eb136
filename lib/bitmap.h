#pragma once

// Bools that are packed eight to a byte, the first in the lowest bit.

#include <cstdint>

namespace ravel::detail {

inline bool bit_at(const void *bits, std::int64_t index) {
  return (static_cast<const std::uint8_t *>(bits)[index >> 3] >> (index & 7) & 1) != 0;
}

/// Writes a byte of 0 or 1 for each of `count` bits from `first` on.
void unpack_bits(const void *bits, std::int64_t first, std::int64_t count, void *bytes);

/// The reverse, into bits that are 0 so far. Any byte but 0 sets its bit.
void pack_bits(const void *bytes, std::int64_t count, void *bits);

/// The first bit from `begin` up to `end` that is 0, or else `end`.
std::int64_t find_clear_bit(const void *bits, std::int64_t begin, std::int64_t end);

} // namespace ravel::detail
