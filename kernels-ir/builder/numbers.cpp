#include "kernels-ir/builder/numbers.h"

#include "kernels-ir/ir/fold.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace ravel::ir {
namespace {

constexpr Wide largest_f16 = 65504;

bool is_shift(Code code) { return code == Code::shl || code == Code::shr; }

Scalar computed_type(const Trace &t, const Term &x) { return t.out[x.op].type; }

std::string cast_advice(const Trace &t, Scalar type) {
  return fmt::format("narrowing and float to integer are explicit: use {}{}", t.either("cast to ", ""), name_of(type)) +
         t.either("", "(...)");
}

struct Fit {
  std::optional<Wide> misfit; ///< a literal, or one of the literals of a choice, that the type cannot hold
  bool is_known = true;       ///< false if it is computed while the kernel runs
};

Fit fit_of(const Trace &t, Id literal, Scalar type) {
  Fit fit;
  if (const Op &op = t.out[literal]; type == Scalar::f16 && op.code == Code::constant && is_integer(op.type))
    if (const Wide value = widen(op.type, op.value); value < -largest_f16 || value > largest_f16)
      return {value};
  if (!is_integer(t.out[literal].type) || !is_integer(type) || t.out[literal].type == type)
    return fit;
  std::set<Id> seen;
  for (std::vector<Id> pending{literal}; !pending.empty();) {
    const Id id = pending.back();
    const Op &op = t.out[id];
    pending.pop_back();
    if (op.code == Code::select && seen.insert(id).second)
      pending.insert(pending.end(), {op.operands[2], op.operands[1]});
    if (is_shift(op.code)) // what is shifted out is lost in any type
      pending.push_back(op.operands[0]);
    fit.is_known &= op.code == Code::select || op.code == Code::constant || is_shift(op.code);
    if (const Wide value = widen(op.type, op.value);
        op.code == Code::constant && (value < lowest(type) || value > highest(type)))
      return {value};
  }
  return fit;
}

/// What is left of an expression of literals after folding, computed again in f32 so that no f64 reaches the target.
Id narrowed(Trace &t, Id id, std::map<Id, Id> &done) {
  Op op = t.out[id];
  if (op.code == Code::cast)
    return t.out.cast(Scalar::f32, op.operands[0]);
  if (op.operands.empty() || (op.nature() != Nature::pure && op.code != Code::elementary))
    return t.out.cast(Scalar::f32, id);
  if (const auto found = done.find(id); found != done.end())
    return found->second;
  op.type = Scalar::f32;
  for (Id &operand : op.operands)
    if (t.out[operand].type == Scalar::f64)
      operand = narrowed(t, operand, done);
  return done[id] = t.emit(std::move(op));
}

/// Only the end result becomes a half, since the steps on the way may be far outside its range.
Id narrowed_to(Trace &t, Scalar type, Id id) {
  const Op &op = t.out[id];
  const bool is_computed = op.code == Code::elementary || (op.nature() == Nature::pure && !op.operands.empty() &&
                                                           op.code != Code::cast && op.code != Code::select);
  std::map<Id, Id> done;
  return t.out.cast(type, type == Scalar::f32 || is_computed ? narrowed(t, id, done) : id);
}

/// A result that is weak if all of its operands were.
Term result_of(const Trace &t, Id op, std::span<const Term> operands) {
  Term result = scalar_term(t, op);
  const Scalar computed = t.out[op].type;
  result.weak = computed != Scalar::boolean && std::ranges::all_of(operands, &Term::weak);
  if (!result.weak)
    return result;
  // Keep the C++ type of the literals, as `2 * 0.5f` is a float.
  std::optional<Scalar> natural;
  for (const Term &operand : operands)
    if (const Scalar own = operand.type.scalar(); is_float(own) == is_float(computed))
      natural = !natural || widens(*natural, own) ? own : *natural;
  if (natural && !fit_of(t, op, *natural).misfit)
    result.type = *natural;
  return result;
}

void expect_operands(const Trace &t, Code code, Scalar type) {
  const bool is_bitwise = code == Code::bit_and || code == Code::bit_or || code == Code::bit_xor;
  if ((is_bitwise || is_shift(code)) && is_float(type))
    t.fail(Fault::type, fmt::format("'{}' takes integers, not {}", info(code).name, name_of(type)), "cast it first");
  if (type == Scalar::boolean && !is_bitwise && code != Code::min && code != Code::max)
    t.fail(Fault::type, fmt::format("'{}' is not defined on bool", info(code).name),
           "use |, & and ^ for logic, or cast to an integer type");
}

Scalar result_type(const Trace &t, Code code, const Term &a, const Term &b) {
  if (is_shift(code))
    expect_operands(t, code, computed_type(t, b));
  // The count has no say in a shift's type, or `1 << count` would lose the bits that the count's type lacks.
  const Scalar type = !is_shift(code)         ? common_type(t, a, b)
                      : a.type == Scalar::u64 ? Scalar::u64
                                              : computed_type(t, a);
  expect_operands(t, code, type);
  return type;
}

Id right_operand(Trace &t, Code code, Scalar type, const Term &b) {
  if (is_shift(code)) {
    const Id count = t.out.cast(Scalar::u64, t.use(b.op));
    if (bits_of(computed_type(t, b)) <= bits_of(type))
      return t.out.cast(type, b.op);
    // Narrowing must not bring a count that is past the width back inside it.
    return t.out.cast(type, t.out.apply(Code::min, {count, t.out.constant(Scalar::u64, bits_of(type))}));
  }
  const Id value = convert(t, b, type);
  const bool divides = (code == Code::div || code == Code::rem) && is_integer(type);
  return divides ? t.emit({Code::check_divisor, type, {value}}) : value;
}

Code for_type(Code code, Scalar type) {
  if (is_float(type))
    return code;
  if (code == Code::min || code == Code::fmin)
    return type == Scalar::boolean ? Code::bit_and : Code::min;
  if (code == Code::max || code == Code::fmax)
    return type == Scalar::boolean ? Code::bit_or : Code::max;
  return code;
}

/// The one rule of contraction: a float sum or difference fuses with an operand that is itself a product.
/// It gives that product's factors, the first one negated for a subtraction.
std::optional<std::array<Id, 2>> factors(Trace &t, Code code, Id operand, bool is_subtracted) {
  const Op &op = t.out[operand];
  if (t.options.floats == Floats::strict || (code != Code::add && code != Code::sub) || op.code != Code::mul ||
      !is_float(op.type))
    return std::nullopt;
  return std::array{is_subtracted ? t.out.apply(Code::neg, {op.operands[0]}) : op.operands[0], op.operands[1]};
}

Id contracted(Trace &t, Code code, Id a, Id b) {
  if (const auto left = factors(t, code, a, false))
    return t.out.apply(Code::fma, {(*left)[0], (*left)[1], code == Code::sub ? t.out.apply(Code::neg, {b}) : b});
  if (const auto right = factors(t, code, b, code == Code::sub))
    return t.out.apply(Code::fma, {(*right)[0], (*right)[1], a});
  return t.out.apply(code, {a, b});
}

/// `less` and `equal` as a comparison of the given kind.
Id relation(Trace &t, Code code, Id less, Id equal) {
  if (code == Code::ne)
    return t.out.apply(Code::bit_xor, {equal, t.out.constant(Scalar::boolean, 1)});
  return code == Code::eq ? equal : code == Code::lt ? less : t.out.apply(Code::bit_or, {less, equal});
}

Id compare_signed_with_unsigned(Trace &t, Code code, Id a, Id b) {
  Emitter &out = t.out;
  const bool a_is_signed = is_signed(out[a].type);
  const Id with_sign = a_is_signed ? a : b;
  const Scalar common = out[a_is_signed ? b : a].type;
  const Id is_negative = out.apply(Code::lt, {with_sign, out.constant(out[with_sign].type, 0)});
  const bool if_negative = code == Code::ne || (code != Code::eq && a_is_signed);
  return out.apply(Code::select, {is_negative, out.constant(Scalar::boolean, if_negative),
                                  out.apply(code, {out.cast(common, a), out.cast(common, b)})});
}

/// Rounding keeps the order unless it makes the two equal, and then the float is a whole number.
Id compare_integer_with_float(Trace &t, Code code, Id a, Id b) {
  Emitter &out = t.out;
  const bool a_is_integer = is_integer(out[a].type);
  const Scalar integer = out[a_is_integer ? a : b].type;
  const Id real = a_is_integer ? b : a;
  const Scalar floating = out[real].type;
  const auto as = [&](Scalar type, Code how) { return out.apply(how, {out.cast(type, a), out.cast(type, b)}); };
  const Id past_highest = out.constant(floating, float_word(floating, static_cast<double>(highest(integer) + 1)));
  const Id saturates = out.apply(Code::eq, {real, past_highest});
  const auto on_tie = [&](Code how, bool if_saturated, Id otherwise) {
    const Id exact =
        out.apply(Code::select, {saturates, out.constant(Scalar::boolean, if_saturated), as(integer, how)});
    return out.apply(Code::select, {as(floating, Code::eq), exact, otherwise});
  };
  return relation(t, code, on_tie(Code::lt, a_is_integer, as(floating, Code::lt)),
                  on_tie(Code::eq, false, out.constant(Scalar::boolean, 0)));
}

} // namespace

