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
      t.fail(Fault::scope, "a break cannot leave a parallel loop, whose iterations have no order",
             "continue instead, or use a serial loop");
    end_iteration(t);
  }
  t.emit({code});
}

/// Brings values out of the two sides of an `if_`: `keep` before it is emitted, and `fetch` after.
class Merger {
public:
  Merger(Trace &t, Id condition, Emitter::Draft &then, Emitter::Draft &otherwise)
      : t_(t), condition_(condition), sides_{&then, &otherwise} {}

  /// A value lives on in a variable, once the other side has shown what type that needs.
  Term keep(const Term &a, const Term &b) {
    if (is_selected(a, b)) {
      keep_inputs(0, a.op);
      keep_inputs(1, b.op);
      return a;
    }
    const Scalar type = common_type(t_, a, b);
    const Id variable = t_.emit({Code::variable, type});
    append(0, [&] { t_.out.set(variable, convert(t_, a, type)); });
    append(1, [&] { t_.out.set(variable, convert(t_, b, type)); });
    return {Term::Form::variable, type, variable};
  }

  Term fetch(const Term &kept, Term a, Term b) {
    if (!is_selected(a, b))
      return kept;
    a.op = rebuilt(a.op);
    b.op = rebuilt(b.op);
    return select(t_, condition_, a, b);
  }

private:
  /// Literals have no type to keep them in yet, so they are computed again after the branch.
  bool is_selected(const Term &a, const Term &b) const {
    return (a.weak && b.weak) || (t_.out.is_visible(a.op) && t_.out.is_visible(b.op));
  }

  void append(int side, Statements statements) { *sides_[side] = t_.out.resume(std::move(*sides_[side]), statements); }

  /// Keeps what an expression of literals takes from its side: the conditions of its choices.
  void keep_inputs(int side, Id id) {
    if (t_.out.is_visible(id) || !variables_.emplace(id, no_op).second)
      return;
    const Op &op = t_.out[id];
    if (op.type != Scalar::boolean && (op.nature() == Nature::pure || op.code == Code::elementary)) {
      for (const Id operand : op.operands)
        keep_inputs(side, operand);
      return;
    }
    const Id variable = variables_[id] = t_.emit({Code::variable, op.type});
    t_.out.set(variable, t_.out.constant(op.type, 0));
    append(side, [&] { t_.out.set(variable, id); });
  }

  Id rebuilt(Id id) {
    if (t_.out.is_visible(id))
      return id;
    if (const auto found = rebuilt_.find(id); found != rebuilt_.end())
      return found->second;
    if (const Id variable = variables_.at(id); variable != no_op)
      return rebuilt_[id] = t_.out.get(variable);
    Op op = t_.out[id];
    for (Id &operand : op.operands)
      operand = rebuilt(operand);
    return rebuilt_[id] = t_.emit(std::move(op));
  }

  Trace &t_;
  Id condition_;
  std::array<Emitter::Draft *, 2> sides_;
  std::map<Id, Id> variables_; ///< `no_op` for what is computed again
  std::map<Id, Id> rebuilt_;
};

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
  Merger merger(t, test, first, second);
  const Term kept = map_alternatives(t, sides, [&](std::span<const Term> x) { return merger.keep(x[0], x[1]); });
  emit_if(t, test, std::move(first.ops), std::move(second.ops));
  sides.push_back(kept);
  return t.value(map_alternatives(t, sides, [&](std::span<const Term> x) { return merger.fetch(x[2], x[0], x[1]); }));
}

Value detail::condition(const Operand &value) {
  Trace &t = Trace::at(value.where);
  return t.value(scalar_term(t, as_condition(t, t.term(value.value))));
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
