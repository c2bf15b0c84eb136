// Updates that give the old value.

#include "kernels-ir/builder/assign.h"

#include <fmt/format.h>

namespace ravel {

using namespace ir;

namespace {

Term fetch(Trace &t, const Term &place, Op update) {
  expect_writable(t, place);
  update.operands.insert(update.operands.begin(), place.op);
  update.path = t.path_of(place);
  update.unique = place.unique;
  update.fetches = true;
  return scalar_term(t, t.emit(std::move(update)));
}

/// Without `combine` it is an exchange.
Term fetch_and_update(Trace &t, const Term &place, const Term &value, std::optional<Code> combine) {
  if (place.form != Term::Form::reference) { // no other iteration sees a variable
    Term old = settle(t, place);
    assign(t, place, value, combine);
    return old;
  }
  if (place.type.kind() == Kind::scalar) {
    const Scalar type = place.type.scalar();
    const Term operand = settle_scalar(t, value, "stored in " + place.type.text());
    return fetch(t, place,
                 combine ? update_by(t, *combine, type, operand)
                         : Op{.code = Code::update,
                              .type = type,
                              .operands = {convert_for_store(t, operand, type)},
                              .combine = Code::set});
  }
  if (place.type.is_complex() && combine && combine != Code::add)
    refuse_complex(t, info(*combine).name);
  if (place.type.is_complex() && value.type.kind() == Kind::scalar)
    return fetch_and_update(t, place, as_complex(t, place.type, settle(t, value)), combine);
  if (part_count(place.type) < 0)
    t.fail(Fault::type, fmt::format("{} cannot be updated atomically", place.type.text()), "name a number inside it");
  const bool broadcast = value.type.kind() == Kind::scalar || (value.type.is_complex() && !place.type.is_complex());
  if (!broadcast)
    expect_same_parts(t, place.type, value.type);
  std::vector<Term> old;
  old.reserve(part_count(place.type));
  for (std::int64_t position = 0; position < part_count(place.type); ++position)
    old.push_back(fetch_and_update(t, part(t, place, position),
                                   broadcast ? value : matching_part(t, value, place.type, position), combine));
  return aggregate_like(place.type, std::move(old));
}

Value update(const Place &place, const Operand &value, std::optional<Code> combine) {
  Trace &t = Trace::at(value.where);
  return t.value(fetch_and_update(t, t.term(place), t.term(value.value), combine));
}

} // namespace

Value atomic_add(const Place &place, const Operand &value) { return update(place, value, Code::add); }
Value atomic_min(const Place &place, const Operand &value) { return update(place, value, Code::min); }
Value atomic_max(const Place &place, const Operand &value) { return update(place, value, Code::max); }
Value atomic_and(const Place &place, const Operand &value) { return update(place, value, Code::bit_and); }
Value atomic_or(const Place &place, const Operand &value) { return update(place, value, Code::bit_or); }
Value atomic_xor(const Place &place, const Operand &value) { return update(place, value, Code::bit_xor); }
Value atomic_exchange(const Place &place, const Operand &value) { return update(place, value, std::nullopt); }

Value compare_and_swap(const Place &place, const Operand &expected, const Operand &desired) {
  Trace &t = Trace::at(desired.where);
  const Term &target = t.term(place);
  if (target.form != Term::Form::reference || target.type.kind() != Kind::scalar)
    t.fail(Fault::type, "compare_and_swap needs one number in an array", "a variable can be tested with an if");
  const Scalar type = target.type.scalar();
  const auto stored = [&](const Operand &given) {
    return convert_for_store(t, settle_scalar(t, t.term(given.value), "stored in " + target.type.text()), type);
  };
  return t.value(fetch(
      t, target,
      {.code = Code::update, .type = type, .operands = {stored(expected), stored(desired)}, .combine = Code::select}));
}

} // namespace ravel
