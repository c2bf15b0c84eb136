#include "lib/bitmap.h"

#include <cstring>

namespace ravel::detail {

void unpack_bits(const void *bits, std::int64_t first, std::int64_t count, void *bytes) {
  auto *to = static_cast<std::uint8_t *>(bytes);
  const std::int64_t end = first + count;
  for (; first < end && first % 8 != 0; ++first)
    *to++ = bit_at(bits, first) ? 1 : 0;
  for (; first + 8 <= end; first += 8, to += 8) {
    // Byte k keeps bit k of its own copy, and the sum carries that to its top.
    constexpr std::uint64_t ones = 0x0101010101010101;
    const std::uint64_t spread = static_cast<const std::uint8_t *>(bits)[first / 8] * ones & 0x8040201008040201;
    const std::uint64_t bools = (spread + 0x7f * ones) >> 7 & ones;
    std::memcpy(to, &bools, sizeof bools);
  }
  for (; first < end; ++first)
    *to++ = bit_at(bits, first) ? 1 : 0;
}

std::int64_t find_clear_bit(const void *bits, std::int64_t begin, std::int64_t end) {
  while (begin < end) {
    std::uint64_t word = 0;
    if (begin % 8 == 0 && begin + 64 <= end)
      std::memcpy(&word, static_cast<const std::uint8_t *>(bits) + begin / 8, sizeof word);
    if (word == UINT64_MAX)
      begin += 64;
    else if (bit_at(bits, begin))
      ++begin;
    else
      return begin;
  }
  return end;
}

} // namespace ravel::detail
