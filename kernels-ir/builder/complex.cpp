#include "kernels-ir/builder/complex.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ravel::ir {
namespace {

/// A scalar with operators, so that the formulas below read as formulas.
struct Real {
  Real(Term given) : term(std::move(given)) {}
  Real(double literal) : term(literal_term(trace(), Scalar::f64, word_of(literal))) {}

  static Trace &trace() { return Trace::at({}); }
  Scalar type() const { return trace().out[term.op].type; }

  Term term;
};

Real apply(Code code, const Real &a, const Real &b) { return binary(Real::trace(), code, a.term, b.term); }
Real operator+(const Real &a, const Real &b) { return apply(Code::add, a, b); }
Real operator-(const Real &a, const Real &b) { return apply(Code::sub, a, b); }
Real operator*(const Real &a, const Real &b) { return apply(Code::mul, a, b); }
Real operator/(const Real &a, const Real &b) { return apply(Code::div, a, b); }
Real operator&(const Real &a, const Real &b) { return apply(Code::bit_and, a, b); }
Real operator<(const Real &a, const Real &b) { return compare(Real::trace(), Code::lt, a.term, b.term); }
Real equal(const Real &a, const Real &b) { return compare(Real::trace(), Code::eq, a.term, b.term); }
Real operator-(const Real &x) { return unary(Real::trace(), Code::neg, x.term); }
Real abs(const Real &x) { return unary(Real::trace(), Code::abs, x.term); }
Real sqrt(const Real &x) { return float_function(Real::trace(), Code::sqrt, {&x.term, 1}); }
Real call(Elementary which, const Real &x) {
  return float_function(Real::trace(), Code::elementary, {&x.term, 1}, which);
}
Real pick(const Real &condition, const Real &a, const Real &b) {
  return select(Real::trace(), condition.term.op, a.term, b.term);
}

/// `size * factor`, but 0 for a factor of 0 even if the size has overflowed.
Real scaled(const Real &size, const Real &factor) {
  return pick(equal(factor, 0), apply(Code::copysign, 1, size), size) * factor;
}

struct Complex {
  Real re;
  Real im;

  bool is_single() const { return re.type() == Scalar::f32; }
  Real larger_part() const { return apply(Code::fmax, abs(re), abs(im)); }
};

Complex operator*(const Complex &z, const Real &x) { return {z.re * x, z.im * x}; }
Complex operator*(const Complex &z, const Complex &w) { return {z.re * w.re - z.im * w.im, z.re * w.im + z.im * w.re}; }
Complex pick(const Real &condition, const Complex &z, const Complex &w) {
  return {pick(condition, z.re, w.re), pick(condition, z.im, w.im)};
}
Complex times_i(const Complex &z) { return {-z.im, z.re}; }
Complex over_i(const Complex &z) { return {z.im, -z.re}; }
Real is_zero(const Complex &z) { return equal(z.re, 0) & equal(z.im, 0); }

/// A power of two that moves a number away from the two ends of its type's range.
class Scale {
public:
  /// Just enough that sums neither overflow nor lose digits to underflow.
  static Scale for_sums(const Complex &z) {
    return z.is_single() ? Scale(z, 0x1p125, 0x1p-2, 0x1p-100, 0x1p48) : Scale(z, 0x1p1021, 0x1p-2, 0x1p-968, 0x1p106);
  }
  static Scale for_squares(const Complex &z) {
    return z.is_single() ? Scale(z, 0x1p48, 0x1p-96, 0x1p-48, 0x1p96) : Scale(z, 0x1p384, 0x1p-768, 0x1p-384, 0x1p768);
  }

  Real factor() const {
    return of([](double x) { return x; });
  }
  Real inverse() const {
    return of([](double x) { return 1 / x; });
  }
  /// A function of the factor, computed while tracing.
  Real of(double (*function)(double)) const {
    return pick(is_large_, function(down_), pick(is_small_, function(up_), function(1)));
  }

private:
  Scale(const Complex &z, double large, double down, double small, double up)
      : is_large_(large < z.larger_part()), is_small_(z.larger_part() < small), down_(down), up_(up) {}

