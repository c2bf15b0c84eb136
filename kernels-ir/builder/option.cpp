// The rules for options, and the functions of <ravel/option.h>.

#include "kernels-ir/builder/option.h"

#include "lib/hidden_nulls.h"

#include <ravel/option.h>

#include <fmt/format.h>

#include <algorithm>

namespace ravel {
namespace ir {
namespace {

Term make_option(Trace &t, bool present, const Term &value) {
  const Term flag = scalar_term(t, t.out.constant(Scalar::boolean, present ? 1 : 0));
  return {Term::Form::aggregate, Type::option(value.type), no_op, {flag, value}};
}

int option_depth(Type type) { return is_option(type) ? 1 + option_depth(payload_of(type)) : 0; }

/// Literals stay literals, so that a null has no say in the type that a choice gets.
Term zeroed(Trace &t, Term value) {
  if (value.form == Term::Form::scalar)
    value.op = t.out.constant(t.out[value.op].type, 0);
  for (Term &each : value.parts)
    each = zeroed(t, each);
  return value;
}

/// A value that is not an option counts as one that is never null, so one kernel serves data with and without nulls.
Term settled_option(Trace &t, const Operand &operand) {
  const Term value = settle(t, t.term(operand.value));
  return is_option(value.type) ? value : make_option(t, true, value);
}

} // namespace

Type null_type() {
  static const Type type = Type::option(Type::record({}, "?"));
  return type;
}

Term presence(Trace &t, const Term &option) { return part(t, option, 0); }
Term payload(Trace &t, const Term &option) { return part(t, option, 1); }

Value stored_presence(const Operand &option) {
  Trace &t = Trace::at(option.where);
  return t.value(scalar_term(t, t.use(presence(t, settled_option(t, option)).op)));
}

Term as_option(Trace &t, const Term &value, Type option) {
  const bool is_deep_enough = value.type == null_type() || option_depth(value.type) >= option_depth(option);
  return is_deep_enough ? value : make_option(t, true, value);
}

void meet_as_options(Trace &t, std::span<Term> values) {
  const Type deepest = std::ranges::max_element(values, {}, [](const Term &x) { return option_depth(x.type); })->type;
  for (Term &value : values)
    value = as_option(t, value, deepest);
  const auto model = std::ranges::find_if(values, [](const Term &x) { return x.type != null_type(); });
  for (Term &value : values)
    if (value.type == null_type() && model != values.end())
      value = make_option(t, false, zeroed(t, payload(t, *model)));
}

void check_option(Trace &t, const Term &option, Id condition, std::string message) {
  if (t.out.function().constant(condition) == 1)
    return;
  std::vector<std::string> &messages = t.out.function().messages;
  t.emit({.code = Code::assertion, .operands = {condition}, .value = std::ssize(messages), .path = t.path_of(option)});
  messages.push_back(std::move(message));
}

} // namespace ir

using namespace ir;

Value is_null(const Operand &option) {
  Trace &t = Trace::at(option.where);
  const Term given = settled_option(t, option);
  if (hides_nulls(payload_of(given.type)))
    t.note_opaque(payload(t, given), "read");
  const Id present = t.use(presence(t, given).op);
  return t.value(scalar_term(t, t.out.apply(Code::bit_xor, {present, t.out.constant(Scalar::boolean, 1)})));
}

Value value_or(const Operand &option, const Operand &fallback) {
  Trace &t = Trace::at(option.where);
  const Term given = settled_option(t, option);
  if (given.type == null_type())
    return fallback.value;
  if (given.type.node().has_sequence)
    t.fail(Fault::type, fmt::format("value_or cannot choose between the lists of {}", given.type.text()),
           "branch on is_null(x), and use value(x) on one side");
  const Id present = t.use(presence(t, given).op);
  return t.value(map_alternatives(t, std::array{payload(t, given), settle(t, t.term(fallback.value))},
                                  [&](std::span<const Term> x) { return ir::select(t, present, x[0], x[1]); }));
}

Value value(const Operand &option) {
  Trace &t = Trace::at(option.where);
  const Term given = settled_option(t, option);
  if (given.type == null_type())
    t.fail(Fault::type, "null has no value");
  check_option(t, given, presence(t, given).op, "is null, so it has no value");
  return t.value(payload(t, given));
}

Value some(const Operand &value) {
  Trace &t = Trace::at(value.where);
  return t.value(make_option(t, true, settle(t, t.term(value.value))));
}

Value null(Location where) {
  Trace &t = Trace::at(where);
  return t.value(make_option(t, false, {Term::Form::aggregate, payload_of(null_type())}));
}

} // namespace ravel