Term scalar_term(const Trace &t, Id op) { return {Term::Form::scalar, t.out[op].type, op}; }

Term literal_term(Trace &t, Scalar type, std::int64_t bits) {
  if (type == Scalar::boolean)
    return scalar_term(t, t.out.constant(type, bits));
  const Scalar wide = is_float(type) ? Scalar::f64 : type == Scalar::u64 && bits < 0 ? Scalar::u64 : Scalar::i64;
  return {.form = Term::Form::scalar, .type = type, .op = t.out.constant(wide, bits), .weak = true};
}

bool widens(Scalar from, Scalar to) {
  if (from == to || from == Scalar::boolean || (is_integer(from) && is_float(to)))
    return true;
  if (is_float(from) || is_float(to))
    return is_float(from) && is_float(to) && size_of(from) < size_of(to);
  return lowest(to) <= lowest(from) && highest(from) <= highest(to);
}

Scalar common_type(const Trace &t, const Term &a, const Term &b) {
  const Scalar x = computed_type(t, a);
  const Scalar y = computed_type(t, b);
  if (a.weak && b.weak)
    return std::max(x, y);
  if (a.weak || b.weak) {
    const Scalar literal = a.weak ? x : y;
    const Scalar typed = a.weak ? y : x;
    return typed == Scalar::boolean || (is_float(literal) && !is_float(typed)) ? literal : typed;
  }
  if (is_half(x) && is_half(y) && x != y)
    return Scalar::f32;
  if (!widens(x, y) && !widens(y, x))
    t.fail(Fault::type, fmt::format("{} and {} have no common type", name_of(x), name_of(y)),
           "cast one of them: signed meets unsigned only if the signed type is wider");
  return widens(x, y) ? y : x;
}

