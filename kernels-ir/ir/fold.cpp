#include "kernels-ir/ir/fold.h"

#include "lib/diagnostics.h"
#include "lib/formats/shortest_half.h"

#include <fmt/format.h>

#include <cmath>

namespace ravel::ir {
namespace {

template <class Float> Float from_word(std::int64_t word) {
  if constexpr (sizeof(Float) == 4)
    return f32_of(word);
  else
    return f64_of(word);
}

[[noreturn]] void cannot_fold(Code code) { fail(Fault::internal, fmt::format("cannot fold '{}'", info(code).name)); }

template <class Number> std::int64_t compare(Code code, Number a, Number b) {
  return code == Code::eq ? a == b : code == Code::ne ? a != b : code == Code::lt ? a < b : a <= b;
}

template <class Float> Float extreme(Code code, Float a, Float b) {
  if (std::isnan(a) || std::isnan(b))
    return std::isnan(a) == (code == Code::min || code == Code::max) ? a : b;
  const bool a_is_lower = a == b ? std::signbit(a) : a < b;
  return a_is_lower == (code == Code::min || code == Code::fmin) ? a : b;
}

template <class Float> std::int64_t fold_float(Code code, std::span<const std::int64_t> words) {
  const auto a = from_word<Float>(words.front());
  const auto b = from_word<Float>(words[words.size() > 1 ? 1 : 0]);
  switch (code) {
  case Code::add: return word_of(a + b);
  case Code::sub: return word_of(a - b);
  case Code::mul: return word_of(a * b);
  case Code::div: return word_of(a / b);
  case Code::rem: return word_of(std::fmod(a, b));
  case Code::min:
  case Code::max:
  case Code::fmin:
  case Code::fmax: return word_of(extreme(code, a, b));
  case Code::copysign: return word_of(std::copysign(a, b));
  case Code::neg: return word_of(-a);
  case Code::abs: return word_of(std::abs(a));
  case Code::sqrt: return word_of(std::sqrt(a));
  case Code::floor: return word_of(std::floor(a));
  case Code::ceil: return word_of(std::ceil(a));
  case Code::trunc: return word_of(std::trunc(a));
  case Code::round: return word_of(std::nearbyint(a));
  case Code::fma: return word_of(std::fma(a, b, from_word<Float>(words[2])));
  case Code::eq:
  case Code::ne:
  case Code::lt:
  case Code::le: return compare(code, a, b);
  default: cannot_fold(code);
  }
}

/// If the sum is inexact, the odd one of the doubles around it, so that rounding it again does no harm.
double sum_rounded_to_odd(double a, double b) {
  const double sum = a + b;
  const double kept = sum - a;
  const double lost = (a - (sum - kept)) + (b - kept);
  return std::islessgreater(lost, 0) && word_of(sum) % 2 == 0 ? std::nextafter(sum, lost * HUGE_VAL) : sum;
}

std::int64_t fold_half(Code code, Scalar type, Scalar half, std::span<const std::int64_t> words) {
  std::array<std::int64_t, 3> wide{};
  std::ranges::transform(words, wide.begin(), [&](std::int64_t word) { return word_of(float_value(half, word)); });
  if (code == Code::fma) // a double holds the product exactly
    return float_word(half, sum_rounded_to_odd(f64_of(wide[0]) * f64_of(wide[1]), f64_of(wide[2])));
  const std::int64_t result = fold_float<double>(code, std::span(wide).first(words.size()));
  return type == Scalar::boolean ? result : float_word(half, f64_of(result));
}

Wide fold_integer(Code code, Scalar type, Wide a, Wide b) {
  const int count = b < 0 || b > bits_of(type) ? bits_of(type) : static_cast<int>(b);
  switch (code) {
  case Code::add: return a + b;
  case Code::sub: return a - b;
  case Code::mul: return static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b);
  case Code::div: return b == 0 ? a : a / b;
  case Code::rem: return b == 0 ? 0 : a % b;
  case Code::bit_and: return a & b;
  case Code::bit_or: return a | b;
  case Code::bit_xor: return a ^ b;
  case Code::shl: return a << count;
  case Code::shr: return a >> count;
  case Code::min: return std::min(a, b);
  case Code::max: return std::max(a, b);
  case Code::neg: return -a;
  case Code::abs: return a < 0 ? -a : a;
  case Code::popcount: return std::popcount(static_cast<std::uint64_t>(a) << (64 - bits_of(type)));
  case Code::eq:
  case Code::ne:
  case Code::lt:
  case Code::le: return compare(code, a, b);
  default: cannot_fold(code);
  }
}

std::int64_t fold_cast(Scalar to, Scalar from, std::int64_t word) {
  if (!is_float(from)) {
    if (is_float(to))
      return from == Scalar::u64 ? float_word(to, static_cast<std::uint64_t>(word)) : float_word(to, word);
    return to == Scalar::boolean ? std::int64_t{word != 0} : wrap_to(to, word);
  }
  const double value = float_value(from, word);
  if (is_float(to))
    return float_word(to, value);
  if (to == Scalar::boolean)
    return value != 0;
  if (std::isnan(value))
    return 0;
  const auto bounded = static_cast<Wide>(std::clamp(value, -0x1p65, 0x1p65));
  return static_cast<std::int64_t>(std::clamp(bounded, lowest(to), highest(to)));
}

} // namespace

std::int64_t fold(Code code, Scalar type, Scalar operand_type, std::span<const std::int64_t> words) {
  if (code == Code::select)
    return words[words[0] != 0 ? 1 : 2];
  if (code == Code::bit_cast)
    return wrap_to(type, words[0]);
  if (code == Code::cast)
    return fold_cast(type, operand_type, words[0]);
  if (is_half(operand_type))
    return fold_half(code, type, operand_type, words);
  if (is_float(operand_type))
    return operand_type == Scalar::f32 ? fold_float<float>(code, words) : fold_float<double>(code, words);
  const Wide exact =
      fold_integer(code, operand_type, widen(operand_type, words.front()), widen(operand_type, words.back()));
  return wrap_to(type, static_cast<std::int64_t>(exact));
}

std::int64_t identity_of(Code combine, Scalar type) {
  const auto number = [&](double real, Wide integer) {
    return is_float(type) ? float_word(type, real) : static_cast<std::int64_t>(integer);
  };
  switch (combine) {
  case Code::add: return number(-0.0, 0);
  case Code::mul: return number(1, 1);
  case Code::min: return number(HUGE_VAL, highest(type));
  case Code::max: return number(-HUGE_VAL, lowest(type));
  case Code::bit_and: return number(0, is_signed(type) ? -1 : highest(type));
  default: return 0;
  }
}

std::string number_text(Scalar type, std::int64_t word) {
  if (type == Scalar::boolean)
    return word != 0 ? "true" : "false";
  if (is_float(type) && fold(Code::ne, Scalar::boolean, type, std::array{word, word}) != 0)
    return fmt::format("nan({:#x})", static_cast<std::uint64_t>(word));
  if (is_half(type))
    return fmt::format("{}", shortest_half(type, word));
  if (type == Scalar::f32)
    return fmt::format("{}", f32_of(word));
  if (type == Scalar::f64)
    return fmt::format("{}", f64_of(word));
  return fmt::format("{}", widen(type, word));
}

} // namespace ravel::ir