  Real is_large_;
  Real is_small_;
  double down_;
  double up_;
};

Real norm(const Complex &z) { return z.re * z.re + z.im * z.im; }

Real abs(const Complex &z) {
  const Scale scale = Scale::for_squares(z);
  return pick(equal(z.larger_part(), HUGE_VAL), HUGE_VAL, sqrt(norm(z * scale.factor())) * scale.inverse());
}

Real arg(const Complex &z) {
  return float_function(Real::trace(), Code::elementary, std::array{z.im.term, z.re.term}, Elementary::atan2);
}

/// Smith's method, which divides through by the divisor's larger part and so squares nothing.
Complex operator/(const Complex &dividend, const Complex &divisor) {
  const Scale above = Scale::for_sums(dividend);
  const Scale below = Scale::for_sums(divisor);
  const Real turns = abs(divisor.re) < abs(divisor.im);
  const Complex z = pick(turns, over_i(dividend), dividend) * above.factor();
  const Complex w = pick(turns, over_i(divisor), divisor) * below.factor();
  const Real ratio = w.im / pick(equal(w.re, 0), 1, w.re);
  const Real size = w.im * ratio + w.re;
  return Complex{(z.im * ratio + z.re) / size, (-z.re * ratio + z.im) / size} * (below.factor() * above.inverse());
}

Complex sqrt(const Complex &z) {
  const Scale scale = Scale::for_sums(z);
  const Complex w = z * scale.factor();
  const Real larger = sqrt((abs(w.re) + abs(w)) * 0.5) * scale.of([](double x) { return 1 / std::sqrt(x); });
  const Real smaller = abs(z.im) / pick(equal(larger, 0), 1, larger * 2);
  const Complex root = pick(equal(abs(z.im), HUGE_VAL), Complex{HUGE_VAL, HUGE_VAL},
                            pick(z.re < 0, Complex{smaller, larger}, Complex{larger, smaller}));
  return {root.re, apply(Code::copysign, root.im, z.im)};
}

Complex exp(const Complex &z) {
  // The size may overflow where neither part does, and then it is applied as its root, twice.
  const Real is_large = (z.is_single() ? 88.0 : 709.0) < z.re;
  const Real size = call(Elementary::exp, pick(is_large, z.re * 0.5, z.re));
  const Real rest = pick(is_large, size, 1);
  const auto part = [&](Elementary turn) { return scaled(rest, scaled(size, call(turn, z.im))); };
  return {part(Elementary::cos), part(Elementary::sin)};
}

Complex log(const Complex &z) {
  const Real larger = z.larger_part();
  const Real smaller = pick(abs(z.re) < abs(z.im), z.re, z.im);
  // Near the unit circle, the digits that matter would be lost in rounding the size.
  const Real near_one = call(Elementary::log1p, (larger - 1) * (larger + 1) + smaller * smaller) * 0.5;
  const Scale scale = Scale::for_sums(z);
  const Real elsewhere =
      call(Elementary::log, abs(z * scale.factor())) - scale.of([](double x) { return std::log(x); });
  const Real is_near = (0.5 < larger) & (larger < 2) & equal(smaller, smaller);
  return {pick(is_near, near_one, elsewhere), arg(z)};
}

Complex sinh(const Complex &z) {
  return {scaled(call(Elementary::sinh, z.re), call(Elementary::cos, z.im)),
          scaled(call(Elementary::cosh, z.re), call(Elementary::sin, z.im))};
}

Complex cosh(const Complex &z) {
  return {scaled(call(Elementary::cosh, z.re), call(Elementary::cos, z.im)),
          scaled(call(Elementary::sinh, z.re), call(Elementary::sin, z.im))};
}

/// Kahan's form, which has no difference to cancel. Far from the imaginary axis only a decay is left.
Complex tanh(const Complex &z) {
  const double far = z.is_single() ? 10 : 20;
  const Real near = apply(Code::max, apply(Code::min, z.re, far), -far);
  const Real sine = call(Elementary::sinh, near);
  const Real tangent = call(Elementary::tan, z.im);
  const Real stretched = (tangent * tangent + 1) * sine;
  const Real size = stretched * sine + 1;
  return {pick(far < abs(z.re), near / far, stretched * sqrt(sine * sine + 1) / size),
          tangent / size * call(Elementary::exp, abs(z.re - near) * -2)};
}

Complex whole_power(const Complex &z, int n) {
  if (n <= 1)
    return n == 1 ? z : n == 0 ? Complex{1, 0} : Complex{1, 0} / whole_power(z, -n);
  const Complex root = whole_power(z, n / 2);
  return n % 2 == 0 ? root * root : root * root * z;
}

std::optional<double> known(const Real &x) {
  const std::optional<std::int64_t> word = Real::trace().out.function().constant(x.term.op);
  return word ? std::optional(float_value(x.type(), *word)) : std::nullopt;
}

Complex pow(const Complex &z, const Complex &w) {
  constexpr double most_multiplied = 64;
  if (const auto n = known(w.re); n && known(w.im) == 0.0 && *n == std::trunc(*n) && std::abs(*n) <= most_multiplied)
    return whole_power(z, static_cast<int>(*n));
  return pick(is_zero(w), Complex{1, 0}, pick(is_zero(z) & (0 < w.re), Complex{0, 0}, exp(w * log(z))));
}

Complex elementary(const Trace &t, Elementary which, const Complex &z, const Complex &w) {
  switch (which) {
  case Elementary::exp: return exp(z);
  case Elementary::exp2: return exp(z * std::numbers::ln2);
  case Elementary::log: return log(z);
  case Elementary::log2: return log(z) * std::numbers::log2e;
  case Elementary::log10: return log(z) * std::numbers::log10e;
  case Elementary::pow: return pow(z, w);
  case Elementary::rsqrt: return Complex{1, 0} / sqrt(z);
  case Elementary::sinh: return sinh(z);
  case Elementary::cosh: return cosh(z);
  case Elementary::tanh: return tanh(z);
  case Elementary::sin: return over_i(sinh(times_i(z)));
  case Elementary::cos: return cosh(times_i(z));
  case Elementary::tan: return over_i(tanh(times_i(z)));
  default: refuse_complex(t, elementary_names[static_cast<int>(which)]);
  }
}

/// The type of the parts that some scalars meet in, and whether they are all literals.
class Promotion {
public:
  Promotion(Trace &t, Numbers scalars) : t_(t), is_weak_(std::ranges::all_of(scalars, &Term::weak)) {
    const auto has = [&](Type type) { return std::ranges::count(scalars, type, &Term::type) > 0; };
    const Scalar of_literals = is_weak_ && has(Scalar::f32) && !has(Scalar::f64) ? Scalar::f32 : Scalar::f64;
    type_ = std::max(common_float(scalars).value_or(of_literals), Scalar::f32);
  }

