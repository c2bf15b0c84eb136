// Numbers as their bits.

#include "kernels-ir/builder/places.h"

#include <ravel/math.h>

#include <fmt/format.h>

namespace ravel {

using namespace ir;

Value bit_cast(Type type, const Operand &value) {
  Trace &t = Trace::at(value.where);
  const Term source = harden(t, settle_scalar(t, t.term(value.value), "taken as bits"), "taken as bits");
  if (type.kind() != Kind::scalar || type == Scalar::boolean || source.type == Scalar::boolean ||
      size_of(type.scalar()) != size_of(source.type.scalar()))
    t.fail(Fault::type, fmt::format("{} does not have the bits of {}", source.type.text(), type.text()),
           "bit_cast goes between numbers of one size");
  return t.value(scalar_term(t, t.emit({Code::bit_cast, type.scalar(), {source.op}})));
}

Value popcount(const Operand &x) {
  Trace &t = Trace::at(x.where);
  const Term value = harden(t, settle(t, t.term(x.value)), "an operand");
  return t.value(map_leaves(t, {&value, 1}, [&](std::span<const Term> leaf) {
    if (!is_integer(leaf[0].type.scalar()))
      t.fail(Fault::type, fmt::format("popcount takes an integer, not {}", leaf[0].type.text()));
    return scalar_term(t, t.emit({Code::popcount, leaf[0].type.scalar(), {leaf[0].op}}));
  }));
}

} // namespace ravel
