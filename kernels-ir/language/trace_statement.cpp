#include "kernels-ir/language/tracer.h"

#include "kernels-ir/language/lexer.h"
#include "lib/type_node.h"

#include <ravel/grid.h>

#include <fmt/format.h>

#include <algorithm>

namespace ravel::language {
namespace {

using Kind = Statement::Kind;

/// The members of `value` for a pattern or target in parentheses.
Meaning member(const Expression &pattern, const Meaning &value, std::size_t i, Location where) {
  const Place whole = as_place(value, where);
  if (whole.type().kind() == ravel::Kind::record || part_count(whole.type()) != std::ssize(pattern.parts))
    fail_at(
        where, Fault::type,
        fmt::format("{} cannot be taken apart into {}", whole.type().text(), counted(pattern.parts.size(), "name")));
  return Held{whole[Key(i, where)].handle(), true, std::get<Held>(value).frozen_by};
}

/// As in a script, `let` then fixes only the name of a new array.
bool declares_shared(const Statement &binding) {
  return binding.parts[1].kind == Expression::Kind::call && binding.parts[1].parts[0].is_name("shared");
}

} // namespace

Tracer::Flow Tracer::execute(std::span<const Statement> statements) {
  // What follows a certain return is not traced, which is what ends a recursion over a type or a constant.
  const bool stops =
      std::ranges::any_of(statements, [&](const Statement &each) { return execute(each) == Flow::stops; });
  return stops ? Flow::stops : Flow::goes_on;
}

Tracer::Flow Tracer::execute(const Statement &s) {
  const Location where = locate(s.at);
  switch (s.kind) {
  case Kind::let:
  case Kind::var: {
    const Expression &first = s.parts[1];
    Meaning value = snapshot(evaluate(first), first.at);
    if (s.parts.size() > 2) {
      const Var typed(type_of(s.parts[2]), Operand(as_value(value, locate(first.at)), locate(first.at)));
      if (s.kind == Kind::var && s.parts[0].kind == Expression::Kind::name) {
        bind({s.parts[0].text, s.parts[0].at}, Held{typed.handle(), true}, false);
        break;
      }
      value = held(Value(typed, where));
    }
    declare(s, s.parts[0], value);
    break;
  }
  case Kind::assign:
    if (!try_to_accumulate(s))
      assign(s);
    break;
  case Kind::expression:
    if (s.parts[0].kind == Expression::Kind::if_)
      return branch(s.parts[0]);
    if (s.parts[0].kind == Expression::Kind::block)
      return execute_block(s.parts[0].blocks[0]);
    if (s.parts[0].kind != Expression::Kind::call)
      fail_at(where, Fault::scope, "this value is not used", "return it, or assign it");
    evaluate(s.parts[0]);
    break;
  case Kind::assertion: assert_(operand(s.parts[0]), s.text); break;
  case Kind::for_: return for_loop(s);
  case Kind::parallel: parallel_loop(s); break;
  case Kind::grid: explicit_grid(s); break;
  case Kind::while_:
    while_([&] { return detail::condition(operand(s.parts[0])); }, [&] { loop_body(s); }, where);
    break;
  case Kind::break_:
  case Kind::continue_:
    if (frame_.in_unrolled_loop)
      fail_at(where, Fault::unsupported, "a loop over fields is unrolled, so it has no break or continue",
              "put the rest of its body in an if");
    s.kind == Kind::break_ ? break_(where) : continue_(where);
    return Flow::stops;
  case Kind::return_:
    frame_.returns->leave(s.parts.empty() ? std::nullopt : std::optional(value_of(s.parts[0])), where);
    return Flow::stops;
  default: fail_at(where, Fault::scope, "this can only stand directly in a script");
  }
  return Flow::goes_on;
}

Tracer::Flow Tracer::branch(const Expression &conditional) {
  // A side that is not traced, because the condition is constant, does not count.
  Flow flow = Flow::stops;
  const auto side = [&](std::size_t which) {
    return [&, which] {
      if (which == conditional.blocks.size() || execute_block(conditional.blocks[which]) == Flow::goes_on)
        flow = Flow::goes_on;
    };
  };
  if_(operand(conditional.parts[0]), side(0), side(1));
  return flow;
}

void Tracer::declare(const Statement &binding, const Expression &pattern, const Meaning &meaning) {
  const Location where = locate(pattern.at);
  for (std::size_t i = 0; i < pattern.parts.size(); ++i)
    declare(binding, pattern.parts[i], member(pattern, meaning, i, where));
  if (pattern.kind != Expression::Kind::name)
    return;
  if (std::holds_alternative<std::monostate>(meaning))
    as_value(meaning, locate(binding.parts[1].at));
  if (binding.kind == Kind::var)
    bind({pattern.text, pattern.at}, Held{Var(as_value(meaning, where), where).handle(), true}, false);
  else
    bind({pattern.text, pattern.at}, meaning, !declares_shared(binding));
}

Place Tracer::writable(const Meaning &target, Position at) const {
  const Place place = as_place(target, locate(at));
  if (const Name *name = std::get<Held>(target).frozen_by)
    fail_at(locate(at), Fault::read_only, fmt::format("'{}' from line {} is read-only", name->text, name->at.line),
            "name the place itself, as in a[i].x = ..., or declare a variable with var");
  return place;
}

void Tracer::pair_up(const Expression &target, const Meaning &value, std::vector<std::pair<Handle, Meaning>> &stores) {
  if (target.kind != Expression::Kind::tuple) {
    stores.emplace_back(writable(evaluate(target), target.at).handle(), value);
    return;
  }
  const Location where = locate(target.at);
  if (as_place(value, where).type().node().has_sequence)
    fail_at(where, Fault::unsupported, "a kernel has no room to hold lists while it assigns to several places",
            "assign one at a time; to exchange two lists, exchange their items in a loop");
  for (std::size_t i = 0; i < target.parts.size(); ++i)
    pair_up(target.parts[i], member(target, value, i, where), stores);
}

/// The right side, then the places on the left, and only then the stores: the same order as in a script.
void Tracer::assign(const Statement &assignment) {
  const Location where = locate(assignment.at);
  const Meaning right = evaluate(assignment.parts[1]);
  const bool is_plain_copy = assignment.text.empty() && assignment.parts[0].kind != Expression::Kind::tuple;
  std::vector<std::pair<Handle, Meaning>> stores;
  pair_up(assignment.parts[0], is_plain_copy ? right : snapshot(right, assignment.parts[1].at), stores);
  for (const auto &[target, value] : stores)
    if (assignment.text.empty())
      Place(target, where) = as_place(value, where);
    else
      compound_assign(assignment.text, Place(target, where), Operand(as_value(value, where), where));
}

/// A function has no identity to start an iteration's own copy from, so `best = merge(best, x)` contributes x.
bool Tracer::try_to_accumulate(const Statement &assignment) {
  const Expression &target = assignment.parts[0];
  const auto reduced = std::ranges::find(
      frame_.reduced, target.kind == Expression::Kind::name ? find_binding(target.text) : nullptr, &Reduced::variable);
  if (reduced == frame_.reduced.end())
    return false;
  const Expression &value = assignment.parts[1];
  const std::string &function = reduced->combiner->text;
  if (!assignment.text.empty() || value.kind != Expression::Kind::call || value.parts.size() != 3 ||
      !value.parts[0].is_name(function) || !value.parts[1].is_name(target.text))
    fail_at(locate(assignment.at), Fault::race,
            fmt::format("'{}' is reduced with {}, so it can only be combined with a value", target.text, function),
            fmt::format("write {0} = {1}({0}, ...)", target.text, function));
  // First, since a branch in the value replaces the frame that `reduced` points into.
  const Place variable = as_place(reduced->variable->meaning, locate(target.at));
  accumulate(variable, operand(value.parts[2]));
  return true;
}

Range Tracer::range_of(const Expression &expression) {
  if (expression.kind != Expression::Kind::range)
    fail_at(locate(expression.at), Fault::type, "a parallel loop runs over a range", "write 0..len(a), and index a");
  const Operand begin = operand(expression.parts[0]);
  const Operand end = operand(expression.parts[1]);
  const bool starts_at_zero = begin.value.type() == Scalar::i64 && begin.value.known() == 0;
  return starts_at_zero ? Range(end.value, end.where) : range(begin, end);
}

void Tracer::loop_body(const Statement &loop) {
  scoped([&] {
    frame_.in_unrolled_loop = false;
    return execute(loop.body);
  });
}

Tracer::Flow Tracer::for_loop(const Statement &loop) {
  const Expression &items = loop.parts[0];
  const auto step = [&](const Value &item) {
    scoped([&] {
      bind(loop.names[0], held(item), true);
      loop_body(loop);
    });
  };
  if (items.kind == Expression::Kind::range) {
    for_(range_of(items), step);
    return Flow::goes_on;
  }
  const Meaning over = evaluate(items);
  const Texts *names = std::get_if<Texts>(&over);
  if (!names) {
    const Location where = locate(items.at);
    for_each(as_place(over, where), [&](const Place &item) { step(Value(item, where)); }, where);
    return Flow::goes_on;
  }
  const auto stops_at = [&](const Text &name) {
    return scoped([&] {
      bind(loop.names[0], name, true);
      frame_.in_unrolled_loop = true;
      return execute(loop.body) == Flow::stops;
    });
  };
  return std::ranges::any_of(*names, stops_at) ? Flow::stops : Flow::goes_on;
}

void Tracer::parallel_loop(const Statement &loop) {
  std::vector<Range> ranges;
  ranges.reserve(loop.axes);
  for (std::size_t axis = 0; axis < loop.axes; ++axis)
    ranges.push_back(range_of(loop.parts[axis]));
  std::vector<Reducing> clauses;
  std::vector<Reduced> reduced;
  for (std::size_t i = loop.axes; i < loop.parts.size(); ++i) {
    const Name &name = loop.names[i];
    const Expression &how = loop.parts[i];
    const Place variable = writable(lookup({Expression::Kind::name, name.at, name.text}), name.at);
    clauses.push_back({variable, combiner_of(evaluate(how), locate(how.at))});
    if (clauses.back().combiner.known())
      continue;
    if (how.kind != Expression::Kind::name || !is_name_byte(how.text.front()))
      fail_at(locate(how.at), Fault::type, "a reduce clause takes +, *, &, |, ^, min, max or the name of a function",
              "give a lambda a name with let");
    reduced.push_back({find_binding(name.text), &how});
  }
  const auto body = [&](Values indices) {
    scoped([&] {
      frame_.reduced = reduced;
      for (std::size_t axis = 0; axis < loop.axes; ++axis)
        bind(loop.names[axis], held(indices[axis]), true);
      loop_body(loop);
    });
  };
  parallel(Axes(std::move(ranges)), clauses, body, locate(loop.at));
}

void Tracer::explicit_grid(const Statement &s) {
  const Location where = locate(s.at);
  const auto dim = [&](const Expression &given) {
    std::vector<Operand> extents;
    for (const Expression &part : given.kind == Expression::Kind::tuple ? given.parts : std::span(&given, 1))
      extents.push_back(operand(part));
    return Dim(std::move(extents));
  };
  const auto thread = [&](ir::Returns &returns) {
    frame_.returns = &returns;
    frame_.in_unrolled_loop = false;
    execute(s.body);
  };
  const auto body = [&] {
    if (scoped([&] { return ir::Returns::run(where, thread); }))
      fail_at(where, Fault::type, "a return in a grid ends one thread, so it gives no value", "store it in an array");
  };
  const Dim count = dim(s.parts[0]);
  if (s.parts.size() == 1)
    return grid_over(count.extents.front(), body);
  s.text == "over" ? grid_over(count, dim(s.parts[1]), body, where) : grid(count, dim(s.parts[1]), body, where);
}

} // namespace ravel::language
