// Parallel loops and reductions: the functions of <ravel/parallel.h>.

#include "kernels-ir/builder/assign.h"
#include "kernels-ir/builder/control.h"
#include "kernels-ir/ir/fold.h"

#include <ravel/parallel.h>

#include <fmt/format.h>

#include <algorithm>

namespace ravel {
namespace ir {
namespace {

Code code_of(Combine combine) {
  constexpr Code codes[] = {Code::add, Code::mul, Code::min, Code::max, Code::bit_and, Code::bit_or, Code::bit_xor};
  return codes[static_cast<int>(combine)];
}

/// Of each leaf of a variable. The imaginary part of a complex 1 is 0.
void append_identities(Trace &t, Combine combine, const Term &variable, std::vector<Id> &identities) {
  if (variable.type.kind() == Kind::scalar)
    identities.push_back(t.out.constant(variable.type.scalar(), identity_of(code_of(combine), variable.type.scalar())));
  for (const Term &each : variable.parts)
    append_identities(t, combine, each, identities);
  if (variable.type.is_complex() && combine == Combine::times)
    identities.back() = t.out.constant(part_of(variable.type), 0);
}

Term stored_as(Trace &t, const Term &value, Type type, bool broadcast = false) {
  return convert_leaves(
      t, settle(t, value), type, [&](const Term &leaf, Scalar to) { return convert_for_store(t, leaf, to); },
      broadcast);
}

/// Whether swapping the two sides gives the same expressions, up to the order of commutative operands.
bool is_symmetric(const Function &f, const Block &combiner, std::int64_t leaves) {
  std::map<std::vector<std::int64_t>, std::int64_t> numbers;
  const auto number_results = [&](bool swapped) {
    std::map<Id, std::int64_t> own;
    std::vector<std::int64_t> key;
    for (const Id id : combiner) {
      const Op &op = f[id];
      key.clear();
      for (const Id operand : op.operands)
        key.push_back(own.contains(operand) ? own[operand] : -1 - std::int64_t{operand});
      constexpr Code commutative[] = {Code::add,     Code::mul,  Code::min,  Code::max, Code::bit_and, Code::bit_or,
                                      Code::bit_xor, Code::fmin, Code::fmax, Code::eq,  Code::ne,      Code::fma};
      if (std::ranges::count(commutative, op.code) > 0)
        std::sort(key.begin(), key.begin() + 2);
      const std::int64_t value = op.code == Code::operand && swapped ? (op.value + leaves) % (2 * leaves) : op.value;
      key.insert(key.end(), {static_cast<int>(op.code), static_cast<int>(op.type), value});
      own[id] = numbers.emplace(key, std::ssize(numbers)).first->second;
    }
    return own[combiner.back()];
  };
  const bool is_one_expression = std::ranges::all_of(combiner, [&](Id id) {
    return f[id].nature() == Nature::pure || f[id].code == Code::operand || f[id].code == Code::elementary ||
           f[id].code == Code::yield;
  });
  return is_one_expression && number_results(false) == number_results(true);
}

/// Declares that `variable` is reduced by the parallel loop that comes next.
Id declare_reduction(Trace &t, const Term &variable, const Combiner &combiner) {
  Op op{.code = Code::reduction};
  for (const Id leaf : leaves_of(variable)) {
    if (leaf == no_op || t.out[leaf].code != Code::variable)
      t.fail(Fault::type, "only a variable can be reduced", "an update of an array needs no clause");
    op.operands.push_back(own_variable(t, leaf));
  }
  op.value = std::ssize(op.operands);
  if (combiner.known())
    append_identities(t, *combiner.known(), variable, op.operands);

  op.blocks = {t.body_of({Code::reduction}, [&] {
                  std::int64_t position = 0;
                  const auto operand = [&](Scalar type) {
                    return t.emit({.code = Code::operand, .type = type, .value = position++});
                  };
                  const std::array sides{build(t, variable.type, operand), build(t, variable.type, operand)};
                  const Term combined =
                      combiner.known() ? map_numbers(t, sides,
                                                     [&](Numbers x) {
                                                       return arithmetic(t, code_of(*combiner.known()), x[0], x[1]);
                                                     })
                                       : t.term(combiner.function()(t.value(sides[0]), t.value(sides[1])));
                  t.emit({.code = Code::yield, .operands = leaves_of(stored_as(t, combined, variable.type))});
                }).ops};
  op.commutative = combiner.is_declared_commutative() || is_symmetric(t.out.function(), op.blocks[0], op.value);
  return t.emit(std::move(op));
}

void contribute(Trace &t, Id reduction, const Term &value) {
  std::vector<Id> operands = leaves_of(value);
  operands.insert(operands.begin(), reduction);
  t.emit({.code = Code::contribute, .operands = std::move(operands)});
}

/// A loop's axes, each counted from 0.
struct Space {
  std::vector<Id> begins;
  std::vector<Id> extents;