Id convert(Trace &t, const Term &value, Scalar type) {
  const Fit fit = value.weak ? fit_of(t, value.op, type) : Fit();
  if (fit.misfit)
    t.fail(Fault::type, fmt::format("the literal {} does not fit in {}", *fit.misfit, name_of(type)),
           "cast the other operand to a type that holds it");
  if (!fit.is_known)
    t.emit({.code = Code::check_fit, .operands = {value.op}, .value = static_cast<int>(type)});
  if (value.weak && is_float(type) && type != Scalar::f64 && computed_type(t, value) == Scalar::f64)
    return narrowed_to(t, type, t.use(value.op));
  return t.out.cast(type, t.use(value.op));
}

Id convert_for_store(Trace &t, const Term &value, Scalar type) {
  const Scalar from = computed_type(t, value);
  if (value.weak ? !is_float(type) && (is_float(from) || type == Scalar::boolean) : !widens(from, type))
    t.fail(Fault::type, fmt::format("{} cannot be stored in {} without a cast", value.type.text(), name_of(type)),
           cast_advice(t, type));
  return convert(t, value, type);
}

Term unary(Trace &t, Code code, const Term &x) {
  const Scalar type = computed_type(t, x);
  expect_operands(t, code, type);
  const bool changes_nothing = code == Code::abs ? is_unsigned(type) : code != Code::neg && is_integer(type);
  return changes_nothing ? x : result_of(t, t.out.apply(code, {t.use(x.op)}), {&x, 1});
}

