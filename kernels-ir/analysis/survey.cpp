#include "kernels-ir/analysis/survey.h"

#include <algorithm>

namespace ravel::ir {
namespace {

std::vector<Access::Subscript> subscripts_of(const Function &f, Id reference) {
  std::vector<Access::Subscript> subscripts;
  for (; f[reference].code != Code::argument; reference = f[reference].operands[0]) {
    const std::vector<Id> &operands = f[reference].operands;
    for (int axis = static_cast<int>(operands.size()) - 2; axis >= 0; --axis)
      subscripts.push_back({f.unchecked(operands[axis + 1]), operands[0], axis});
  }
  std::ranges::reverse(subscripts);
  return subscripts;
}

} // namespace

Survey::Survey(const Function &surveyed)
    : function(surveyed), owners_(surveyed.ops.size()), known_(surveyed.ops.size()), varies_(surveyed.ops.size()),
      has_exit_(surveyed.ops.size()) {
  scan(surveyed.body, no_op, no_op);
}

void Survey::scan(const Block &block, Id owner, Id outermost) {
  for (const Id id : block) {
    const Op &op = function[id];
    owners_[id] = owner;
    const auto any_operand = [&](const auto &test) { return std::ranges::any_of(op.operands, test); };
    const bool is_computed = op.nature() == Nature::pure || op.code == Code::check_divisor;
    known_[id] = is_computed && !any_operand([&](Id operand) { return !known_[operand]; });
    varies_[id] =
        outermost != no_op && (!is_computed || any_operand([&](Id operand) -> bool { return varies_[operand]; }));
    if (op.code == Code::load || op.code == Code::store || op.code == Code::update)
      accesses.push_back({id, op.path, subscripts_of(function, op.operands[0]), outermost});
    if (op.is_loop())
      has_exit_[id] = std::ranges::any_of(op.blocks[0], [&](Id inner) { return function.exits(function[inner]); });
    for (const Block &inner : op.blocks)
      scan(inner, id, outermost == no_op && op.code == Code::parallel ? id : outermost);
  }
}

std::pair<Id, Id> Survey::bounds_of(Id index) const {
  const Op &loop = function[owner(index)];
  if (loop.code == Code::parallel)
    return {no_op, loop.operands[function[index].value]};
  return {function.constant(loop.operands[0]) == 0 ? no_op : loop.operands[0], loop.operands[1]};
}

std::vector<Id> Survey::indices_around(Id id, Id top) const {
  std::vector<Id> indices;
  while (id != top && (id = owner(id)) != no_op)
    for (const Id inner : function[id].blocks[0]) {
      if (function[inner].code != Code::index)
        break;
      indices.push_back(inner);
    }
  return indices;
}

bool Survey::always_runs(Id id, Id top) const {
  while (id != top && (id = owner(id)) != no_op)
    if ((function[id].code != Code::for_ && function[id].code != Code::parallel) || has_exit_[id])
      return false;
  return true;
}

} // namespace ravel::ir