  Space(Trace &t, const Axes &axes) {
    if (axes.ranges.empty())
      t.fail(Fault::argument_count, "a parallel loop needs at least one axis");
    for (const Range &range : axes.ranges) {
      begins.push_back(range.begin ? as_index(t, t.term(range.begin->value), "a bound") : t.out.integer(0));
      Id end = as_index(t, t.term(range.end.value), "a bound");
      // An end far below the begin must not wrap into a long loop. A length is spared, so its checks stay evident.
      if (range.begin && t.out[split_constant(t.out.function(), end).first].code != Code::extent)
        end = t.out.apply(Code::max, {end, begins.back()});
      extents.push_back(t.out.apply(Code::sub, {end, begins.back()}));
    }
  }

  std::vector<Value> indices(Trace &t) const {
    std::vector<Id> counters;
    counters.reserve(extents.size());
    for (std::int64_t axis = 0; axis < std::ssize(extents); ++axis)
      counters.push_back(t.emit({.code = Code::index, .value = axis}));
    std::vector<Value> values;
    values.reserve(extents.size());
    for (std::size_t axis = 0; axis < extents.size(); ++axis)
      values.push_back(t.value(scalar_term(t, t.out.apply(Code::add, {counters[axis], begins[axis]}))));
    return values;
  }

  void emit_loop(Trace &t, const std::vector<Id> &reductions, Block body) const {
    Op op{.code = Code::parallel, .operands = extents, .value = std::ssize(extents), .blocks = {std::move(body)}};
    op.operands.insert(op.operands.end(), reductions.begin(), reductions.end());
    t.emit(std::move(op));
  }
};

/// Gives the iteration its own copy of each variable that a known combiner reduces.
void begin_iteration(Trace &t) {
  for (Enclosing::Clause &clause : t.enclosing.back().clauses) {
    const Op &reduction = t.out[clause.reduction];
    std::vector<Id> own(reduction.value, no_op);
    if (!reduction.identities().empty())
      own = leaves_of(clause.own.emplace(declare(t, clause.variable.type)));
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (!t.enclosing.back().stand_ins.emplace(reduction.variables()[i], own[i]).second)
        t.fail(Fault::race, "a variable is named twice in one loop's reduce clause");
      if (clause.own)
        t.out.set(own[i], reduction.identities()[i]);
    }
  }
}

Term widen_for_sum(Trace &t, const Term &value) {
  return map_leaves(t, {&value, 1}, [&](std::span<const Term> leaf) {
    const Scalar type = leaf[0].type.scalar();
    return scalar_term(t, t.out.cast(is_float(type)      ? std::max(type, Scalar::f32)
                                     : is_unsigned(type) ? Scalar::u64
                                                         : Scalar::i64,
                                     leaf[0].op));
  });
}

/// Halves are summed in f32, where the total does not soon outgrow its last digit, and are rounded at the end.
Term round_like(Trace &t, const Term &total, const Term &element) {
  return map_leaves(t, std::array{total, element}, [&](Numbers x) {
    return is_half(x[1].type.scalar()) ? scalar_term(t, t.out.cast(x[1].type.scalar(), x[0].op)) : x[0];
  });
}

Value reduce_items(const Combiner *combiner, const Operand *initial, const Traced &items, Location where) {
  Trace &t = Trace::at(where);
  const Term &array = t.term(items);
  std::vector<Range> ranges;
  ranges.reserve(array.type.rank());
  for (int axis = 0; axis < std::max(array.type.rank(), 1); ++axis)
    ranges.emplace_back(t.value(scalar_term(t, extent(t, array, axis))), where);
  const auto item = [&](Values indices) {
    Term at = array;
    for (const Value &index : indices)
      at = element(t, at, t.term(index).op, false);
    return t.value(std::move(at));
  };
  return reduce_loop(combiner, initial, Axes(std::move(ranges)), item, where);
}

} // namespace

void end_iteration(Trace &t) {
  for (const Enclosing::Clause &clause : t.enclosing.back().clauses)
    if (clause.own)
      contribute(t, clause.reduction, settle(t, *clause.own));
}

} // namespace ir

