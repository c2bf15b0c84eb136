#include "kernels-ir/builder/own_place.h"

#include <algorithm>

namespace ravel::ir {
namespace {

/// Whether `value` is a multiple of `counter`, but for what does not change in that counter's loop.
bool follows(const Trace &t, Id value, Id counter) {
  value = t.out.function().unchecked(value);
  const Op &op = t.out[value];
  if (op.code != Code::add && op.code != Code::sub && op.code != Code::mul)
    return value == counter;
  const auto follows_side = [&](int side) {
    const Id other = op.operands[1 - side];
    const bool keeps_apart = op.code == Code::mul ? t.out.function().constant(other).value_or(0) != 0
                                                  : t.out.depth_of(other) < t.out.depth_of(counter);
    return keeps_apart && follows(t, op.operands[side], counter);
  };
  return follows_side(0) || follows_side(1);
}

bool is_indexed_by(const Trace &t, Id reference, Id counter) {
  const std::vector<Id> &operands = t.out[reference].operands;
  return !operands.empty() &&
         (std::any_of(operands.begin() + 1, operands.end(), [&](Id index) { return follows(t, index, counter); }) ||
          is_indexed_by(t, operands.front(), counter));
}

} // namespace

bool is_evidently_own(const Trace &t, Id reference) {
  for (Id id = 0; id < static_cast<Id>(t.out.function().ops.size()); ++id) {
    const auto counts = [&](const Enclosing &loop) {
      return loop.code == Code::parallel && t.out.depth_of(id) == loop.depth;
    };
    if (t.out[id].code == Code::index && std::ranges::any_of(t.enclosing, counts) && !is_indexed_by(t, reference, id))
      return false;
  }
  return true;
}

} // namespace ravel::ir