  Term operator()(const Term &x) const {
    Term part = scalar_term(t_, convert(t_, x, is_weak_ ? Scalar::f64 : type_));
    part.type = type_;
    part.weak = is_weak_;
    return part;
  }

  Term operator()(const Complex &z) const {
    return {Term::Form::aggregate, Type::complex(type_), no_op, {(*this)(z.re.term), (*this)(z.im.term)}};
  }

private:
  Trace &t_;
  bool is_weak_;
  Scalar type_ = Scalar::f64;
};

/// An operand that was real takes no part with its 0, which would turn an infinity into NaN and cost time.
Complex combine(Code code, const Complex &z, bool z_is_real, const Complex &w, bool w_is_real) {
  if (code == Code::mul)
    return z_is_real ? w * z.re : w_is_real ? z * w.re : z * w;
  if (code == Code::div)
    return w_is_real ? Complex{z.re / w.re, z.im / w.re} : z / w;
  const Real im = w_is_real ? z.im : !z_is_real ? apply(code, z.im, w.im) : code == Code::add ? w.im : -w.im;
  return {apply(code, z.re, w.re), im};
}

} // namespace

bool any_complex(Numbers values) { return std::ranges::any_of(values, &Type::is_complex, &Term::type); }

Term make_complex(Trace &t, const Term &re, const Term &im) {
  return Promotion(t, std::array{re, im})(Complex{re, im});
}

std::array<Term, 2> parts_of(Trace &t, const Term &number) {
  if (number.type.is_complex())
    return {number.parts[0], number.parts[1]};
  Term zero = number;
  zero.op = t.out.constant(t.out[number.op].type, 0);
  return {number, zero};
}

Term as_complex(Trace &t, Type type, const Term &real) {
  return {Term::Form::aggregate, type, no_op, {real, parts_of(t, real)[1]}};
}

Term arithmetic(Trace &t, Code code, const Term &a, const Term &b) {
  return a.type.is_complex() || b.type.is_complex() ? complex_operation(t, code, std::array{a, b})
                                                    : binary(t, code, a, b);
}

Term complex_operation(Trace &t, Code code, Numbers operands, Elementary which) {
  if (code == Code::fma)
    return arithmetic(t, Code::add, arithmetic(t, Code::mul, operands[0], operands[1]), operands[2]);
  const auto [a, b] = parts_of(t, operands.front());
  const auto [c, d] = parts_of(t, operands.back());
  if (code == Code::eq || code == Code::ne)
    return binary(t, code == Code::eq ? Code::bit_and : Code::bit_or, compare(t, code, a, c), compare(t, code, b, d));
  const Promotion promoted(t, std::array{a, b, c, d});
  const Complex z{promoted(a), promoted(b)};
  const Complex w{promoted(c), promoted(d)};
  switch (code) {
  case Code::add:
  case Code::sub:
  case Code::mul:
  case Code::div: return promoted(combine(code, z, !operands[0].type.is_complex(), w, !operands[1].type.is_complex()));
  case Code::neg: return promoted(Complex{-z.re, -z.im});
  case Code::abs: return promoted(abs(z).term);
  case Code::sqrt: return promoted(sqrt(z));
  case Code::elementary: return promoted(elementary(t, which, z, w));
  case Code::lt:
  case Code::le:
  case Code::min:
  case Code::max:
  case Code::fmin:
  case Code::fmax: t.fail(Fault::type, "complex numbers have no order", "compare abs(z), real(z) or imag(z)");
  default: refuse_complex(t, info(code).name);
  }
}

void refuse_complex(const Trace &t, std::string_view operation) {
  t.fail(Fault::type, fmt::format("'{}' is not defined on complex numbers", operation),
         "take real(z) and imag(z), and join the results with complex(re, im)");
}

} // namespace ravel::ir
