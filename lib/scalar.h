#pragma once

#include <ravel/half.h>
#include <ravel/type.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace ravel::detail {

struct ScalarFacts {
  std::string_view name;
  int bytes;
};

/// In the order of `Scalar`.
inline constexpr ScalarFacts scalar_facts[] = {{"bool", 1}, {"i8", 1},  {"i16", 2}, {"i32", 4}, {"i64", 8},
                                               {"u8", 1},   {"u16", 2}, {"u32", 4}, {"u64", 8}, {"f16", 2},
                                               {"bf16", 2}, {"f32", 4}, {"f64", 8}};

constexpr std::string_view name_of(Scalar type) { return scalar_facts[static_cast<int>(type)].name; }
constexpr int size_of(Scalar type) { return scalar_facts[static_cast<int>(type)].bytes; }
constexpr int bits_of(Scalar type) { return 8 * size_of(type); }
constexpr bool is_signed(Scalar type) { return type >= Scalar::i8 && type <= Scalar::i64; }
constexpr bool is_unsigned(Scalar type) { return type >= Scalar::u8 && type <= Scalar::u64; }
constexpr bool is_integer(Scalar type) { return is_signed(type) || is_unsigned(type); }
constexpr bool is_float(Scalar type) { return type >= Scalar::f16; }
constexpr bool is_half(Scalar type) { return type == Scalar::f16 || type == Scalar::bf16; }

/// Holds any value of any integer type, and any product of two i64.
using Wide = __int128;

constexpr Wide lowest(Scalar type) { return is_signed(type) ? -(Wide{1} << (bits_of(type) - 1)) : 0; }
constexpr Wide highest(Scalar type) {
  return type == Scalar::boolean ? 1 : (Wide{1} << (bits_of(type) - (is_signed(type) ? 1 : 0))) - 1;
}

// Outside memory, a scalar is a 64-bit word: an integer extended by its own signedness, or a float's bits.

inline std::int64_t word_of(double value) { return std::bit_cast<std::int64_t>(value); }
inline std::int64_t word_of(float value) { return std::bit_cast<std::uint32_t>(value); }
inline double f64_of(std::int64_t word) { return std::bit_cast<double>(word); }
inline float f32_of(std::int64_t word) { return std::bit_cast<float>(static_cast<std::uint32_t>(word)); }

/// The word of the float of that type that is nearest to `value`, a float or an integer.
template <class T> std::int64_t float_word(Scalar type, T value) {
  switch (type) {
  case Scalar::f16: return f16(value).bits();
  case Scalar::bf16: return bf16(value).bits();
  case Scalar::f32: return word_of(static_cast<float>(value));
  default: return word_of(static_cast<double>(value));
  }
}

/// The exact value of a float of any type.
inline double float_value(Scalar type, std::int64_t word) {
  switch (type) {
  case Scalar::f16: return f16::from_bits(static_cast<std::uint16_t>(word));
  case Scalar::bf16: return bf16::from_bits(static_cast<std::uint16_t>(word));
  case Scalar::f32: return f32_of(word);
  default: return f64_of(word);
  }
}

/// Keeps the low bits of `value` that `type` holds.
constexpr std::int64_t wrap_to(Scalar type, std::int64_t value) {
  const int spare = 64 - bits_of(type);
  const std::uint64_t top = static_cast<std::uint64_t>(value) << spare;
  return is_signed(type) ? static_cast<std::int64_t>(top) >> spare : static_cast<std::int64_t>(top >> spare);
}

constexpr Wide widen(Scalar type, std::int64_t word) {
  return type == Scalar::u64 ? Wide{static_cast<std::uint64_t>(word)} : Wide{word};
}

/// Calls `use` with an unsigned integer of the given size.
template <class Use> decltype(auto) with_size(int bytes, Use use) {
  switch (bytes) {
  case 1: return use(std::uint8_t{});
  case 2: return use(std::uint16_t{});
  case 4: return use(std::uint32_t{});
  default: return use(std::uint64_t{});
  }
}

inline void *pointer_at(std::int64_t address) { return reinterpret_cast<void *>(address); }
inline std::int64_t address_of(const void *pointer) { return reinterpret_cast<std::int64_t>(pointer); }

inline std::int64_t load_word(std::int64_t address, Scalar type) {
  const std::int64_t word = with_size(size_of(type), [&](auto bits) {
    std::memcpy(&bits, pointer_at(address), sizeof bits);
    return static_cast<std::int64_t>(bits);
  });
  return type == Scalar::boolean ? std::int64_t{word != 0} : wrap_to(type, word);
}

inline void store_word(std::int64_t address, Scalar type, std::int64_t word) {
  with_size(size_of(type), [&](auto bits) { std::memcpy(pointer_at(address), &word, sizeof bits); });
}

constexpr std::int64_t divide_up(std::int64_t value, std::int64_t unit) {
  return value / unit + (value % unit != 0 ? 1 : 0);
}
constexpr std::int64_t round_up(std::int64_t value, std::int64_t unit) { return divide_up(value, unit) * unit; }

} // namespace ravel::detail
