#include "unittests/differential/generator/kernel_writer.h"

namespace ravel::differential {
namespace {

using namespace detail;

std::string constant(Dice &dice, Scalar type) {
  const Bits bits = random_bits(dice, type);
  if (type == Scalar::boolean)
    return bits != 0 ? "true" : "false";
  return cast(type, is_float(type)       ? text_of(type, {bits})
                    : bits_of(type) < 64 ? text_of(type, {bits})
                                         : fmt::format("u64({:#x})", bits));
}

std::string or_else(const Spot &spot, const std::string &value, const std::string &otherwise) {
  return spot.guards.empty() ? value : fmt::format("(if {} {{ {} }} else {{ {} }})", spot.guard(), value, otherwise);
}

std::string one_of(Dice &dice, std::initializer_list<const char *> forms, const std::string &a,
                   const std::string &b = {}, const std::string &c = {}) {
  return fmt::format(fmt::runtime(dice.word(forms)), a, b, c);
}

} // namespace

std::string cast(Scalar type, const std::string &value) { return fmt::format("{}({})", name_of(type), value); }

std::string KernelWriter::leaf(Dice dice, const Scope &scope, Scalar type) {
  if (!dice.keeps())
    return cast(type, "1");
  if (dice.one_in(10))
    return cast(type, scope.indices[dice.below(std::ssize(scope.indices))]);
  const std::optional<Spot> spot =
      dice.one_in(8) ? std::nullopt : find(dice.branch(), scope, Spot::Use::read, [](const Spot &each) {
        return each.type.kind() == Kind::scalar;
      });
  const std::string fallback = constant(dice, type);
  return !spot ? fallback : or_else(*spot, spot->type == type ? spot->text : cast(type, spot->text), fallback);
}

std::string KernelWriter::condition(Dice dice, const Scope &scope, int depth) {
  const int below = std::max(depth - 1, 0);
  if (!dice.keeps())
    return "(few >= 0)";
  switch (dice.below(depth > 0 ? 8 : 5)) {
  case 0: return leaf(dice.branch(), scope, Scalar::boolean);
  case 1:
    return one_of(dice, {"(({}) % 3 == 1)", "({} < few)", "({} > 17)", "(({} & 1) == 0)", "({} != 2)"},
                  index(dice.branch(), scope));
  case 5:
  case 6: {
    const std::string a = condition(dice.branch(), scope, below);
    const std::string b = condition(dice.branch(), scope, below);
    return !dice.keeps() ? a
                         : one_of(dice, {"({} && {})", "({} || {})", "({} ^ {})", "({} & !{})", "({} == {})"}, a, b);
  }
  default: {
    const Scalar type = random_number(dice);
    const Scalar other = dice.one_in(3) ? random_number(dice) : type;
    const std::string a = scalar(dice.branch(), scope, type, below);
    const std::string b = dice.one_in(3) ? "2" : scalar(dice.branch(), scope, other, below);
    return fmt::format("({} {} {})", a, dice.word({"<", "<", "<=", ">", ">", ">=", "==", "!="}), b);
  }
  }
}

std::string KernelWriter::integer(Dice dice, const Scope &scope, Scalar type, int depth) {
  std::string a = scalar(dice.branch(), scope, type, depth - 1);
  if (!dice.keeps())
    return a;
  const std::string b = scalar(dice.branch(), scope, type, dice.below(depth));
  switch (dice.below(10)) {
  case 0: {
    const std::string divisor = takes_risk(dice) ? b
                                : dice.one_in(2) ? dice.word({"2", "3", "7", "8", "100"})
                                                 : "(" + b + " | 1)";
    return one_of(dice, {"({} / {})", "({} % {})", "floor_div({}, {})", "mod({}, {})"}, a, divisor);
  }
  case 1:
    return one_of(
        dice,
        {"({0} << {1})", "({0} >> {1})", "({0} << ({1} & 7))", "({0} >> ({1} & 15))", "({0} >> 2)", "({0} << few)"}, a,
        b);
  case 2: return one_of(dice, {"(-{})", "(~{})", "abs({})", "popcount({})", "({} + 1)", "({} * 3)", "(5 - {})"}, a);
  case 3: {
    const Scalar floating = size_of(type) == 2   ? dice.among({Scalar::f16, Scalar::bf16})
                            : size_of(type) == 4 ? Scalar::f32
                                                 : Scalar::f64;
    return size_of(type) == 1 ? a
                              : fmt::format("bit_cast({}, no_nan({}))", name_of(type),
                                            scalar(dice.branch(), scope, floating, depth - 1));
  }
  case 4:
  case 5: return one_of(dice, {"({} & {})", "({} | {})", "({} ^ {})", "min({}, {})", "max({}, {})"}, a, b);
  default: return one_of(dice, {"({} + {})", "({} - {})", "({} * {})"}, a, b);
  }
}

std::string KernelWriter::real(Dice dice, const Scope &scope, Scalar type, int depth) {
  std::string a = scalar(dice.branch(), scope, type, depth - 1);
  if (!dice.keeps())
    return a;
  const std::string b = scalar(dice.branch(), scope, type, dice.below(depth));
  switch (dice.below(12)) {
  case 0:
  case 1:
    return one_of(
        dice, {"(-{})", "abs({})", "sqrt(abs({}))", "sqrt({})", "floor({})", "ceil({})", "trunc({})", "round({})"}, a);
  case 2:
    return one_of(dice, {"min({}, {})", "max({}, {})", "fmin({}, {})", "fmax({}, {})", "copysign({}, no_nan({}))"}, a,
                  b);
  case 3:
  case 4:
    return one_of(dice, {"({} * {} + {})", "({} - {} * {})", "fma({}, {}, {})"}, a, b,
                  leaf(dice.branch(), scope, type));
  case 5:
    return one_of(dice, {"({} * 0.1)", "({} + 0)", "({} / 3)", "({} * 1)", "(0 - {})", "({} / 4)", "({} * 0)"}, a);
  case 6:
    if (dice.one_in(3))
      return one_of(dice, {"({} % {})", "mod({}, no_nan({}))", "floor_div({}, {})"}, a, b);
    return fmt::format("bit_cast({}, {})", name_of(type),
                       leaf(dice.branch(), scope,
                            size_of(type) == 2   ? Scalar::u16
                            : size_of(type) == 4 ? Scalar::i32
                                                 : Scalar::u64));
  default: return one_of(dice, {"({} + {})", "({} - {})", "({} * {})", "({} / {})"}, a, b);
  }
}

/// Of a whole row of numbers: a reduction, or a search that returns early.
std::string KernelWriter::over_row(Dice dice, const Scope &scope, Scalar type) {
  std::string start = leaf(dice.branch(), scope, type);
  const std::optional<Spot> row = find(dice.branch(), scope, Spot::Use::read, [&](const Spot &spot) {
    return spot.type.rank() == 1 && spot.type.element().kind() == Kind::scalar &&
           (!spot.is_argument() || scope.repeats < 20);
  });
  if (!row || scope.repeats > 3000)
    return start;
  const Scalar item = row->type.element().scalar();
  const bool sums_exactly = !is_float(item) || (interface_.has_whole_floats && row->origin == "src");
  const std::string result = sums_exactly && dice.one_in(2)
                                 ? "sum(" + row->text + ")"
                                 : one_of(dice,
                                          {"reduce(min, {1}, {0})", "reduce(max, {1}, {0})", "first_above({0}, {1})",
                                           "reduce(later, {1}, {0})"},
                                          row->text, cast(item, start));
  return or_else(*row, cast(type, result), start);
}

std::string KernelWriter::scalar(Dice dice, const Scope &scope, Scalar type, int depth) {
  if (depth == 0 || !dice.keeps())
    return leaf(dice.branch(), scope, type);
  if (type == Scalar::boolean)
    return condition(dice.branch(), scope, depth);
  switch (dice.below(10)) {
  case 0: {
    const std::string test = condition(dice.branch(), scope, depth - 1);
    const std::string a = scalar(dice.branch(), scope, type, depth - 1);
    return fmt::format("(if {} {{ {} }} else {{ {} }})", test, a,
                       scalar(dice.branch(), scope, type, dice.below(depth)));
  }
  case 1:
  case 2: return cast(type, scalar(dice.branch(), scope, random_scalar(dice), depth - 1));
  case 3: return over_row(dice.branch(), scope, type);
  default: return is_float(type) ? real(dice.branch(), scope, type, depth) : integer(dice.branch(), scope, type, depth);
  }
}

/// Of any plain type.
std::string KernelWriter::value(Dice dice, const Scope &scope, Type type, int depth) {
  if (type.kind() == Kind::scalar)
    return scalar(dice.branch(), scope, type.scalar(), depth);
  if (const auto same =
          find(dice.branch(), scope, Spot::Use::read, [&](const Spot &spot) { return spot.type == type; });
      same && same->guards.empty() && !dice.one_in(3))
    return type.is_complex() ? one_of(dice, {"{0}", "({0} * {0})", "(conj({0}) + 1)"}, same->text) : same->text;
  if (type.kind() == Kind::option) {
    const std::string test = condition(dice.branch(), scope, 0);
    return fmt::format("maybe({}, {})", test, value(dice.branch(), scope, payload_of(type), depth));
  }
  std::vector<std::string> parts(part_count(type));
  const bool has_names = type.kind() == Kind::record && !type.is_complex();
  for (std::size_t i = 0; i < parts.size(); ++i)
    parts[i] = i >= 4 && type.rank() > 0
                   ? parts[i % 4]
                   : (has_names ? type.fields()[i].name + ": " : "") +
                         value(dice.branch(), scope, type.rank() > 0 ? type.element() : type.fields()[i].type, 0);
  const char *form = has_names ? "({{{}}})" : type.is_complex() ? "complex({})" : type.rank() > 0 ? "[{}]" : "({})";
  return fmt::format(fmt::runtime(form), fmt::join(parts, ", "));
}

} // namespace ravel::differential
