#include "unittests/differential/generator/kernel_writer.h"

#include <sstream>

namespace ravel::differential {
namespace {

using namespace detail;
using Use = Spot::Use;

constexpr std::pair<const char *, const char *> functions[] = {
    {"no_nan", "(x) { return if isnan(x) { zero(typeof(x)) } else { x } }"},
    {"maybe", "(c, x) { var result = some(x); if !c { result = null }; return result }"},
    {"first_above", "(row, x) { for k in 0..len(row) { if row[k] > x { return k } }; return -1 }"},
    // Associative, and none of them commutes.
    {"later", "(a, b) { return if b != zero(typeof(b)) { b } else { a } }"},
    {"compose", "(f, g) { return (f.0 * g.0, f.1 * g.0 + g.1) }"},
    {"higher", "(a, b) { return if b.0 > a.0 { b } else { a } }"},
};

bool is_scalar(const Spot &spot) { return spot.type.kind() == Kind::scalar; }

int count_leaves(Type type) {
  int count = type.rank() > 0         ? static_cast<int>(type.length()) * count_leaves(type.element())
              : type.fields().empty() ? 1
                                      : 0;
  for (const Field &field : type.fields())
    count += count_leaves(field.type);
  return count;
}

bool is_small(Type type) { return type.is_plain() && count_leaves(type) <= 20; }

} // namespace

bool mentions(const std::string &text, const std::string &word) {
  const auto is_letter = [&](std::size_t at) {
    return at < text.size() && (std::isalnum(text[at]) != 0 || text[at] == '_');
  };
  for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1))
    if (!is_letter(at - 1) && !is_letter(at + word.size()))
      return true;
  return false;
}

std::string braced(const std::string &head, const std::string &body) {
  std::string text = head + " {\n";
  std::istringstream lines(body);
  for (std::string line; std::getline(lines, line);)
    text += "  " + line + "\n";
  return text + "}\n";
}

std::string guarded(const Spot &spot, const std::string &statements) {
  return spot.guards.empty() ? statements : braced("if " + spot.guard(), statements);
}

Total random_total(Dice dice, std::string name, bool is_variable) {
  const Scalar type = random_scalar(dice);
  if (is_variable && dice.one_in(4)) {
    const Scalar member = random_integer(dice);
    return {std::move(name), Type::tuple({member, member}), dice.word({"compose", "higher"})};
  }
  return {std::move(name), type,
          type == Scalar::boolean ? dice.word({"&", "|", "^"})
          : is_half(type)         ? dice.word({"min", "max"})
          : is_float(type)        ? dice.word({"+", "+", "+", "min", "max"})
                                  : dice.word({"+", "+", "+", "+", "*", "&", "|", "^", "min", "max"})};
}

/// Of `given`, a scalar, or else of a new value.
std::string KernelWriter::store(Dice dice, const Scope &scope, const std::string &given) {
  const bool is_whole = given.empty() && dice.one_in(5);
  const std::optional<Spot> spot = find(dice.branch(), scope, Use::write, [&](const Spot &each) {
    const bool fits =
        is_scalar(each) || (given.empty() && each.type.kind() == Kind::option) || (is_whole && is_small(each.type));
    return fits && (given.empty() || !each.is_variable);
  });
  if (!spot)
    return scope.totals.empty() ? "" : contribute(dice.branch(), scope, scope.totals.back(), given);
  const int depth = dice.below(4);
  const std::string stored =
      given.empty() ? value(dice.branch(), scope, spot->type, depth) : cast(spot->type.scalar(), given);
  return guarded(*spot, fmt::format("{} = {}\n", spot->text, stored));
}

/// Of a place that no other iteration touches, whether or not the compiler can tell.
std::string KernelWriter::update(Dice dice, Scope &scope) {
  const std::optional<Spot> spot = find(dice.branch(), scope, Use::both, &is_scalar);
  if (!spot)
    return store(dice.branch(), scope);
  const Scalar type = spot->type.scalar();
  const int depth = dice.below(3);
  const std::string operand = scalar(dice.branch(), scope, type, depth);
  if (dice.one_in(6) && !spot->is_variable && type != Scalar::boolean) {
    const std::string name = new_name("old");
    const std::string function = dice.word({"atomic_add", "atomic_min", is_float(type) ? "atomic_max" : "atomic_xor",
                                            "atomic_exchange", "compare_and_swap"});
    const std::string call =
        fmt::format("{}({}, {}{})", function, spot->text, function[0] == 'c' ? "2, " : "", operand);
    return guarded(*spot, fmt::format("let {} = {}\n", name, call) + store(dice.branch(), scope, name));
  }
  const std::string how = type == Scalar::boolean ? dice.word({"&", "|", "^"})
                          : is_float(type)        ? dice.word({"+", "+", "-", "*", "/"})
                                                  : dice.word({"+", "+", "+", "-", "*", "&", "|", "^", "<<", ">>"});
  return guarded(*spot, fmt::format("{} {}= {}\n", spot->text, how, operand));
}

