#include "unittests/differential/generator/random_data.h"

#include <cmath>

namespace ravel::differential {
namespace {

using namespace detail;

Scalar scalar_between(Dice &dice, Scalar first, Scalar last) {
  return static_cast<Scalar>(dice.between(static_cast<int>(first), static_cast<int>(last)));
}

/// Fields of one type are what wide accesses group.
Type random_record(Dice dice, int depth, bool is_plain) {
  const Type common = random_scalar(dice);
  const bool is_uniform = dice.one_in(3);
  std::vector<Field> fields;
  for (int position = 0, count = dice.between(1, depth > 2 ? 7 : 3); position < count; ++position) {
    const Type type = random_type(dice.branch(), depth - 1, is_plain);
    if (dice.keeps() || (fields.empty() && position + 1 == count))
      fields.push_back(
          {std::string(1, static_cast<char>('p' + position)), is_uniform && !dice.one_in(8) ? common : type});
  }
  return Type::record(std::move(fields));
}

void fill(DataRule &rule, Type type, Datum &datum, int longest_row) {
  if (type.kind() == Kind::scalar) {
    const bool is_small = rule.is_whole && is_float(type.scalar());
    datum.bits =
        is_small ? nearest(type.scalar(), rule.values.between(-9, 9)) : random_bits(rule.values, type.scalar());
  }
  for (std::size_t i = 0; i < datum.parts.size(); ++i) {
    const Type inner = type.rank() > 0 ? type.element() : type.fields()[i].type;
    const bool is_row = inner.kind() == Kind::list;
    if (is_row)
      datum.parts[i] = zero_datum(
          inner, {rule.lengths.below(1 + (rule.lengths.one_in(4) ? longest_row : std::min(longest_row, 4)))});
    fill(rule, inner, datum.parts[i], is_row ? std::min(longest_row, 5) : longest_row);
  }
}

} // namespace

Scalar random_integer(Dice &dice) { return scalar_between(dice, Scalar::i8, Scalar::u64); }

Scalar random_number(Dice &dice) {
  return dice.one_in(2) ? dice.among({Scalar::f32, Scalar::f32, Scalar::f64, Scalar::i32, Scalar::i64})
                        : scalar_between(dice, Scalar::i8, Scalar::f64);
}

Scalar random_scalar(Dice &dice) { return dice.one_in(12) ? Scalar::boolean : random_number(dice); }

Type random_type(Dice dice, int depth, bool is_plain) {
  if (depth == 0 || !dice.keeps() || dice.below(depth + 1) < 1 || (depth < 3 && dice.one_in(3)))
    return random_scalar(dice);
  const auto inner = [&](bool plain) { return random_type(dice.branch(), depth - 1, plain); };
  switch (dice.below(depth > 2 ? 24 : 12)) {
  case 0:
  case 1:
    return Type::fixed_array(inner(is_plain), depth == 1 && dice.one_in(5) ? dice.between(8, 18) : dice.between(1, 4));
  case 2: return Type::tuple({inner(is_plain), inner(is_plain)});
  case 3: return Type::option(dice.one_in(3) ? random_record(dice.branch(), 1, true) : random_scalar(dice));
  case 4: return Type::complex(dice.among({Scalar::f32, Scalar::f64}));
  case 5:
  case 6:
  case 7:
  case 8:
  case 9: return is_plain ? inner(true) : Type::list(inner(false));
  default: return random_record(dice.branch(), depth, is_plain);
  }
}

Bits random_bits(Dice &dice, Scalar type) {
  if (type == Scalar::boolean)
    return dice.below(2);
  const long double sign = dice.among({1, -1});
  const long double near_power =
      sign * std::ldexp(1.0L, dice.among({7, 8, 15, 16, 24, 31, 32, 53, 63, 64})) + dice.between(-1, 1);
  switch (dice.below(8)) {
  case 0: return wrapped(type, dice.bits());
  case 1: return nearest(type, near_power);
  case 2:
    return dice.one_in(4) ? dice.below(4) : nearest(type, sign * dice.among<long double>({0, 0.5, 1, HUGE_VALL, NAN}));
  default:
    return is_float(type) ? nearest(type, dice.between(-40, 40) * dice.among({0.1L, 0.25L}))
                          : wrapped(type, dice.between(-4, 12));
  }
}

Datum random_datum(DataRule rule, Type type, const std::vector<std::int64_t> &shape) {
  Datum datum = zero_datum(type, shape);
  int longest_row = rule.lengths.among({3, 9, 40, 40,
                                        datum.parts.size() < 10   ? 600
                                        : datum.parts.size() < 40 ? 150
                                                                  : 20});
  while (longest_row > 1 && !rule.lengths.keeps())
    longest_row /= 2;
  fill(rule, type, datum, longest_row);
  return datum;
}

} // namespace ravel::differential
