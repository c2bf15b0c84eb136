#include "unittests/differential/reference/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace ravel::differential {
namespace {

using namespace detail;
using ir::Code;

static_assert(std::numeric_limits<long double>::digits >= 64);

struct HalfFormat {
  int fraction_bits;
  int bias;

  explicit HalfFormat(Scalar type)
      : fraction_bits(type == Scalar::f16 ? 10 : 7), bias(type == Scalar::f16 ? 15 : 127) {}

  Bits infinity() const { return Bits(2 * bias + 1) << fraction_bits; }

  double decode(Bits bits) const {
    const Bits magnitude = bits & 0x7fff;
    const int exponent = std::max(static_cast<int>(magnitude >> fraction_bits), 1);
    const auto units = static_cast<double>(magnitude - (Bits(exponent - 1) << fraction_bits));
    const double value = magnitude > infinity()    ? NAN
                         : magnitude == infinity() ? HUGE_VAL
                                                   : std::ldexp(units, exponent - bias - fraction_bits);
    return bits == magnitude ? value : -value;
  }

  Bits encode(long double number) const {
    const Bits sign = std::signbit(number) ? 0x8000 : 0;
    if (!std::isfinite(number))
      return std::isnan(number) ? 0x7fff : sign | infinity();
    const int exponent = number == 0 ? 1 : std::max(std::ilogb(number) + bias, 1);
    const auto units = static_cast<Bits>(std::rint(std::ldexp(std::abs(number), bias + fraction_bits - exponent)));
    return sign | std::min((Bits(exponent - 1) << fraction_bits) + units, infinity());
  }
};

[[noreturn]] void unknown(Code code) {
  throw std::logic_error("the interpreter has no '" + std::string(info(code).name) + "' for this type");
}

template <class Float> Float on_floats(Code code, Float a, Float b, Float c) {
  const auto lower = [&] { return a < b || (a == b && std::signbit(a)) ? a : b; };
  const auto higher = [&] { return a > b || (a == b && !std::signbit(a)) ? a : b; };
  switch (code) {
  case Code::add: return a + b;
  case Code::sub: return a - b;
  case Code::mul: return a * b;
  case Code::div: return a / b;
  case Code::rem: return std::fmod(a, b);
  case Code::min: return std::isunordered(a, b) ? NAN : lower();
  case Code::max: return std::isunordered(a, b) ? NAN : higher();
  case Code::fmin: return std::isnan(b) ? a : lower();
  case Code::fmax: return std::isnan(b) ? a : higher();
  case Code::copysign: return std::copysign(a, b);
  case Code::neg: return -a;
  case Code::abs: return std::abs(a);
  case Code::sqrt: return std::sqrt(a);
  case Code::floor: return std::floor(a);
  case Code::ceil: return std::ceil(a);
  case Code::trunc: return std::trunc(a);
  case Code::round: return std::rint(a);
  case Code::fma: return std::fma(a, b, c);
  default: unknown(code);
  }
}

/// With so many more digits, rounding twice matters only where a product lies on a tie and its addend is lost.
long double on_halves(Code code, long double a, long double b, long double c) {
  if (code != Code::fma)
    return on_floats(code, a, b, c);
  const long double sum = a * b + c;
  return sum == a * b && c != 0 && std::isfinite(sum) ? std::nextafter(sum, c * HUGE_VALL) : sum;
}

Bits on_integers(Code code, Scalar type, Bits a, Bits b) {
  const auto x = static_cast<std::int64_t>(a);
  const auto y = static_cast<std::int64_t>(b);
  const bool has_sign = is_signed(type);
  const bool is_less = has_sign ? x < y : a < b;
  const bool is_negative = has_sign && x < 0;
  const bool shifts_out = b >= Bits(bits_of(type));
  switch (code) {
  case Code::add: return a + b;
  case Code::sub: return a - b;
  case Code::mul: return a * b;
  case Code::div: return b == 0 ? 0 : !has_sign ? a / b : y == -1 ? -a : Bits(x / y);
  case Code::rem: return b == 0 ? 0 : !has_sign ? a % b : y == -1 ? 0 : Bits(x % y);
  case Code::bit_and: return a & b;
  case Code::bit_or: return a | b;
  case Code::bit_xor: return a ^ b;
  case Code::shl: return shifts_out ? 0 : a << b;
  case Code::shr: return is_negative ? ~(shifts_out ? 0 : ~a >> b) : shifts_out ? 0 : a >> b;
  case Code::min: return is_less ? a : b;
  case Code::max: return is_less ? b : a;
  case Code::neg: return -a;
  case Code::abs: return is_negative ? -a : a;
  case Code::popcount: return std::popcount(a) - (is_negative ? 64 - bits_of(type) : 0);
  default: unknown(code);
  }
}

} // namespace

long double number_of(Scalar type, Bits bits) {
  switch (type) {
  case Scalar::f16:
  case Scalar::bf16: return HalfFormat(type).decode(bits);
  case Scalar::f32: return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  case Scalar::f64: return std::bit_cast<double>(bits);
  case Scalar::u64: return bits;
  default: return static_cast<std::int64_t>(bits);
  }
}

Bits nearest(Scalar type, long double number) {
  switch (type) {
  case Scalar::boolean: return number != 0 ? 1 : 0;
  case Scalar::f16:
  case Scalar::bf16: return HalfFormat(type).encode(number);
  case Scalar::f32: return std::bit_cast<std::uint32_t>(static_cast<float>(number));
  case Scalar::f64: return std::bit_cast<Bits>(static_cast<double>(number));
  default: break;
  }
  const long double held = std::isnan(number) ? 0 : std::clamp<long double>(number, lowest(type), highest(type));
  return held < 0 ? static_cast<Bits>(static_cast<std::int64_t>(held)) : static_cast<Bits>(held);
}

Bits wrapped(Scalar type, Bits bits) {
  const Bits top = Bits{1} << (bits_of(type) - 1);
  const Bits low = bits & (2 * top - 1);
  return is_signed(type) ? (low ^ top) - top : low;
}

bool agree(Scalar type, Bits a, Bits b) {
  return a == b || (std::isnan(number_of(type, a)) && std::isnan(number_of(type, b)));
}

Bits compute(Code code, Scalar to, Scalar from, std::span<const Bits> operands) {
  const auto number = [&](std::size_t i) { return i < operands.size() ? number_of(from, operands[i]) : 0; };
  switch (code) {
  case Code::select: return operands[0] != 0 ? operands[1] : operands[2];
  case Code::bit_cast: return wrapped(to, operands[0]);
  case Code::cast: return is_integer(to) && !is_float(from) ? wrapped(to, operands[0]) : nearest(to, number(0));
  case Code::eq: return number(0) == number(1) ? 1 : 0;
  case Code::ne: return number(0) != number(1) ? 1 : 0;
  case Code::lt: return number(0) < number(1) ? 1 : 0;
  case Code::le: return number(0) <= number(1) ? 1 : 0;
  default: break;
  }
  if (!is_float(to))
    return wrapped(to, on_integers(code, to, operands.front(), operands.back()));
  const auto in = [&]<class Float>(Float) {
    return on_floats(code, Float(number(0)), Float(number(1)), Float(number(2)));
  };
  return nearest(to, is_half(to)         ? on_halves(code, number(0), number(1), number(2))
                     : to == Scalar::f32 ? in(0.0f)
                                         : in(0.0));
}

} // namespace ravel::differential
