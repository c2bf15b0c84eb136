// Branches and serial loops: the functions of <ravel/control.h>.

#include "kernels-ir/builder/control.h"

#include "kernels-ir/builder/assign.h"
#include "lib/diagnostics.h"

#include <fmt/format.h>

namespace ravel {
namespace ir {
namespace {

void emit_if(Trace &t, Id condition, Block then, Block otherwise) {
  t.emit({.code = Code::if_, .operands = {condition}, .blocks = {std::move(then), std::move(otherwise)}});
}

void emit_exit(Code code, Location where) {
  Trace &t = Trace::at(where);
  if (t.enclosing.empty() || t.enclosing.back().code == Code::reduction)
    t.fail(Fault::scope, fmt::format("{} is outside any loop", info(code).name));
  if (t.enclosing.back().code == Code::parallel) {
    if (code == Code::break_)
      t.fail(Fault::scope, "break_ cannot leave a parallel loop, whose iterations have no order",
             "use continue_, or for_");
    end_iteration(t);
  }
  t.emit({code});
}

/// The value of a branch, which lives on in a variable once the other branch has shown what type that needs.
Term merge_branches(Trace &t, Id condition, Emitter::Draft &then, Emitter::Draft &otherwise,
                    std::span<const Term> sides) {
  return map_leaves(t, sides, [&](std::span<const Term> leaves) {
    if (t.out.is_visible(leaves[0].op) && t.out.is_visible(leaves[1].op))
      return select(t, condition, leaves[0], leaves[1]);
    const Id variable = t.emit({Code::variable, common_type(t, leaves[0], leaves[1])});
    const auto finish = [&](Emitter::Draft &side, const Term &leaf) {
      side = t.out.resume(std::move(side), [&] { t.out.set(variable, convert(t, leaf, t.out[variable].type)); });
    };
    finish(then, leaves[0]);
    finish(otherwise, leaves[1]);
    return Term{.form = Term::Form::variable,
                .type = t.out[variable].type,
                .op = variable,
                .weak = leaves[0].weak && leaves[1].weak};
  });
}

} // namespace

void branch(Trace &t, Id condition, Statements then, Statements otherwise) {
  if (const auto known = t.out.function().constant(condition))
    return *known != 0 ? then() : otherwise();
  Block first = t.block(Code::if_, then).ops;
  emit_if(t, condition, std::move(first), t.block(Code::if_, otherwise).ops);
}

void count_loop(Trace &t, Id begin, Id end, FunctionRef<void(Id)> body) {
  Block ops = t.body_of({Code::for_}, [&] { body(t.emit({Code::index})); }).ops;
  t.emit({.code = Code::for_, .operands = {begin, end}, .blocks = {std::move(ops)}});
}

} // namespace ir

using namespace ir;

void detail::expect_parameters(std::size_t taken, std::size_t given, Location where) {
  if (taken != given)
    fail_at(where, Fault::argument_count,
            fmt::format("the body takes {}, but is given {}", counted(taken, "value"), given),
            "a kernel's body takes one for each named parameter, and a loop's body one for each axis");
}

void detail::branch(const Operand &condition, Statements then, Statements otherwise) {
  Trace &t = Trace::at(condition.where);
  ir::branch(t, as_condition(t, t.term(condition.value)), then, otherwise);
}

Value detail::choose(const Operand &condition, Expression then, Expression otherwise) {
  Trace &t = Trace::at(condition.where);
  const Id test = as_condition(t, t.term(condition.value));
  if (const auto known = t.out.function().constant(test))
    return *known != 0 ? then() : otherwise();
  std::vector<Term> sides;
  Emitter::Draft first = t.block(Code::if_, [&] { sides.push_back(settle(t, t.term(then()))); });
  Emitter::Draft second = t.block(Code::if_, [&] { sides.push_back(settle(t, t.term(otherwise()))); });
  const Term merged = merge_branches(t, test, first, second, sides);
  emit_if(t, test, std::move(first.ops), std::move(second.ops));
  return t.value(settle(t, merged));
}

void detail::while_loop(Expression condition, Statements body, Location where) {
  Trace &t = Trace::at(where);
  Block ops = t.body_of({Code::loop}, [&] {
                 ir::branch(t, as_condition(t, t.term(condition())), [] {}, [&] { t.emit({Code::break_}); });
                 body();
               }).ops;
  t.emit({.code = Code::loop, .blocks = {std::move(ops)}});
}

void detail::for_loop(const Range &range, FunctionRef<void(const Value &)> body) {
  Trace &t = Trace::at(range.end.where);
  const Id begin = range.begin ? as_index(t, t.term(range.begin->value), "a bound") : t.out.integer(0);
  count_loop(t, begin, as_index(t, t.term(range.end.value), "a bound"),
             [&](Id index) { body(t.value(scalar_term(t, index))); });
}

void break_(Location where) { emit_exit(Code::break_, where); }
void continue_(Location where) { emit_exit(Code::continue_, where); }

void assert_(const Operand &condition, std::string message) {
  Trace &t = Trace::at(condition.where);
  std::vector<std::string> &messages = t.out.function().messages;
  t.emit(
      {.code = Code::assertion, .operands = {as_condition(t, t.term(condition.value))}, .value = std::ssize(messages)});
  messages.push_back(std::move(message));
}

} // namespace ravel
