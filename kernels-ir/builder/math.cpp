// The operators and functions of <ravel/math.h>.

#include "kernels-ir/builder/places.h"

#include <ravel/math.h>

#include <fmt/format.h>

namespace ravel {

using namespace ir;

namespace {

/// Applies `leaf(trace, numbers)` field by field.
template <class Leaf> Value lift(std::initializer_list<const Operand *> operands, const Leaf &leaf) {
  Trace &t = Trace::at((*operands.begin())->where);
  std::vector<Term> values;
  for (const Operand *operand : operands)
    values.push_back(settle(t, t.term(operand->value)));
  return t.value(map_numbers(t, values, [&](Numbers x) { return leaf(t, x); }));
}

/// An operation that `on_reals` does unless an operand is complex.
template <class OnReals>
Value operate(Code code, std::initializer_list<const Operand *> operands, const OnReals &on_reals,
              Elementary which = {}) {
  return lift(operands, [&](Trace &t, Numbers x) {
    return any_complex(x) ? complex_operation(t, code, x, which) : on_reals(t, x);
  });
}

Value apply(Code code, const Operand &x) {
  return operate(code, {&x}, [&](Trace &t, Numbers leaves) { return unary(t, code, leaves[0]); });
}

Value apply(Code code, const Operand &a, const Operand &b) {
  return lift({&a, &b}, [&](Trace &t, Numbers x) { return arithmetic(t, code, x[0], x[1]); });
}

Value relate(Code code, const Operand &a, const Operand &b) {
  return operate(code, {&a, &b}, [&](Trace &t, Numbers x) { return compare(t, code, x[0], x[1]); });
}

Value on_floats(Code code, std::initializer_list<const Operand *> operands, Elementary which = {}) {
  return operate(code, operands, [&](Trace &t, Numbers x) { return float_function(t, code, x, which); }, which);
}

/// Whether the remainder of truncating division has the wrong sign for division that rounds down.
Id needs_flooring(Trace &t, const Term &remainder, const Term &divisor) {
  const Term zero = literal_term(t, Scalar::i32, 0);
  const Term signs_differ =
      compare(t, Code::ne, compare(t, Code::lt, remainder, zero), compare(t, Code::lt, divisor, zero));
  return binary(t, Code::bit_and, compare(t, Code::ne, remainder, zero), signs_differ).op;
}

} // namespace

Value operator+(const Operand &a, const Operand &b) { return apply(Code::add, a, b); }
Value operator-(const Operand &a, const Operand &b) { return apply(Code::sub, a, b); }
Value operator*(const Operand &a, const Operand &b) { return apply(Code::mul, a, b); }
Value operator/(const Operand &a, const Operand &b) { return apply(Code::div, a, b); }
Value operator%(const Operand &a, const Operand &b) { return apply(Code::rem, a, b); }
Value operator&(const Operand &a, const Operand &b) { return apply(Code::bit_and, a, b); }
Value operator|(const Operand &a, const Operand &b) { return apply(Code::bit_or, a, b); }
Value operator^(const Operand &a, const Operand &b) { return apply(Code::bit_xor, a, b); }
Value operator<<(const Operand &a, const Operand &b) { return apply(Code::shl, a, b); }
Value operator>>(const Operand &a, const Operand &b) { return apply(Code::shr, a, b); }
Value min(const Operand &a, const Operand &b) { return apply(Code::min, a, b); }
Value max(const Operand &a, const Operand &b) { return apply(Code::max, a, b); }
Value fmin(const Operand &a, const Operand &b) { return apply(Code::fmin, a, b); }
Value fmax(const Operand &a, const Operand &b) { return apply(Code::fmax, a, b); }

Value operator==(const Operand &a, const Operand &b) { return relate(Code::eq, a, b); }
Value operator!=(const Operand &a, const Operand &b) { return relate(Code::ne, a, b); }
Value operator<(const Operand &a, const Operand &b) { return relate(Code::lt, a, b); }
Value operator<=(const Operand &a, const Operand &b) { return relate(Code::le, a, b); }
Value operator>(const Operand &a, const Operand &b) { return relate(Code::lt, b, a); }
Value operator>=(const Operand &a, const Operand &b) { return relate(Code::le, b, a); }
Value isnan(const Operand &x) { return relate(Code::ne, x, x); }

Value operator-(const Operand &x) { return apply(Code::neg, x); }
Value abs(const Operand &x) { return apply(Code::abs, x); }
Value floor(const Operand &x) { return apply(Code::floor, x); }
Value ceil(const Operand &x) { return apply(Code::ceil, x); }
Value trunc(const Operand &x) { return apply(Code::trunc, x); }
Value round(const Operand &x) { return apply(Code::round, x); }

Value operator~(const Operand &x) {
  return lift({&x}, [](Trace &t, Numbers leaves) {
    if (any_complex(leaves))
      refuse_complex(t, "~");
    Term ones = leaves[0];
    const Scalar type = t.out[ones.op].type;
    ones.op = t.out.constant(type, type == Scalar::boolean ? 1 : wrap_to(type, -1));
    return binary(t, Code::bit_xor, leaves[0], ones);
  });
}

Value operator!(const Traced &x) {
  const Operand operand(Value(x.handle()), Location());
  return lift({&operand}, [](Trace &t, Numbers leaves) {
    return scalar_term(t, t.out.apply(Code::bit_xor, {as_condition(t, leaves[0]), t.out.constant(Scalar::boolean, 1)}));
  });
}

Value select(const Operand &condition, const Operand &if_true, const Operand &if_false) {
  Trace &t = Trace::at(condition.where);
  const auto settled = [&](const Operand &operand) { return settle(t, t.term(operand.value)); };
  return t.value(map_alternatives(
      t, std::array{settled(condition), settled(if_true), settled(if_false)},
      [&](Numbers x) { return ir::select(t, as_condition(t, x[0]), x[1], x[2]); }, 1));
}

Value mod(const Operand &a, const Operand &b) {
  return lift({&a, &b}, [](Trace &t, Numbers x) {
    const Term remainder = arithmetic(t, Code::rem, x[0], x[1]);
    // Subtracting the negation keeps a divisor that is a product from being contracted.
    const Term raised = is_float(t.out[x[1].op].type) ? binary(t, Code::sub, remainder, unary(t, Code::neg, x[1]))
                                                      : binary(t, Code::add, remainder, x[1]);
    const Term result = ir::select(t, needs_flooring(t, remainder, x[1]), raised, remainder);
    // A zero takes the divisor's sign too.
    return is_float(t.out[result.op].type) ? binary(t, Code::copysign, result, x[1]) : result;
  });
}

Value floor_div(const Operand &a, const Operand &b) {
  return lift({&a, &b}, [](Trace &t, Numbers x) {
    const Term remainder = arithmetic(t, Code::rem, x[0], x[1]);
    // For floats, a / b could round up to a whole number that the exact quotient is below.
    const Term quotient = is_float(t.out[remainder.op].type)
                              ? unary(t, Code::round, binary(t, Code::div, binary(t, Code::sub, x[0], remainder), x[1]))
                              : binary(t, Code::div, x[0], x[1]);
    const Term lowered = binary(t, Code::sub, quotient, literal_term(t, Scalar::i32, 1));
    return ir::select(t, needs_flooring(t, remainder, x[1]), lowered, quotient);
  });
}

Value fma(const Operand &a, const Operand &b, const Operand &c) { return on_floats(Code::fma, {&a, &b, &c}); }
Value copysign(const Operand &a, const Operand &b) { return on_floats(Code::copysign, {&a, &b}); }
Value sqrt(const Operand &x) { return on_floats(Code::sqrt, {&x}); }

Value complex(const Operand &re, const Operand &im) {
  return lift({&re, &im}, [](Trace &t, Numbers x) {
    if (any_complex(x))
      t.fail(Fault::type, "the parts of a complex number must be real", "write a + complex(0, 1) * b");
    return make_complex(t, x[0], x[1]);
  });
}

Value real(const Operand &z) {
  return lift({&z}, [](Trace &t, Numbers x) { return parts_of(t, x[0])[0]; });
}

Value imag(const Operand &z) {
  return lift({&z}, [](Trace &t, Numbers x) { return parts_of(t, x[0])[1]; });
}

Value conj(const Operand &z) {
  return lift({&z}, [](Trace &t, Numbers x) {
    return any_complex(x) ? make_complex(t, x[0].parts[0], unary(t, Code::neg, x[0].parts[1])) : x[0];
  });
}

Value arg(const Operand &z) { return atan2({imag(z), z.where}, {real(z), z.where}); }

#define RAVEL_UNARY(name)                                                                                              \
  Value name(const Operand &x) { return on_floats(Code::elementary, {&x}, Elementary::name); }
#define RAVEL_BINARY(name)                                                                                             \
  Value name(const Operand &a, const Operand &b) { return on_floats(Code::elementary, {&a, &b}, Elementary::name); }
#include "kernels-ir/ir/elementary.def"

} // namespace ravel