Term binary(Trace &t, Code code, const Term &a, const Term &b) {
  const Scalar type = result_type(t, code, a, b);
  const Id left = convert(t, a, type);
  const Id right = right_operand(t, code, type, b);
  if (is_shift(code))
    return result_of(t, t.out.apply(code, {left, right}), {&a, 1});
  // The emitter keeps constant products for contraction, but a product of literals is a literal.
  if (const auto x = t.out.function().constant(left), y = t.out.function().constant(right); a.weak && b.weak && x && y)
    return result_of(t, t.out.constant(type, fold(for_type(code, type), type, type, std::array{*x, *y})),
                     std::array{a, b});
  return result_of(t, contracted(t, for_type(code, type), left, right), std::array{a, b});
}

Term compare(Trace &t, Code code, const Term &a, const Term &b) {
  // Only a literal takes the other side's type; everything else is compared as it is, and f32 holds any half.
  const auto operand = [&](const Term &own, const Term &other) {
    const Id id = own.weak && !other.weak ? convert(t, own, common_type(t, own, other)) : t.use(own.op);
    return is_half(t.out[id].type) ? t.out.cast(Scalar::f32, id) : id;
  };
  const Id x = operand(a, b);
  const Id y = operand(b, a);
  const Scalar left = t.out[x].type;
  const Scalar right = t.out[y].type;
  if (!widens(left, right) && !widens(right, left))
    return scalar_term(t, compare_signed_with_unsigned(t, code, x, y));
  const Scalar common = widens(left, right) ? right : left;
  if (const Scalar other = common == left ? right : left;
      is_float(common) && is_integer(other) && size_of(other) >= size_of(common))
    return scalar_term(t, compare_integer_with_float(t, code, x, y));
  return scalar_term(t, t.out.apply(code, {t.out.cast(common, x), t.out.cast(common, y)}));
}

Term select(Trace &t, Id condition, const Term &a, const Term &b) {
  const Scalar type = common_type(t, a, b);
  return result_of(t, t.out.apply(Code::select, {condition, convert(t, a, type), convert(t, b, type)}),
                   std::array{a, b});
}

std::optional<Scalar> common_float(std::span<const Term> operands) {
  std::optional<Scalar> type;
  for (const Term &operand : operands)
    if (const Scalar own = operand.type.scalar(); !operand.weak && is_float(own))
      type = !type || *type == own ? own : std::max({*type, own, Scalar::f32});
  return type;
}

Term float_function(Trace &t, Code code, std::span<const Term> operands, Elementary which) {
  const Scalar type = common_float(operands).value_or(Scalar::f64);
  // The math libraries know no halves.
  const Scalar computed = code == Code::elementary ? std::max(type, Scalar::f32) : type;
  Op op{.code = code, .type = computed, .value = static_cast<int>(which)};
  for (const Term &operand : operands)
    op.operands.push_back(t.out.cast(computed, convert(t, operand, type)));
  return result_of(t, t.out.cast(type, t.emit(std::move(op))), operands);
}

Op update_by(Trace &t, Code code, Scalar place, const Term &value) {
  if (const Scalar type = result_type(t, code, scalar_term(t, t.out.constant(place, 0)), value); type != place)
    t.fail(Fault::type,
           fmt::format("the result is {}, which cannot be stored in {} without a cast", name_of(type), name_of(place)),
           cast_advice(t, place));
  const Id operand = right_operand(t, code, place, value);
  if (const auto product = factors(t, code, operand, code == Code::sub))
    return {.code = Code::update, .type = place, .operands = {(*product)[0], (*product)[1]}, .combine = Code::fma};
  return {.code = Code::update, .type = place, .operands = {operand}, .combine = for_type(code, place)};
}

} // namespace ravel::ir
