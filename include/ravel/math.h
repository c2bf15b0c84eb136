#pragma once

// Operators and functions on traced values. On records, tuples and fixed arrays they work field by field.

#include <ravel/value.h>

namespace ravel {

RAVEL_API Value operator+(const Operand &a, const Operand &b);
RAVEL_API Value operator-(const Operand &a, const Operand &b);
RAVEL_API Value operator*(const Operand &a, const Operand &b);
RAVEL_API Value operator/(const Operand &a, const Operand &b);
RAVEL_API Value operator%(const Operand &a, const Operand &b);
RAVEL_API Value operator&(const Operand &a, const Operand &b);
RAVEL_API Value operator|(const Operand &a, const Operand &b);
RAVEL_API Value operator^(const Operand &a, const Operand &b);
RAVEL_API Value operator<<(const Operand &a, const Operand &b);
RAVEL_API Value operator>>(const Operand &a, const Operand &b);
RAVEL_API Value operator-(const Operand &x);
RAVEL_API Value operator~(const Operand &x);
// An `Operand` here would be no better a match than the built-in operator on bool.
RAVEL_API Value operator!(const Traced &x);

RAVEL_API Value operator==(const Operand &a, const Operand &b);
RAVEL_API Value operator!=(const Operand &a, const Operand &b);
RAVEL_API Value operator<(const Operand &a, const Operand &b);
RAVEL_API Value operator<=(const Operand &a, const Operand &b);
RAVEL_API Value operator>(const Operand &a, const Operand &b);
RAVEL_API Value operator>=(const Operand &a, const Operand &b);

template <class A, class B>
  requires std::is_base_of_v<Traced, A> || std::is_base_of_v<Traced, B>
Value operator&&(const A &, const B &) {
  static_assert(detail::never<A>, "&& on traced values could not short-circuit: use "
                                  "ravel::and_then(a, [&] { return b; }), or a & b to evaluate both");
  return false;
}

template <class A, class B>
  requires std::is_base_of_v<Traced, A> || std::is_base_of_v<Traced, B>
Value operator||(const A &, const B &) {
  static_assert(detail::never<A>, "|| on traced values could not short-circuit: use "
                                  "ravel::or_else(a, [&] { return b; }), or a | b to evaluate both");
  return false;
}

/// Both sides are evaluated; `if_` evaluates only the one taken.
RAVEL_API Value select(const Operand &condition, const Operand &if_true, const Operand &if_false);

// `min` and `max` propagate NaN; `fmin` and `fmax` skip it.
RAVEL_API Value min(const Operand &a, const Operand &b);
RAVEL_API Value max(const Operand &a, const Operand &b);
RAVEL_API Value fmin(const Operand &a, const Operand &b);
RAVEL_API Value fmax(const Operand &a, const Operand &b);
// Division that rounds down, and its remainder, which has the sign of `b`.
RAVEL_API Value floor_div(const Operand &a, const Operand &b);
RAVEL_API Value mod(const Operand &a, const Operand &b);
RAVEL_API Value abs(const Operand &x);
/// The number of bits that are 1, in the type of `x`.
RAVEL_API Value popcount(const Operand &x);
RAVEL_API Value isnan(const Operand &x);
RAVEL_API Value floor(const Operand &x);
RAVEL_API Value ceil(const Operand &x);
RAVEL_API Value trunc(const Operand &x);
/// Ties go to even.
RAVEL_API Value round(const Operand &x);

// These take integers as f64.
RAVEL_API Value fma(const Operand &a, const Operand &b, const Operand &c);
RAVEL_API Value sqrt(const Operand &x);
RAVEL_API Value rsqrt(const Operand &x);
RAVEL_API Value exp(const Operand &x);
RAVEL_API Value exp2(const Operand &x);
RAVEL_API Value expm1(const Operand &x);
RAVEL_API Value log(const Operand &x);
RAVEL_API Value log2(const Operand &x);
RAVEL_API Value log10(const Operand &x);
RAVEL_API Value log1p(const Operand &x);
RAVEL_API Value sin(const Operand &x);
RAVEL_API Value cos(const Operand &x);
RAVEL_API Value tan(const Operand &x);
RAVEL_API Value asin(const Operand &x);
RAVEL_API Value acos(const Operand &x);
RAVEL_API Value atan(const Operand &x);
RAVEL_API Value sinh(const Operand &x);
RAVEL_API Value cosh(const Operand &x);
RAVEL_API Value tanh(const Operand &x);
RAVEL_API Value erf(const Operand &x);
RAVEL_API Value pow(const Operand &a, const Operand &b);
RAVEL_API Value atan2(const Operand &a, const Operand &b);
RAVEL_API Value copysign(const Operand &a, const Operand &b);

/// The complex number of these parts. `real`, `imag`, `conj` and `arg` take real numbers too.
RAVEL_API Value complex(const Operand &re, const Operand &im);
RAVEL_API Value real(const Operand &z);
RAVEL_API Value imag(const Operand &z);
RAVEL_API Value conj(const Operand &z);
/// The angle from the positive real axis, from -pi to pi.
RAVEL_API Value arg(const Operand &z);

} // namespace ravel
