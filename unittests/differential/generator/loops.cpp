#include "unittests/differential/generator/kernel_writer.h"

namespace ravel::differential {
namespace {

using namespace detail;
using Use = Spot::Use;

std::int64_t usual_count(const Spot &array) { return array.is_argument() ? 150 : 12; }

} // namespace

std::string KernelWriter::serial_loop(Dice dice, const Scope &scope) {
  const std::string k = new_name("k");
  if (std::optional<Spot> row = find_row(dice.branch(), scope, dice.among({Use::read, Use::both}));
      row && dice.one_in(2)) {
    Scope inner = scope.serial_body(usual_count(*row));
    const Spot outside = *row;
    row->guards.clear();
    if (row->use != Use::write && dice.one_in(4)) {
      inner.spots.push_back({k, row->type.element(), row->origin});
      return guarded(outside, braced(fmt::format("for {} in {}", k, row->text), block(dice.branch(), inner)));
    }
    add_own_items(inner, *row, {k});
    const std::string head = fmt::format("for {} in {}..{}", k, dice.word({"0", "0", "1", "few"}), row->extent(0));
    return guarded(outside, braced(head, block(dice.branch(), inner)));
  }
  Scope inner = scope.serial_body(4);
  inner.indices.push_back(k);
  const std::string end =
      dice.one_in(2) ? dice.word({"0", "1", "2", "3", "4", "9", "few"}) : "(" + index(dice.branch(), scope) + ") % 6";
  const std::string body = block(dice.branch(), inner);
  if (!dice.one_in(3))
    return braced(fmt::format("for {} in {}..{}", k, dice.word({"0", "0", "1", "-2", "few"}), end), body);
  return fmt::format("var {}s = 0\n", k) +
         braced(fmt::format("while {0}s < min({1}, 9)", k, end), fmt::format("let {0} = {0}s\n{0}s += 1\n", k) + body);
}

/// A counted loop along a row. Some of these are reductions in disguise, and some only look like one.
std::string KernelWriter::fold_row(Dice dice, Scope &scope) {
  std::optional<Spot> row = find_row(dice.branch(), scope, Use::read);
  if (!row)
    return declare(dice.branch(), scope);
  const Spot outside = *row;
  row->guards.clear();
  row->use = Use::read;
  const std::string k = new_name("k");
  Scope inner{.spots = {}, .indices = scope.indices, .repeats = scope.repeats * usual_count(*row)};
  add_own_items(inner, *row, {k});
  std::string text, body;
  for (int variables = dice.between(1, 2); variables > 0; --variables) {
    Dice own = dice.branch();
    if (!own.keeps())
      continue;
    const Scalar type = random_number(own);
    const std::string name = new_name("v");
    text += fmt::format("var {} = {}\n", name, leaf(own.branch(), scope, type));
    const auto change = [&] {
      return is_float(type) ? own.word({"min({0}, {1})", "max({1}, {0})", "fmin({0}, {1})", "{0} + {1}", "{0} + {1}"})
                            : own.word({"min({0}, {1})", "max({1}, {0})", "{0} + {1}", "{0} + 1", "{1} ^ {0}",
                                        "{0} | {1}", "{0} & {1}"});
    };
    const std::string usual = change();
    if (own.one_in(8))
      inner.spots.push_back({name, type, name});
    for (int count = own.between(1, 2); count > 0; --count) {
      const std::string form = own.one_in(6)   ? own.word({"{0} + {0}", "{1} - {0}", "{0} - {1}", "{1}"})
                               : own.one_in(6) ? change()
                                               : usual;
      const int depth = own.below(2);
      const std::string line =
          name + " = " + fmt::format(fmt::runtime(form), name, scalar(own.branch(), inner, type, depth)) + "\n";
      const std::string test = condition(own.branch(), inner, 0);
      if (const bool is_conditional = own.one_in(2); own.keeps())
        body += is_conditional ? braced("if " + test, line) : line;
    }
    scope.spots.push_back({name, type, name, Use::both, {}, true});
  }
  const std::string begin = dice.word({"0", "0", "0", "1", "few"});
  return text + guarded(outside,
                        braced(fmt::format("for {} in {}..{}{}", k, begin, row->extent(0), dice.word({"", "", " - 1"})),
                               body));
}

/// Over the items of an array, or else over a range. It may reduce new variables and those of the loop around it.
std::string KernelWriter::parallel_loop(Dice dice, Scope &scope, const std::optional<Spot> &array) {
  const bool owns = array && array->use != Use::read;
  Scope inner = scope.iteration(owns ? array->origin : "", array ? usual_count(*array) : 20);
  std::vector<std::string> indices, ranges;
  for (int axis = 0, rank = array ? array->type.rank() : dice.among({1, 1, 2}); axis < rank; ++axis) {
    const std::string begin = dice.word({"0", "0", "0", "0", "1", "few"});
    const std::string end = array       ? array->extent(axis)
                            : rank == 2 ? dice.word({"few", "3", "9"})
                                        : dice.word({"few", "3", "8", "19", "few * 7"});
    ranges.push_back(fmt::format("{} in {}..{}", indices.emplace_back(new_name("n")), begin, end));
  }
  if (array)
    add_own_items(inner, {array->text, array->type, array->origin, owns && dice.one_in(5) ? Use::write : array->use},
                  indices);
  else
    inner.indices.insert(inner.indices.end(), indices.begin(), indices.end());

  std::string before;
  std::vector<Total> reduced;
  for (const Total &total : scope.totals)
    if (total.array.empty() && total.type.kind() == Kind::scalar && dice.one_in(2))
      reduced.push_back(total);
  for (int count = dice.among({0, 0, 1}) + (owns ? 0 : 1); count > 0; --count) {
    Dice own = dice.branch();
    if (!own.keeps())
      continue;
    const Total &total = reduced.emplace_back(random_total(own.branch(), new_name("t"), true));
    before +=
        fmt::format("var {} = {}\n", total.name,
                    total.combiner == "+" ? cast(total.type.scalar(), "3") : value(own.branch(), scope, total.type, 0));
    scope.spots.push_back({total.name, total.type, total.name, Use::both, {}, true});
  }
  inner.totals.insert(inner.totals.end(), reduced.begin(), reduced.end());
  std::string body;
  const std::size_t outer = inner.spots.size();
  if (owns && dice.one_in(5)) {
    body = move_fields(dice.branch(), inner);
  } else if (!scope.is_parallel && !interface_.source.element().is_plain() && dice.one_in(3)) {
    body = fold_row(dice.branch(), inner);
    body += use_variables(dice.branch(), inner, outer);
  } else if (owns || dice.one_in(2)) {
    body = block(dice.branch(), inner, scope.is_parallel ? 2 : 4);
  }
  std::vector<std::string> clauses;
  for (const Total &total : reduced) {
    clauses.push_back(total.name + ": " + total.combiner);
    body += contribute(dice.branch(), inner, total);
  }
  const std::string clause = clauses.empty() ? "" : fmt::format(" reduce({})", fmt::join(clauses, ", "));
  const std::string loop = ranges.size() == 2 && clauses.empty() && dice.one_in(3)
                               ? braced("parallel " + ranges[0], braced("parallel " + ranges[1], body))
                               : braced(fmt::format("parallel {}{}", fmt::join(ranges, ", "), clause), body);
  return before + (array ? guarded(*array, loop) : loop);
}

/// A loop over two axes around a short one that walks a row and a column, whose rows the compiler may run in step.
std::string KernelWriter::matrix_product(Dice dice, const Scope &scope) {
  const std::string i = new_name("n");
  const std::string j = new_name("j");
  const std::string k = new_name("k");
  Scope cell{
      .indices = {"few", i, j}, .depth = 0, .repeats = scope.repeats * 300, .is_parallel = true, .can_continue = true};
  Scope term = cell.serial_body(12);
  term.indices.push_back(k);
  const Spot left{fmt::format("lhs[{}, {}]", i, k), interface_.left.element(), "lhs"};
  const Spot right{fmt::format("rhs[{}, {}]", k, j), interface_.right.element(), "rhs"};
  const bool is_parallel = dice.one_in(3);
  const Scalar type = is_parallel && !interface_.has_whole_floats ? random_integer(dice)
                      : is_parallel                               ? dice.among({Scalar::f32, Scalar::f64})
                                                                  : random_number(dice);
  const auto factor = [&](const Spot &item) {
    const auto number = find(dice.branch(), {.spots = {item}, .indices = term.indices}, Use::read,
                             [](const Spot &spot) { return spot.type.kind() == Kind::scalar && spot.guards.empty(); });
    const bool is_exact = number && (!is_parallel || !is_float(type) || is_float(number->type.scalar()));
    return cast(type, !number ? k : is_exact ? number->text : "i8(" + number->text + ")");
  };
  term.spots = {left, right};
  const std::string name = new_name("v");
  std::string step = name + " += " + factor(left);
  step += " * " + factor(right) + "\n";
  if (!is_parallel)
    term.spots.push_back({name, type, name, Use::both, {}, true});
  if (const std::string more = block(dice.branch(), term, 2); !is_parallel && dice.one_in(2))
    step += more;

  const std::string range =
      fmt::format("{} in {}..{}", k, dice.word({"0", "0", "0", "1", j.c_str(), i.c_str()}), "shape(lhs, 1)");
  std::string body = fmt::format("var {} = {}\n", name, cast(type, dice.word({"0", i.c_str(), j.c_str()})));
  body += braced(is_parallel ? fmt::format("parallel {} reduce({}: +)", range, name) : "for " + range, step);
  cell.spots = {
      {name, type, name},
      {fmt::format("out[{}, {}]", i, j), interface_.product.element(), "out", dice.one_in(4) ? Use::both : Use::write}};
  cell.totals.assign(scope.totals.begin(), scope.totals.begin() + (dice.one_in(4) ? 1 : 0));
  body += store(dice.branch(), cell, name);
  if (dice.one_in(3))
    body += block(dice.branch(), cell, 2);
  const std::string rows = fmt::format("{} in {}..shape(out, 0)", i, dice.word({"0", "0", "few"}));
  const std::string columns = fmt::format("{} in {}..shape(out, 1)", j, dice.word({"0", "0", "1"}));
  return dice.one_in(4) ? braced("parallel " + rows, braced("parallel " + columns, body))
                        : braced("parallel " + rows + ", " + columns, body);
}

std::string KernelWriter::outer_loop(Dice dice, Scope &scope) {
  switch (dice.below(16)) {
  case 0:
  case 1: return matrix_product(dice.branch(), scope);
  case 2:
  case 3:
  case 4: return grid(dice.branch(), scope);
  case 5:
  case 6: return parallel_loop(dice.branch(), scope, Spot{"out", interface_.product, "out", Use::both});
  case 7: return parallel_loop(dice.branch(), scope, Spot{"src", interface_.source, "src"});
  default: return parallel_loop(dice.branch(), scope, Spot{"dst", interface_.target, "dst", Use::both});
  }
}

} // namespace ravel::differential
