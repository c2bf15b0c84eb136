#include "kernels-ir/builder/places.h"

#include "kernels-ir/builder/option.h"
#include "lib/diagnostics.h"

#include <fmt/format.h>

#include <algorithm>

namespace ravel::ir {
namespace {

using Form = Term::Form;

bool is_opaque(const Term &term) { return term.type.kind() == Kind::opaque; }

/// Of a snapshot or a variable of that type; -1 if it is not an aggregate.
std::int64_t held_parts(Type type) { return is_option(type) ? std::ssize(type.fields()) : part_count(type); }

Term child_reference(Trace &t, const Term &parent, Code code, std::int64_t child, std::vector<Id> operands) {
  const Path path = t.path_of(parent);
  const LayoutNode &node = path.node->children[child];
  operands.insert(operands.begin(), parent.op);
  const Id op = t.emit({.code = code, .operands = std::move(operands), .path = {path.argument, &node}});
  return {.form = Form::reference, .type = node.type, .op = op, .unique = parent.unique};
}

template <class Change> Term map_candidates(const Term &choice, const Change &change) {
  std::vector<Term> changed;
  changed.reserve(choice.parts.size());
  for (const Term &candidate : choice.parts)
    changed.push_back(change(candidate));
  const Type type = changed.front().type;
  return {Form::choice, type, choice.op, std::move(changed)};
}

bool holds_variables(const Term &term) {
  return term.form == Form::variable || term.form == Form::choice || std::ranges::any_of(term.parts, holds_variables);
}

/// One of several settled values. Their lists cannot be selected, so those come from `source`, the same place in
/// memory.
Term pick(Trace &t, const std::vector<const Term *> &candidates, Id index, const std::optional<Term> &source) {
  const Term &first = *candidates.front();
  if (first.form == Form::reference) {
    if (!source)
      t.fail(Fault::unsupported, "a fixed array that was built from lists can only have a constant index");
    return *source;
  }
  if (first.form == Form::scalar) {
    Term chain = first;
    for (std::size_t k = 1; k < candidates.size(); ++k) {
      const Id is_this = t.out.apply(Code::eq, {index, t.out.integer(static_cast<std::int64_t>(k))});
      chain = select(t, is_this, *candidates[k], chain);
    }
    return chain;
  }
  std::vector<Term> parts;
  for (std::size_t position = 0; position < first.parts.size(); ++position) {
    std::vector<const Term *> column;
    column.reserve(candidates.size());
    for (const Term *candidate : candidates)
      column.push_back(&candidate->parts[position]);
    const bool needs_source = source && !first.parts[position].type.is_plain();
    parts.push_back(pick(t, column, index, needs_source ? std::optional(part(t, *source, position)) : std::nullopt));
  }
  return {Form::aggregate, first.type, source ? source->op : no_op, std::move(parts)};
}

Term pick(Trace &t, const std::vector<Term> &candidates, Id index, const std::optional<Term> &source = {}) {
  std::vector<const Term *> pointers;
  pointers.reserve(candidates.size());
  for (const Term &candidate : candidates)
    pointers.push_back(&candidate);
  return pick(t, pointers, index, source);
}

[[noreturn]] void refuse(const Trace &t, const Term &subject, Diagnostic diagnostic) {
  throw Error(subject.form == Form::reference ? t.about(t.path_of(subject), std::move(diagnostic))
                                              : located(std::move(diagnostic), t.out.where));
}

/// `what` completes "an option ...".
void refuse_option(const Trace &t, const Term &term, std::string_view what) {
  if (!is_option(term.type))
    return;
  const Diagnostic diagnostic{
      .fault = Fault::type, .reason = fmt::format("{} {}", term.type.text(), what), .advice = unwrap_advice};
  const Path path = t.path_of(term);
  throw Error(path.node ? t.about(path, diagnostic) : located(diagnostic, t.out.where));
}

void expect_array(const Trace &t, const Term &term, std::string_view what) {
  refuse_option(t, term, fmt::format("has no {}", what));
  if (term.type.rank() == 0)
    refuse(t, term,
           {.fault = Fault::type,
            .reason = fmt::format("{} has no {}", term.type.text(), what),
            .advice = term.type.kind() == Kind::record ? "name one of its fields" : "only lists and arrays do"});
}

void expect_plain(const Trace &t, Type type) {
  if (!type.is_plain())
    t.fail(Fault::type, fmt::format("{} is not a plain type", type.text()), "it holds a list or an opaque leaf");
}

Term opaque_stand_in(Trace &t, const Term &leaf) {
  t.note_opaque(leaf, "read");
  // Not a constant, or one side of a branch on it would go unchecked.
  Term unknown = scalar_term(t, t.out.get(t.emit({Code::variable})));
  unknown.weak = true;
  return unknown;
}

bool has_numbers_inside(const Term &value) { return value.form == Form::aggregate && !value.type.is_complex(); }

Term walk_numbers(Trace &t, Numbers values, FunctionRef<Term(Numbers)> number, std::size_t conditions);

Term map_parts(Trace &t, Numbers values, Type model, FunctionRef<Term(Numbers)> number, std::size_t conditions) {
  std::vector<Term> parts;
  std::vector<Term> operands;
  for (std::int64_t position = 0; position < held_parts(model); ++position) {
    operands.clear();
    for (const Term &value : values)
      operands.push_back(has_numbers_inside(value) ? matching_part(t, value, model, position) : value);
    parts.push_back(walk_numbers(t, operands, number, conditions));
  }
  return aggregate_like(model, std::move(parts));
}

Term walk_numbers(Trace &t, Numbers values, FunctionRef<Term(Numbers)> number, std::size_t conditions) {
  for (const Term &value : values.first(conditions))
    refuse_option(t, value, conditions < values.size() ? "cannot be a condition" : "cannot be an operand");
  std::vector<Term> operands;
  const auto model = std::ranges::find_if(values, has_numbers_inside);
  if (model == values.end()) {
    for (const Term &value : values)
      operands.push_back(value.type.is_complex() ? value : settle_scalar(t, value, "an operand"));
    return number(operands);
  }
  if (std::ranges::any_of(values, is_option, &Term::type)) {
    for (const Term &condition : values.first(conditions))
      operands.push_back(settle_scalar(t, condition, "the condition that chooses an option"));
    operands.insert(operands.end(), values.begin() + std::ssize(operands), values.end());
    meet_as_options(t, std::span(operands).subspan(conditions));
    return map_parts(t, operands, operands.back().type, number, conditions);
  }
  if (any_complex(values) && model->type.find_field("re") >= 0 && model->type.find_field("im") >= 0)
    t.fail(Fault::type, fmt::format("the record {} is not a complex number", model->type.text()),
           "make it one with complex(z.re, z.im)");
  for (const Term &value : values)
    if (has_numbers_inside(value))
      expect_same_parts(t, model->type, value.type);
  return map_parts(t, values, model->type, number, conditions);
}

/// Applies `leaf` to the real parts and to the imaginary ones. A real condition goes with both.
Term map_complex_parts(Trace &t, Numbers values, FunctionRef<Term(Numbers)> leaf, std::size_t conditions) {
  std::vector<Term> re;
  std::vector<Term> im;
  for (const Term &value : values) {
    const auto parts =
        re.size() < conditions && !value.type.is_complex() ? std::array{value, value} : parts_of(t, value);
    re.push_back(parts[0]);
    im.push_back(parts[1]);
  }
  const Type model = std::ranges::find_if(values, &Type::is_complex, &Term::type)->type;
  Term result = aggregate_like(model, {leaf(re), leaf(im)});
  if (conditions < values.size() && !result.type.is_complex()) // the parts are yet to meet their type
    result.type = model;
  return result;
}

void append_leaves(const Term &value, std::vector<Id> &leaves) {
  if (value.form != Form::aggregate)
    leaves.push_back(value.op);
  for (const Term &each : value.parts)
    append_leaves(each, leaves);
}

} // namespace

Term part(Trace &t, const Term &whole, std::int64_t position) {
  if (whole.form == Form::aggregate)
    return whole.parts[position];
  if (whole.form == Form::choice)
    return map_candidates(whole, [&](const Term &candidate) { return part(t, candidate, position); });
  if (whole.type.kind() == Kind::fixed_array)
    return child_reference(t, whole, Code::element, 0, {t.out.integer(position)});
  return child_reference(t, whole, Code::field, position, {});
}

Term field(Trace &t, const Term &whole, std::string_view name) {
  if (is_opaque(whole)) {
    t.note_opaque(whole, "read");
    return whole;
  }
  refuse_option(t, whole, fmt::format("has no field '{}'", name));
  const int position = whole.type.find_field(name);
  if (position < 0)
    refuse(t, whole, unknown_field(whole.type, name));
  return part(t, whole, position);
}

Id extent(Trace &t, const Term &array, int axis) {
  if (is_opaque(array))
    return opaque_stand_in(t, array).op;
  expect_array(t, array, "length");
  if (axis < 0 || axis >= array.type.rank())
    refuse(t, array, {.fault = Fault::type, .reason = fmt::format("{} has no axis {}", array.type.text(), axis)});
  if (array.type.kind() == Kind::fixed_array)
    return t.out.integer(array.type.length());
  const Path path = t.path_of(array);
  const std::int64_t position = axis + std::ssize(array.indices);
  if (const Function &f = t.out.function(); f.is_shared(path))
    return t.out.integer(f.shared_array(path).slots[path.node->extents[position].value]);
  return t.emit({.code = Code::extent, .operands = {array.op}, .value = position, .path = path});
}

Term element(Trace &t, const Term &array, Id index, bool checked) {
  if (is_opaque(array))
    return field(t, array, {});
  expect_array(t, array, "elements");
  const std::optional<std::int64_t> known = t.out.function().constant(index);
  if (array.type.kind() == Kind::fixed_array && known && *known >= 0 && *known < array.type.length())
    return part(t, array, *known);
  if (array.form == Form::choice)
    return map_candidates(array, [&](const Term &candidate) { return element(t, candidate, index, checked); });
  if (checked && t.options.bounds_checks)
    index = t.emit({.code = Code::check_index, .operands = {index, extent(t, array, 0)}, .path = t.path_of(array)});

  if (array.form == Form::aggregate) {
    if (array.parts.empty()) { // a loop over it never runs, but its body is traced
      if (known || (!array.type.is_plain() && array.op == no_op))
        t.fail(Fault::out_of_range, fmt::format("{} has no elements", array.type.text()));
      return array.type.is_plain()
                 ? build(t, array.type.element(), [&](Scalar leaf) { return t.out.constant(leaf, 0); })
                 : child_reference(t, array, Code::element, 0, {index});
    }
    if (holds_variables(array))
      return {Form::choice, array.type.element(), t.use(index), array.parts};
    if (array.type.is_plain() || array.op == no_op)
      return pick(t, array.parts, t.use(index));
    return pick(t, array.parts, index, child_reference(t, array, Code::element, 0, {index}));
  }
  std::vector<Id> indices = array.indices;
  indices.push_back(index);
  if (array.type.rank() == 1)
    return child_reference(t, array, Code::element, 0, std::move(indices));
  const Type slice = Type::nd_array(array.type.element(), array.type.rank() - 1);
  return {
      .form = Form::reference, .type = slice, .op = array.op, .indices = std::move(indices), .unique = array.unique};
}

Term subscript(Trace &t, const Term &whole, const Term &index) {
  const Id position = as_index(t, index, "an index");
  if (whole.type.kind() != Kind::tuple)
    return element(t, whole, position);
  const std::optional<std::int64_t> known = t.out.function().constant(position);
  if (!known)
    t.fail(Fault::type, fmt::format("the tuple {} needs an index that is known while tracing", whole.type.text()),
           "use a fixed array, or walk its fields");
  return field(t, whole, std::to_string(*known));
}

void expect_same_parts(const Trace &t, Type a, Type b) {
  if (!have_same_parts(a, b))
    t.fail(Fault::type, fmt::format("{} does not match {}", b.text(), a.text()),
           is_option(b) ? unwrap_advice
                        : "records need the same field names, and tuples and fixed arrays the same length");
}

Term matching_part(Trace &t, const Term &other, Type model, std::int64_t position) {
  return model.kind() == Kind::record ? field(t, other, model.fields()[position].name) : part(t, other, position);
}

Id resolve_variable(const Trace &t, Id variable) {
  for (const Enclosing &loop : t.enclosing)
    if (const auto stand_in = loop.stand_ins.find(variable); stand_in != loop.stand_ins.end()) {
      variable = stand_in->second;
      if (variable == no_op)
        t.fail(Fault::race, "a variable is used inside the loop that reduces it with a combiner of your own",
               "contribute to it with accumulate(variable, value), and read it after the loop");
    }
  return t.use(variable);
}

Term settle(Trace &t, const Term &place) {
  if (place.form == Form::scalar)
    return place;
  if (place.form == Form::variable)
    return scalar_term(t, t.out.get(resolve_variable(t, place.op)));
  if (place.form == Form::choice)
    return pick(t, map_candidates(place, [&](const Term &candidate) { return settle(t, candidate); }).parts,
                t.use(place.op));
  if (place.type.kind() == Kind::scalar) {
    const Id load =
        t.emit({.code = Code::load, .type = place.type.scalar(), .operands = {place.op}, .path = t.path_of(place)});
    return {.form = Form::scalar, .type = place.type, .op = load, .weak = t.path_of(place).node->weak};
  }
  const std::int64_t count = held_parts(place.type);
  if (count < 0)
    return place;
  Term snapshot{Form::aggregate, place.type, place.op};
  for (std::int64_t position = 0; position < count; ++position)
    snapshot.parts.push_back(place.form == Form::aggregate ? settle(t, place.parts[position])
                                                           : settle(t, part(t, place, position)));
  return snapshot;
}

Term settle_scalar(Trace &t, const Term &place, std::string_view role) {
  if (is_opaque(place))
    return opaque_stand_in(t, place);
  refuse_option(t, place, fmt::format("cannot be {}", role));
  if (place.type.kind() != Kind::scalar)
    refuse(t, place,
           {.fault = Fault::type,
            .reason = fmt::format("{} cannot be {}", place.type.text(), role),
            .advice = is_sequence(place.type) ? "loop over its items, or reduce it" : ""});
  return settle(t, place);
}

Id as_index(Trace &t, const Term &value, std::string_view role) {
  const Term index = settle_scalar(t, value, role);
  if (!is_integer(index.type.scalar()))
    t.fail(Fault::type, fmt::format("{} cannot be {}", index.type.text(), role), "cast it to an integer type");
  return convert(t, index, Scalar::i64);
}

Id as_condition(Trace &t, const Term &value) {
  const Term condition = settle_scalar(t, value, "a condition");
  if (condition.type != Scalar::boolean && !is_opaque(value))
    t.fail(Fault::type, fmt::format("a condition must be bool, not {}", condition.type.text()),
           "compare it, as in x != 0");
  return convert(t, condition, Scalar::boolean);
}

Term aggregate_like(Type model, std::vector<Term> parts) {
  if (is_option(model))
    return {Form::aggregate, Type::option(parts.back().type), no_op, std::move(parts)};
  std::vector<Type> types;
  std::vector<Field> fields;
  bool is_unchanged = true;
  for (const Term &each : parts) {
    is_unchanged &= each.type == (model.rank() > 0 ? model.element() : model.fields()[types.size()].type);
    if (model.kind() == Kind::record)
      fields.push_back({model.fields()[types.size()].name, each.type});
    types.push_back(each.type);
  }
  const bool is_uniform = std::ranges::adjacent_find(types, std::not_equal_to()) == types.end();
  const bool is_complex = model.is_complex() && is_uniform && (types[0] == Scalar::f32 || types[0] == Scalar::f64);
  const Type type = is_unchanged                     ? model
                    : is_complex                     ? Type::complex(types[0].scalar())
                    : model.kind() == Kind::record   ? Type::record(std::move(fields))
                    : model.rank() > 0 && is_uniform ? Type::fixed_array(types.front(), model.length())
                                                     : Type::tuple(types);
  return {Form::aggregate, type, no_op, std::move(parts)};
}

Term map_leaves(Trace &t, std::span<const Term> values, FunctionRef<Term(std::span<const Term>)> leaf) {
  return map_alternatives(t, values, leaf, values.size());
}

Term map_alternatives(Trace &t, std::span<const Term> values, FunctionRef<Term(std::span<const Term>)> leaf,
                      std::size_t conditions) {
  const auto number = [&](Numbers x) { return any_complex(x) ? map_complex_parts(t, x, leaf, conditions) : leaf(x); };
  return walk_numbers(t, values, number, conditions);
}

Term map_numbers(Trace &t, Numbers values, FunctionRef<Term(Numbers)> number) {
  return walk_numbers(t, values, number, values.size());
}

Term harden(Trace &t, const Term &value, std::string_view role) {
  if (value.form != Form::aggregate) {
    const Term leaf = settle_scalar(t, value, role);
    return scalar_term(t, convert(t, leaf, leaf.type.scalar()));
  }
  std::vector<Term> parts;
  parts.reserve(value.parts.size());
  for (const Term &each : value.parts)
    parts.push_back(harden(t, each, role));
  return aggregate_like(value.type, std::move(parts));
}

Term convert_leaves(Trace &t, const Term &value, Type type, FunctionRef<Id(const Term &, Scalar)> conversion,
                    bool broadcast) {
  expect_plain(t, type);
  if (type.kind() == Kind::scalar)
    return scalar_term(t, conversion(settle_scalar(t, value, "converted to " + type.text()), type.scalar()));
  if (is_option(type)) {
    if (value.type == null_type())
      return build(t, type, [&](Scalar leaf) { return t.out.constant(leaf, 0); });
    const Term option = as_option(t, value, type);
    return aggregate_like(
        type, {presence(t, option), convert_leaves(t, payload(t, option), payload_of(type), conversion, broadcast)});
  }
  if (type.is_complex() && value.form == Form::scalar)
    return convert_leaves(t, as_complex(t, type, value), type, conversion);
  const bool fills = broadcast && !type.is_complex() && (value.form == Form::scalar || value.type.is_complex());
  if (!fills)
    expect_same_parts(t, type, value.type);
  Term result{Form::aggregate, type};
  for (std::int64_t position = 0; position < part_count(type); ++position)
    result.parts.push_back(convert_leaves(t, fills ? value : matching_part(t, value, type, position),
                                          type.rank() > 0 ? type.element() : type.fields()[position].type, conversion,
                                          broadcast));
  return result;
}

Term build(Trace &t, Type type, FunctionRef<Id(Scalar)> leaf, Form form) {
  expect_plain(t, type);
  if (type.kind() == Kind::scalar)
    return {form, type, leaf(type.scalar())};
  if (part_count(type) > max_type_nodes)
    t.fail(Fault::too_large, fmt::format("{} is too large for a value", type.text()), "pass it as an array argument");
  Term result{Form::aggregate, type};
  for (std::int64_t position = 0; position < held_parts(type); ++position)
    result.parts.push_back(build(t, type.rank() > 0 ? type.element() : type.fields()[position].type, leaf, form));
  return result;
}

std::vector<Id> leaves_of(const Term &value) {
  std::vector<Id> leaves;
  append_leaves(value, leaves);
  return leaves;
}

} // namespace ravel::ir
