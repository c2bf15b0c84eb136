#pragma once

// The 16-bit floats on the host. They are for storage: arithmetic on them outside a kernel is done in `float`.

#include <algorithm>
#include <bit>
#include <compare>
#include <cstdint>
#include <type_traits>

namespace ravel {

/// A float of 16 bits, `FractionBits` of them behind the point.
template <int FractionBits> class Half {
public:
  Half() = default;

  /// Rounds once, to the nearest value, and to the even one on a tie.
  template <class T>
    requires std::is_arithmetic_v<T>
  constexpr Half(T value) : bits_(nearest(rounded_to_odd(value))) {}

  /// Exact.
  constexpr operator float() const {
    const std::uint32_t sign = (bits_ & 0x8000U) << 16;
    const std::uint32_t size = bits_ & 0x7fffU;
    const std::uint32_t aligned = size << (23 - FractionBits);
    if (size >= infinity)
      return std::bit_cast<float>(sign | 0x7f800000U | aligned);
    // As a float's bits, they are too small by the difference of the two biases.
    const float value = std::bit_cast<float>(sign | aligned);
    return bias == 127 ? value : value * std::bit_cast<float>((254 - bias) << 23);
  }

  static constexpr Half from_bits(std::uint16_t bits) { return std::bit_cast<Half>(bits); }
  constexpr std::uint16_t bits() const { return bits_; }

  constexpr Half operator-() const { return from_bits(static_cast<std::uint16_t>(bits_ ^ 0x8000U)); }

private:
  static constexpr int bias = (1 << (14 - FractionBits)) - 1;
  static constexpr std::uint64_t infinity = std::uint64_t{2 * bias + 1} << FractionBits;

  /// A double that rounds to the same 16 bits as `value`: an inexact one is odd, so it is never taken for a tie.
  template <class T> static constexpr double rounded_to_odd(T value) {
    const auto rounded = static_cast<double>(value);
    if constexpr (sizeof(T) >= 8 && !std::is_same_v<T, double>) {
      const long double lost = static_cast<long double>(value) - rounded;
      const auto bits = std::bit_cast<std::uint64_t>(rounded);
      if (lost < 0 || lost > 0)
        return std::bit_cast<double>(((lost < 0) == (value < 0) ? bits : bits - 1) | 1);
    }
    return rounded;
  }

  static constexpr std::uint16_t nearest(double value) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    const std::uint64_t sign = bits >> 48 & 0x8000U;
    const std::uint64_t fraction = bits << 12 >> 12;
    const auto exponent = static_cast<int>(bits >> 52 & 0x7ffU) - 1023;
    if (exponent == 1024 && fraction != 0)
      return static_cast<std::uint16_t>(sign | infinity | (fraction | 1ULL << 51) >> (52 - FractionBits));
    const int kept_exponent = std::max(exponent, 1 - bias);
    const int dropped = std::min(52 - FractionBits + kept_exponent - exponent, 63);
    const std::uint64_t digits = fraction | 1ULL << 52;
    const std::uint64_t kept = (digits + (1ULL << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped;
    // The leading digit, or a carry out of it, lands in the exponent.
    const std::uint64_t size = (static_cast<std::uint64_t>(kept_exponent + bias - 1) << FractionBits) + kept;
    return static_cast<std::uint16_t>(sign | std::min(size, infinity));
  }

  std::uint16_t bits_;
};

/// IEEE 754 binary16.
using f16 = Half<10>;
/// The upper half of a `float`.
using bf16 = Half<7>;

namespace detail {

template <class T>
concept HalfNumber = std::is_same_v<T, f16> || std::is_same_v<T, bf16>;

template <class A, class B>
concept HalfWithNumber =
    (HalfNumber<A> && (HalfNumber<B> || std::is_arithmetic_v<B>)) || (std::is_arithmetic_v<A> && HalfNumber<B>);

template <class T> constexpr auto promoted(T number) {
  return static_cast<std::conditional_t<std::is_floating_point_v<T>, T, float>>(number);
}

} // namespace detail

// Without these, the built-in operators would be no better a match than those on traced values.
#define RAVEL_HALF_OPERATOR(symbol)                                                                                    \
  template <class A, class B>                                                                                          \
    requires detail::HalfWithNumber<A, B>                                                                              \
  constexpr auto operator symbol(A a, B b) {                                                                           \
    return detail::promoted(a) symbol detail::promoted(b);                                                             \
  }
RAVEL_HALF_OPERATOR(+)
RAVEL_HALF_OPERATOR(-)
RAVEL_HALF_OPERATOR(*)
RAVEL_HALF_OPERATOR(/)
RAVEL_HALF_OPERATOR(<=>)
#undef RAVEL_HALF_OPERATOR

template <class A, class B>
  requires detail::HalfWithNumber<A, B>
constexpr bool operator==(A a, B b) {
  return detail::promoted(a) == detail::promoted(b);
}

} // namespace ravel
