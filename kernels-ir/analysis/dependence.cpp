#include "kernels-ir/analysis/dependence.h"

#include <algorithm>

namespace ravel::ir {
namespace {

/// The items of a longer one keep those of its neighbours too far apart for a vector.
bool is_short_array(Type type) { return type.kind() == Kind::fixed_array && type.length() < shortest_row; }

} // namespace

Dependence::Dependence(const Function &function, const Op &loop, std::optional<int> axis)
    : f_(function), levels_(function.ops.size(), On::nothing) {
  const Block &body = loop.blocks[0];
  levels_[body[axis.value_or(loop.code == Code::parallel ? loop.value - 1 : 0)]] = On::position;
  f_.walk(body, [&](Id id, const Op &op) {
    if (op.code == Code::variable || op.code == Code::set)
      levels_[op.code == Code::set ? op.operands[0] : id] = On::anything;
  });
  scan(body, loop);
}

void Dependence::scan(const Block &block, const Op &owner) {
  for (const Id id : block) {
    const Op &op = f_[id];
    const bool starts_anywhere = op.code == Code::index && owner.code == Code::for_ && !is_fixed(owner.operands[0]);
    levels_[id] = std::max(levels_[id], starts_anywhere ? On::anything : classify(op));
    for (const Block &inner : op.blocks)
      scan(inner, op);
  }
}

Dependence::On Dependence::classify(const Op &op) const {
  const std::span<const Id> x = op.operands;
  if (are_fixed(x) && !op.fetches)
    return On::nothing;
  const bool indexes_in_place = op.code == Code::element && is_short_array(f_[x[0]].path.node->type);
  const bool shifts = op.code == Code::add || op.code == Code::sub;
  if ((shifts || indexes_in_place || op.hands_on() || op.code == Code::field) && are_fixed(x.subspan(1)))
    return levels_[x.front()];
  if ((op.code == Code::add || op.code == Code::element) && are_fixed(x.first(x.size() - 1)))
    return levels_[x.back()];
  return On::anything;
}

bool Dependence::are_fixed(std::span<const Id> ids) const {
  return std::ranges::all_of(ids, [&](Id id) { return is_fixed(id); });
}

Dependence::Accesses Dependence::accesses_in(const Block &block) const {
  Accesses found;
  f_.walk(block, [&](Id, const Op &op) {
    if ((op.code == Code::load || op.code == Code::store || op.code == Code::update) && !is_fixed(op.operands[0]))
      ++(levels_[op.operands[0]] == On::position ? found.consecutive : found.scattered);
  });
  return found;
}

} // namespace ravel::ir