/// Of a whole record or list.
std::string KernelWriter::copy(Dice dice, const Scope &scope) {
  std::optional<Spot> to = find(dice.branch(), scope, Use::write, [](const Spot &spot) {
    return !spot.is_argument() && (is_small(spot.type) || (spot.type.rank() == 1 && is_small(spot.type.element())));
  });
  const std::optional<Spot> from =
      to ? find(dice.branch(), scope, Use::read, [&](const Spot &spot) { return spot.type == to->type; })
         : std::nullopt;
  if (!from)
    return store(dice.branch(), scope);
  to->guards.insert(to->guards.end(), from->guards.begin(), from->guards.end());
  if (!to->type.is_plain() && !takes_risk(dice))
    to->guards.push_back(to->extent(0) + " == " + from->extent(0));
  return guarded(*to, fmt::format("{} = {}\n", to->text, from->text));
}

/// Reads and writes of neighbouring fields with little between them, which are grouped into wide accesses.
std::string KernelWriter::move_fields(Dice dice, const Scope &scope) {
  const auto is_at_hand = [](const Spot &spot) { return is_scalar(spot) && spot.guards.empty() && !spot.is_variable; };
  std::string text;
  for (int count = dice.between(2, 6); count > 0; --count) {
    const std::optional<Spot> to = find(dice.branch(), scope, Use::write, is_at_hand);
    const std::optional<Spot> from = find(dice.branch(), scope, Use::read, is_at_hand);
    const std::string change = dice.word({"", " + 1"});
    if (dice.keeps() && to && from)
      text += fmt::format("{} = {}\n", to->text, cast(to->type.scalar(), from->text + change));
  }
  return text;
}

/// Of `given`, a scalar, or else of a new value.
std::string KernelWriter::contribute(Dice dice, const Scope &scope, const Total &total, const std::string &given) {
  const auto operand = [&](Type type) {
    const int depth = dice.below(3);
    return given.empty() || type.kind() != Kind::scalar ? value(dice.branch(), scope, type, depth)
                                                        : cast(type.scalar(), given);
  };
  Spot spot{total.name, total.type, total.name};
  if (!total.array.empty()) {
    const std::string at = subscript(dice.branch(), scope, "len(" + total.array + ")", spot.guards);
    spot.text = fmt::format("{}[{}].{}", total.array, at, total.name);
  }
  const auto small = [&] { return cast(total.type.scalar(), operand(Scalar::i8) + " % 8"); };
  const bool is_float_sum = total.combiner == "+" && is_float(total.type.scalar());
  std::string term = is_float_sum ? small() : operand(total.type);
  if (is_float_sum && dice.one_in(2))
    term += " * " + small();
  if (total.combiner == "*")
    term = "(" + term + " | 1)";
  const char *form = total.combiner.size() == 1 ? "{0} {1}= {2}\n"
                     : total.array.empty()      ? "{0} = {1}({0}, {2})\n"
                                                : "atomic_{1}({0}, {2})\n";
  return guarded(spot, fmt::format(fmt::runtime(form), spot.text, total.combiner, term));
}

std::string KernelWriter::declare(Dice dice, Scope &scope) {
  Type type = random_type(dice.branch(), dice.among({0, 0, 0, 1}), true);
  if (const auto model = find(dice.branch(), scope, Use::read, [](const Spot &spot) { return is_small(spot.type); });
      model && dice.one_in(2))
    type = model->type;
  const bool is_variable = !dice.one_in(3);
  const int depth = dice.below(3);
  const std::string first = value(dice.branch(), scope, type, depth);
  const std::string name = new_name("v");
  scope.spots.push_back({name, type, name, is_variable ? Use::both : Use::read, {}, true});
  return fmt::format("{} {} = {}\n", is_variable ? "var" : "let", name, first);
}

/// Names an item of `src` at an index that may come from memory, and reads some of its fields.
std::string KernelWriter::look_up(Dice dice, Scope &scope) {
  const std::string k = new_name("k");
  const Scalar narrow = dice.among({Scalar::u8, Scalar::i32, Scalar::u32});
  const std::string text = fmt::format("let {} = mod(i64({}), len(src))\n", k, leaf(dice.branch(), scope, narrow));
  const Spot item{"src[" + k + "]", interface_.source.element(), "src"};
  Scope only = scope;
  for (Spot &spot : only.spots)
    spot.use = spot.use == Use::read ? spot.use : Use::write;
  std::erase_if(only.spots, [](const Spot &spot) { return spot.use == Use::read; });
  only.spots.push_back(item);
  scope.spots.push_back(item);
  return text + move_fields(dice.branch(), only);
}

