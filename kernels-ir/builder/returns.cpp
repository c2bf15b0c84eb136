#include "kernels-ir/builder/returns.h"

#include "kernels-ir/builder/places.h"

#include <ravel/math.h>

#include <algorithm>

namespace ravel::ir {
namespace {

/// Reads what `keep` put in variables. A literal stays one.
Term fetch(Trace &t, Term kept) {
  for (Term &part : kept.parts)
    part = fetch(t, std::move(part));
  if (kept.form == Term::Form::variable) {
    kept.form = Term::Form::scalar;
    kept.op = t.out.get(kept.op);
  }
  return kept;
}

} // namespace

std::optional<Value> Returns::run(Location where, FunctionRef<void(Returns &)> body) {
  Trace &t = Trace::at(where);
  Returns returns(t);
  Emitter::Draft draft = t.function_body([&] {
    body(returns);
    if (returns.breaks_ && !t.out.has_exited())
      t.emit({Code::break_});
  });
  if (!returns.breaks_) {
    t.out.splice(draft);
    return returns.gives_value() ? std::optional(t.value(std::move(returns.values_.front()))) : std::nullopt;
  }
  t.emit({.code = Code::scope, .blocks = {std::move(draft.ops)}});
  std::optional<Value> result;
  for (std::int64_t number = 0; number < std::ssize(returns.values_); ++number) {
    const Value value = t.value(fetch(t, returns.values_[number]));
    const Id is_taken = t.out.apply(Code::eq, {t.out.get(returns.taken_), t.out.constant(Scalar::i32, number)});
    result.emplace(result ? ravel::select({t.value(scalar_term(t, is_taken)), where}, {value, where}, {*result, where})
                          : value);
  }
  return result;
}

void Returns::leave(const std::optional<Value> &value, Location where) {
  Trace::at(where);
  const auto inner_loops = std::span(t_.enclosing).subspan(outer_loops_ + 1);
  if (std::ranges::count(inner_loops, Code::parallel, &Enclosing::code) > 0)
    t_.fail(Fault::scope, "return cannot leave a parallel loop, whose iterations have no order",
            "use continue, or a reduce clause");
  if (count_++ > 0 && value.has_value() != gives_value())
    t_.fail(Fault::type, "one return gives a value and another does not");
  breaks_ |= t_.out.depth() > outer_depth_ + 1;
  if (value && breaks_) {
    if (taken_ == no_op)
      taken_ = t_.out.emit_at(outer_depth_, {Code::variable, Scalar::i32});
    t_.out.set(taken_, t_.out.constant(Scalar::i32, std::ssize(values_)));
  }
  if (value)
    values_.push_back(breaks_ ? keep(settle(t_, t_.term(*value))) : t_.term(*value));
  if (breaks_)
    t_.emit({.code = Code::break_, .value = std::ssize(inner_loops)});
}

/// Each return has variables of its own, since their common type is not known until the last one.
Term Returns::keep(const Term &value) {
  Term kept = value;
  if (value.form == Term::Form::aggregate) {
    kept.op = no_op;
    std::ranges::transform(value.parts, kept.parts.begin(), [&](const Term &part) { return keep(part); });
    return kept;
  }
  kept = settle_scalar(t_, value, "returned from a branch or a loop");
  if (t_.out.depth_of(t_.use(kept.op)) > outer_depth_) {
    const Id variable = t_.out.emit_at(outer_depth_, {Code::variable, t_.out[kept.op].type});
    t_.out.set(variable, std::exchange(kept.op, variable));
    kept.form = Term::Form::variable;
  }
  return kept;
}

} // namespace ravel::ir
