// The handles of <ravel/value.h>.

#include "kernels-ir/builder/assign.h"

#include <fmt/format.h>

namespace ravel {

using namespace ir;

namespace {

Term settled(Trace &t, const Operand &operand) { return settle(t, t.term(operand.value)); }

void assign_operand(const Place &place, const Operand &value, std::optional<Code> combine) {
  Trace &t = Trace::at(value.where);
  assign(t, t.term(place), t.term(value.value), combine);
}

Handle snapshot(const Place &place, Location where) {
  Trace &t = Trace::at(where);
  return t.handle(settle(t, t.term(place)));
}

Handle new_variable(std::optional<Type> type, const Value &initial, Location where) {
  Trace &t = Trace::at(where);
  Term value = settle(t, t.term(initial));
  if (!type)
    value = harden(t, value, "kept in a variable");
  Term variable = declare(t, type.value_or(value.type));
  assign(t, variable, value);
  return t.handle(std::move(variable));
}

std::vector<Term> settle_all(Trace &t, const std::vector<Operand> &operands) {
  std::vector<Term> terms;
  terms.reserve(operands.size());
  for (const Operand &operand : operands)
    terms.push_back(settled(t, operand));
  return terms;
}

} // namespace

Handle detail::literal(Scalar type, std::int64_t bits, Location where) {
  Trace &t = Trace::at(where);
  return t.handle(literal_term(t, type, bits));
}

Handle detail::complex_literal(Scalar part, double re, double im, Location where) {
  Trace &t = Trace::at(where);
  return t.handle(make_complex(t, literal_term(t, part, word_of(re)), literal_term(t, part, word_of(im))));
}

Place Traced::operator[](const Key &key) const {
  Trace &t = Trace::at(key.where);
  const Term &whole = t.term(*this);
  return {t.handle(key.index ? subscript(t, whole, t.term(*key.index)) : field(t, whole, key.name)), key.where};
}

Value Traced::size(Location where) const { return extent(0, where); }

Value Traced::extent(int axis, Location where) const {
  Trace &t = Trace::at(where);
  return t.value(scalar_term(t, ir::extent(t, t.term(*this), axis)));
}

Type Traced::type() const { return Trace::at({}).term(*this).type; }

Value::Value(const Place &place, Location where) : Traced(snapshot(place, where)) {}

std::optional<std::int64_t> Value::known() const {
  const Trace &t = Trace::at({});
  const Term &term = t.term(*this);
  return term.form == Term::Form::scalar && !is_float(term.type.scalar()) ? t.out.function().constant(term.op)
                                                                          : std::nullopt;
}

void Place::operator=(const Operand &value) const { assign_operand(*this, value, std::nullopt); }

// Two places are the same or apart, so no snapshot is needed, and a long fixed array can be copied by a loop.
void Place::operator=(const Place &other) const {
  // A Var's location is where it was declared, so of the two the later line is the statement's.
  Trace &t = Trace::at(other.where_.line > where_.line && other.where_.file == where_.file ? other.where_ : where_);
  assign(t, t.term(*this), t.term(other));
}

void Place::operator+=(const Operand &value) const { assign_operand(*this, value, Code::add); }
void Place::operator-=(const Operand &value) const { assign_operand(*this, value, Code::sub); }
void Place::operator*=(const Operand &value) const { assign_operand(*this, value, Code::mul); }
void Place::operator/=(const Operand &value) const { assign_operand(*this, value, Code::div); }
void Place::operator%=(const Operand &value) const { assign_operand(*this, value, Code::rem); }
void Place::operator&=(const Operand &value) const { assign_operand(*this, value, Code::bit_and); }
void Place::operator|=(const Operand &value) const { assign_operand(*this, value, Code::bit_or); }
void Place::operator^=(const Operand &value) const { assign_operand(*this, value, Code::bit_xor); }
void Place::operator<<=(const Operand &value) const { assign_operand(*this, value, Code::shl); }
void Place::operator>>=(const Operand &value) const { assign_operand(*this, value, Code::shr); }

void swap(const Place &a, const Place &b, Location where) {
  Trace &t = Trace::at(where);
  const Term first = harden(t, settle(t, t.term(a)), "swapped");
  assign(t, t.term(a), t.term(b));
  assign(t, t.term(b), first);
}

Place unique(const Place &place) {
  Trace &t = Trace::at(place.where());
  Term promised = t.term(place);
  promised.unique = true;
  return {t.handle(std::move(promised)), place.where()};
}

Var::Var(const Value &initial, Location where) : Place(new_variable(std::nullopt, initial, where), where) {}
Var::Var(Type type, const Operand &initial) : Place(new_variable(type, initial.value, initial.where), initial.where) {}

Value record(const std::vector<NamedOperand> &fields, Location where) {
  Trace &t = Trace::at(where);
  std::vector<Term> parts;
  std::vector<Field> types;
  for (const NamedOperand &each : fields) {
    parts.push_back(settled(t, each.value));
    types.push_back({each.name, parts.back().type});
  }
  return t.value({Term::Form::aggregate, Type::record(std::move(types)), no_op, std::move(parts)});
}

Value tuple(const std::vector<Operand> &members, Location where) {
  Trace &t = Trace::at(where);
  std::vector<Term> parts = settle_all(t, members);
  std::vector<Type> types;
  types.reserve(parts.size());
  for (const Term &each : parts)
    types.push_back(each.type);
  return t.value({Term::Form::aggregate, Type::tuple(types), no_op, std::move(parts)});
}

Value fixed_array(const std::vector<Operand> &elements, Location where) {
  Trace &t = Trace::at(where);
  if (elements.empty())
    t.fail(Fault::type, "a fixed array without elements has no element type",
           "use zero(Type::fixed_array(element, 0))");
  std::vector<Term> parts = settle_all(t, elements);
  // A choice between two values has their common type, and one whose condition is constant costs nothing.
  const auto with_type_of = [&](const Term &value, const Term &other) {
    const Id never = t.out.constant(Scalar::boolean, 0);
    return map_alternatives(t, std::array{other, value},
                            [&](std::span<const Term> x) { return select(t, never, x[0], x[1]); });
  };
  Term model = parts.front();
  for (const Term &each : parts)
    model = with_type_of(each, model);
  for (Term &each : parts)
    each = with_type_of(each, model);
  return t.value({Term::Form::aggregate, Type::fixed_array(model.type, std::ssize(parts)), no_op, std::move(parts)});
}

Value zero(Type type, Location where) {
  Trace &t = Trace::at(where);
  return t.value(build(t, type, [&](Scalar leaf) { return t.out.constant(leaf, 0); }));
}

std::vector<std::string> fields(const Traced &value) {
  std::vector<std::string> names;
  for (const Field &field : value.type().fields())
    names.push_back(field.name);
  return names;
}

Value cast(Type type, const Operand &value) {
  Trace &t = Trace::at(value.where);
  const Term source = settled(t, value);
  const auto convert_leaf = [&](const Term &leaf, Scalar to) {
    return is_float(to) && is_float(t.out[leaf.op].type) ? convert(t, leaf, to) : t.out.cast(to, t.use(leaf.op));
  };
  if (type.kind() != Kind::scalar)
    return t.value(convert_leaves(t, source, type, convert_leaf));
  return t.value(map_numbers(t, {&source, 1}, [&](Numbers x) {
    if (x[0].type.is_complex() && type.scalar() < Scalar::f32)
      t.fail(Fault::type, fmt::format("{} cannot be cast to {}", x[0].type.text(), type.text()),
             "take real(z), imag(z) or abs(z) first");
    return convert_leaves(t, x[0], x[0].type.is_complex() ? Type::complex(type.scalar()) : type, convert_leaf);
  }));
}

} // namespace ravel
