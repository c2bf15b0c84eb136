#include "kernels-ir/builder/assign.h"

#include "kernels-ir/builder/control.h"
#include "kernels-ir/builder/option.h"
#include "kernels-ir/builder/own_place.h"

#include <fmt/format.h>

#include <algorithm>

namespace ravel::ir {
namespace {

using Form = Term::Form;

/// Longer fixed arrays are copied by a loop.
constexpr std::int64_t most_unrolled = 16;

void assign_scalar(Trace &t, const Term &place, const Term &source, std::optional<Code> combine) {
  const Scalar type = place.type.scalar();
  const Term value = settle_scalar(t, source, "stored in " + place.type.text());
  if (place.form == Form::variable) {
    const Id variable = own_variable(t, place.op);
    t.out.set(variable, convert_for_store(t, combine ? binary(t, *combine, settle(t, place), value) : value, type));
    return;
  }
  expect_writable(t, place);
  Op op = combine ? update_by(t, *combine, type, value) : Op{Code::store, type, {convert_for_store(t, value, type)}};
  op.operands.insert(op.operands.begin(), place.op);
  op.path = t.path_of(place);
  op.unique = combine && place.unique;
  t.emit(std::move(op));
}

/// A product or quotient with a complex number mixes the two parts, and those cannot change in one atomic step.
void expect_unshared(const Trace &t, const Term &place) {
  if (place.form == Form::reference && !place.unique && !is_evidently_own(t, place.op))
    throw Error(t.about(t.path_of(place),
                        {.fault = Fault::race,
                         .reason = "may be shared by iterations, and a complex product or quotient cannot be atomic",
                         .advice = "reduce into a variable, or mark the place unique if no other iteration reaches it",
                         .use = "written"}));
}

void assign_complex(Trace &t, const Term &place, const Term &value, std::optional<Code> combine) {
  const bool scales = combine == Code::mul || combine == Code::div;
  if (combine && (scales ? value.type.is_complex() : combine != Code::add && combine != Code::sub)) {
    const Term result = arithmetic(t, *combine, settle(t, place), value);
    expect_unshared(t, place);
    return assign_complex(t, place, result, std::nullopt);
  }
  const auto [re, im] = parts_of(t, value);
  assign(t, part(t, place, 0), re, combine);
  if (scales || !combine || value.type.is_complex())
    assign(t, part(t, place, 1), scales ? re : im, combine);
}

void assign_items(Trace &t, const Term &place, const Term &value, std::optional<Code> combine, bool broadcast) {
  const Id length = extent(t, place, 0);
  if (!broadcast) {
    if (value.type.rank() == 0)
      t.fail(Fault::type, fmt::format("{} cannot be stored in {}", value.type.text(), place.type.text()),
             is_option(value.type) ? unwrap_advice : "assign to its items");
    if (const Id other = extent(t, value, 0); other != length)
      t.emit({.code = Code::check_length, .operands = {length, other}, .path = t.path_of(place)});
  }
  count_loop(t, t.out.integer(0), length, [&](Id index) {
    assign(t, element(t, place, index, false), broadcast ? value : element(t, value, index, false), combine);
  });
}

/// Such an option takes a new value in place of the one that it has, but never gains or loses one.
void assign_keeping_presence(Trace &t, const Term &place, const Term &option) {
  const std::string rule = fmt::format("a kernel cannot make it null or not, since {}",
                                       place.type.is_plain() ? "it is only part of the value that would come or go"
                                                             : place.type.text() + " holds more than plain data");
  if (option.type == null_type())
    throw Error(t.about(t.path_of(place), {.fault = Fault::unsupported,
                                           .reason = rule,
                                           .advice = "do that on the host, or keep a bool beside it",
                                           .use = "written"}));
  const Id present = as_condition(t, presence(t, option));
  const Id agree = t.out.apply(Code::eq, {as_condition(t, presence(t, place)), present});
  check_option(t, place, agree, "is null on only one side of an assignment, and " + rule);
  branch(t, present, [&] { assign(t, payload(t, place), payload(t, option)); }, [] {});
}

void assign_option(Trace &t, const Term &place, const Term &value) {
  const Term option = as_option(t, value, place.type);
  if (const LayoutNode *node = t.path_of(place).node; node && (node->fixed_presence || !place.type.is_plain()))
    return assign_keeping_presence(t, place, option);
  if (option.type != null_type()) {
    if (place.type == null_type())
      t.fail(Fault::type, "a variable that starts as a bare null has no type for a value",
             "declare it with a type, such as option<f32>");
    assign(t, payload(t, place), payload(t, option));
  }
  assign(t, presence(t, place), presence(t, option));
}

} // namespace

void expect_writable(const Trace &t, const Term &leaf) {
  const Path path = t.path_of(leaf);
  const auto refuse = [&](const char *reason, const char *advice) {
    throw Error(t.about(path, {.fault = Fault::read_only, .reason = reason, .advice = advice, .use = "written"}));
  };
  const Argument *argument = t.out.function().is_shared(path) ? nullptr : &t.arguments[path.argument];
  if (argument && goes_by_value(argument->type()))
    refuse("is passed by value, so the write would be lost", "return the value, or pass a container that holds it");
  if (path.node->immutable) {
    const Diagnostic fault = not_writable(*path.node, {});
    refuse(fault.reason.c_str(), fault.advice.c_str());
  }
  if (argument && argument->is_read_only())
    refuse("is const", "pass it without const");
  if (path.node->read_only)
    refuse(t.either("is const", "is read-only"),
           t.either("pass it without const", "a script passes copies of plain fields: pass the array and the index"));
  if (std::ranges::count(t.enclosing, Code::reduction, &Enclosing::code) > 0)
    refuse("cannot be written by a combiner", "a combiner only computes a value from its two operands");
}

Id own_variable(const Trace &t, Id variable) {
  variable = resolve_variable(t, variable);
  for (const Enclosing &inner : t.enclosing) {
    if (t.out.depth_of(variable) >= inner.depth)
      continue;
    const std::string which = fmt::format("the variable from line {}", t.out[variable].where.line);
    if (inner.code == Code::parallel)
      t.fail(Fault::race, fmt::format("{} is changed inside a parallel loop", which),
             fmt::format("name it in the loop's reduce clause, as in {}, or declare it inside the loop",
                         t.either("parallel(n, {reducing(total, Combine::plus)}, ...)",
                                  "parallel i in 0..n reduce(total: +)")));
    if (inner.code == Code::reduction)
      t.fail(Fault::race, fmt::format("{} is changed by a combiner", which));
  }
  return variable;
}

Term declare(Trace &t, Type type) {
  return build(t, type, [&](Scalar leaf) { return t.emit({Code::variable, leaf}); }, Form::variable);
}

void assign(Trace &t, const Term &place, const Term &value, std::optional<Code> combine) {
  if (place.form == Form::scalar)
    t.fail(Fault::read_only,
           t.either("this is part of a Value, which is a snapshot, so the write would be lost",
                    "this was passed by value, so the write would be lost"),
           t.either("name the place itself, as in p[i][\"x\"] = ..., or copy the value into a Var",
                    "copy it into a var, or pass the array and the index"));
  if (place.form == Form::choice) {
    const Term settled = settle(t, value);
    for (std::int64_t k = 0; k < std::ssize(place.parts); ++k)
      branch(
          t, t.out.apply(Code::eq, {t.use(place.op), t.out.integer(k)}),
          [&] { assign(t, place.parts[k], settled, combine); }, [] {});
    return;
  }
  if (is_option(place.type)) {
    if (combine)
      t.fail(Fault::type, fmt::format("{} cannot be updated, since it may be null", place.type.text()), unwrap_advice);
    return assign_option(t, place, value);
  }
  if (place.type.kind() == Kind::opaque || value.type.kind() == Kind::opaque) {
    if (place.type.kind() == Kind::opaque)
      t.note_opaque(place, "written");
    if (value.type.kind() == Kind::opaque)
      t.note_opaque(value, "read");
    return;
  }
  if (place.type.kind() == Kind::scalar)
    return assign_scalar(t, place, value, combine);

  const bool is_number = value.type.kind() == Kind::scalar || value.type.is_complex();
  if (place.type.is_complex() && (is_number || combine))
    return assign_complex(t, place, is_number ? settle(t, value) : settle_scalar(t, value, "an operand"), combine);

  const bool broadcast = combine && is_number;
  const bool is_long = place.form == Form::reference && place.type.kind() == Kind::fixed_array &&
                       place.type.length() > most_unrolled && (broadcast || value.form == Form::reference);
  const bool has_run_time_length = is_sequence(place.type) || (place.type.rank() > 0 && is_sequence(value.type));
  if (!broadcast && !has_run_time_length)
    expect_same_parts(t, place.type, value.type);
  if (has_run_time_length || is_long)
    return assign_items(t, place, value, combine, broadcast);
  for (std::int64_t position = 0; position < part_count(place.type); ++position)
    assign(t, part(t, place, position), broadcast ? value : matching_part(t, value, place.type, position), combine);
}

} // namespace ravel::ir