std::string KernelWriter::branch(Dice dice, Scope &scope) {
  Scope inner = scope;
  --inner.depth;
  std::string test = condition(dice.branch(), scope, 1);
  // A guard that covers many statements.
  std::optional<Spot> spot = find(dice.branch(), scope, dice.among({Use::read, Use::both}),
                                  [](const Spot &each) { return !each.guards.empty(); });
  if (spot && dice.one_in(3)) {
    test = spot->guard();
    spot->guards.clear();
    if (scope.can_continue && dice.one_in(2)) {
      scope.spots.push_back(*spot);
      return fmt::format("if !({}) {{ continue }}\n", test);
    }
    inner.spots.push_back(*spot);
    return braced("if " + test, block(dice.branch(), inner));
  }
  std::string text = braced("if " + test, block(dice.branch(), inner, 2));
  if (dice.keeps() && dice.one_in(2))
    text.replace(text.size() - 1, 1, braced(" else", block(dice.branch(), inner, 2)));
  return text;
}

std::string KernelWriter::statement(Dice dice, Scope &scope) {
  if (!dice.keeps())
    return {};
  if (!scope.is_parallel && scope.depth > 0 && scope.repeats < 20 && !dice.one_in(4))
    return outer_loop(dice.branch(), scope);
  const bool may_loop = scope.depth > 0 && scope.repeats < 1500;
  switch (dice.below(may_loop ? 22 : scope.depth > 0 ? 16 : 13)) {
  case 0:
  case 1:
  case 2: return declare(dice.branch(), scope);
  case 3:
  case 4: return update(dice.branch(), scope);
  case 5: return copy(dice.branch(), scope);
  case 6: return move_fields(dice.branch(), scope);
  case 7:
    return scope.totals.empty() ? ""
                                : contribute(dice.branch(), scope, scope.totals[dice.below(std::ssize(scope.totals))]);
  case 8: {
    const std::string test = condition(dice.branch(), scope, 1);
    if (interface_.is_risky && dice.one_in(3))
      return fmt::format("assert {} || {} != 5\n", test, scope.indices.back());
    return !scope.can_continue
               ? ""
               : fmt::format("if {} {{ {} }}\n", test, dice.one_in(2) && scope.can_break ? "break" : "continue");
  }
  case 9: return look_up(dice.branch(), scope);
  case 13:
  case 14:
  case 15: return branch(dice.branch(), scope);
  case 16:
  case 17: return serial_loop(dice.branch(), scope);
  case 18:
  case 19: return fold_row(dice.branch(), scope);
  case 20:
  case 21:
    return parallel_loop(dice.branch(), scope, find_row(dice.branch(), scope, dice.among({Use::read, Use::both})));
  default: return store(dice.branch(), scope);
  }
}

std::string KernelWriter::statements(Dice dice, Scope &scope, int most) {
  std::string text;
  for (int count = dice.between(1, interface_.is_long ? most : (most + 1) / 2); count > 0; --count)
    text += statement(dice.branch(), scope);
  return text;
}

/// Stores something of each variable from the spot `first` on, so that the code that made it is not dropped.
std::string KernelWriter::use_variables(Dice dice, const Scope &scope, std::size_t first) {
  std::string text;
  for (const Spot &variable : std::span(scope.spots).subspan(first)) {
    Dice own = dice.branch();
    if (!variable.is_variable || !own.keeps())
      continue;
    if (const auto part = find(own.branch(), {.spots = {variable}, .indices = scope.indices}, Use::read, &is_scalar))
      text += guarded(*part, store(own.branch(), scope, part->text));
  }
  return text;
}

std::string KernelWriter::block(Dice dice, Scope scope, int most) {
  const std::size_t outer = scope.spots.size();
  const std::string text = statements(dice.branch(), scope, most);
  return text + use_variables(dice.branch(), scope, outer);
}

std::string KernelWriter::body(Dice dice) {
  Scope scope{.spots = {{"settings", interface_.settings, "settings"},
                        {"lhs", interface_.left, "lhs"},
                        {"out", interface_.product, "out", Use::both},
                        {"src", interface_.source, "src"},
                        {"dst", interface_.target, "dst", Use::both}},
              .totals = interface_.bins,
              .depth = dice.between(2, interface_.is_long ? 4 : 3)};
  for (Total &total : scope.totals)
    total.array = "bins";
  std::string text = statements(dice.branch(), scope, dice.among({1, 1, 1, 2, 2, 3}));
  if (dice.keeps() && !mentions(text, "parallel") && !mentions(text, "grid"))
    text += outer_loop(dice.branch(), scope);
  std::string returned = "few";
  for (const Spot &spot : scope.spots)
    if (spot.is_variable)
      returned += ", " + spot.text;
  return returned == "few" ? text : text + "return (" + returned + ")\n";
}

KernelText write_kernel(Dice dice, const Interface &interface) {
  KernelText kernel{{}, KernelWriter(interface).body(dice)};
  for (const auto &[name, definition] : functions)
    if (mentions(kernel.body, name))
      kernel.functions += fmt::format("fn {}{}\n", name, definition);
  return kernel;
}

} // namespace ravel::differential