using namespace ir;

void detail::parallel_loop(const Axes &axes, std::span<const Reducing> clauses, FunctionRef<void(Values)> body,
                           Location where) {
  Trace &t = Trace::at(where);
  const Space space(t, axes);
  Enclosing loop{Code::parallel};
  std::vector<Id> reductions;
  for (const Reducing &clause : clauses) {
    const Term &variable = t.term(clause.variable);
    loop.clauses.push_back({reductions.emplace_back(declare_reduction(t, variable, clause.combiner)), variable, {}});
  }
  Block ops = t.body_of(std::move(loop), [&] {
                 const std::vector<Value> indices = space.indices(t);
                 begin_iteration(t);
                 body(indices);
                 end_iteration(t);
               }).ops;
  space.emit_loop(t, reductions, std::move(ops));
}

Value detail::reduce_loop(const Combiner *combiner, const Operand *initial, const Axes &axes,
                          FunctionRef<Value(Values)> element, Location where) {
  Trace &t = Trace::at(where);
  const Space space(t, axes);
  // The element's type decides the variable's, so the body is traced first and finished last.
  std::optional<Term> item;
  std::optional<Term> value;
  Emitter::Draft body = t.body_of({Code::parallel}, [&] {
    item = harden(t, settle(t, t.term(element(space.indices(t)))), "reduced");
    value = combiner ? *item : widen_for_sum(t, *item);
  });
  const Term total = declare(t, value->type);
  assign(t, total,
         initial ? stored_as(t, t.term(initial->value), total.type, true)
                 : build(t, total.type, [&](Scalar type) { return t.out.constant(type, 0); }));
  const Id reduction = declare_reduction(t, total, combiner ? *combiner : Combine::plus);
  space.emit_loop(t, {reduction}, t.out.resume(std::move(body), [&] { contribute(t, reduction, *value); }).ops);
  return t.value(combiner ? settle(t, total) : round_like(t, settle(t, total), *item));
}

void accumulate(const Place &variable, const Operand &value) {
  Trace &t = Trace::at(value.where);
  const auto loop = std::ranges::find_if(t.enclosing.rbegin(), t.enclosing.rend(), [](const Enclosing &inner) {
    return inner.code == Code::parallel || inner.code == Code::reduction;
  });
  if (loop != t.enclosing.rend())
    for (const Enclosing::Clause &clause : loop->clauses)
      if (leaves_of(clause.variable) == leaves_of(t.term(variable)))
        return contribute(t, clause.reduction, stored_as(t, t.term(value.value), clause.variable.type));
  t.fail(Fault::scope, "accumulate needs a variable that the innermost parallel loop is reducing",
         "name it in that loop's clause with reducing(variable, combiner)");
}

Value reduce(const Combiner &combiner, const Operand &initial, const Traced &items, Location where) {
  return reduce_items(&combiner, &initial, items, where);
}

Value sum(const Traced &items, Location where) { return reduce_items(nullptr, nullptr, items, where); }

} // namespace ravel
