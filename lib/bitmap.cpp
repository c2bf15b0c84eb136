#include "lib/bitmap.h"

#include <cstring>

namespace ravel::detail {
namespace {

constexpr std::uint64_t ones = 0x0101010101010101;

/// Each of eight bytes becomes 1 unless it is 0. The sum carries any of its low bits to its top.
std::uint64_t as_bools(std::uint64_t bytes) { return (((bytes & 0x7f * ones) + 0x7f * ones) | bytes) >> 7 & ones; }

} // namespace

void unpack_bits(const void *bits, std::int64_t first, std::int64_t count, void *bytes) {
  auto *to = static_cast<std::uint8_t *>(bytes);
  const std::int64_t end = first + count;
  for (; first < end && first % 8 != 0; ++first)
    *to++ = bit_at(bits, first) ? 1 : 0;
  for (; first + 8 <= end; first += 8, to += 8) {
    // Byte k keeps bit k of its own copy.
    const std::uint64_t bools =
        as_bools(static_cast<const std::uint8_t *>(bits)[first / 8] * ones & 0x8040201008040201);
    std::memcpy(to, &bools, sizeof bools);
  }
  for (; first < end; ++first)
    *to++ = bit_at(bits, first) ? 1 : 0;
}

void pack_bits(const void *bytes, std::int64_t count, void *bits) {
  const auto *from = static_cast<const std::uint8_t *>(bytes);
  auto *to = static_cast<std::uint8_t *>(bits);
  std::int64_t done = 0;
  for (; done + 8 <= count; done += 8) {
    std::uint64_t eight = 0;
    std::memcpy(&eight, from + done, sizeof eight);
    // The product has byte k's lowest bit at bit k of its top byte.
    to[done / 8] = as_bools(eight) * 0x0102040810204080 >> 56;
  }
  for (; done < count; ++done)
    to[done / 8] |= (from[done] != 0 ? 1 : 0) << done % 8;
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
