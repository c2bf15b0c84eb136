#include "kernels-ir/analysis/survey.h"

#include "kernels-ir/ir/emitter.h"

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

void Survey::learn(Id condition, bool holds) {
  const Op &op = function[condition];
  if (op.code == (holds ? Code::bit_and : Code::bit_or))
    for (const Id part : op.operands)
      learn(part, holds);
  if (op.code == Code::bit_xor && function.constant(op.operands[1]) == 1)
    learn(op.operands[0], !holds);
  if ((op.code != Code::lt && op.code != Code::le) || function[op.operands[0]].type != Scalar::i64)
    return;
  const Id low = op.operands[holds ? 0 : 1];
  const Id high = op.operands[holds ? 1 : 0];
  const int gap = holds == (op.code == Code::lt) ? 1 : 0;
  open_guards_.insert(open_guards_.end(), {{low, high, -gap, false}, {high, low, gap, true}});
}

/// Where one side always leaves, the rest of the block is as good as the other side.
void Survey::scan_branch(Id id, Id outermost) {
  const Op &op = function[id];
  const std::size_t known = open_guards_.size();
  for (const int side : {0, 1}) {
    learn(op.operands[0], side == 0);
    scan(op.blocks[side], id, outermost);
    open_guards_.resize(known);
  }
  for (const int side : {0, 1})
    if (!op.blocks[side].empty() && function[op.blocks[side].back()].nature() == Nature::exit)
      learn(op.operands[0], side != 0);
}

void Survey::scan(const Block &block, Id owner, Id outermost) {
  const std::size_t known = open_guards_.size();
  for (const Id id : block) {
    const Op &op = function[id];
    owners_[id] = owner;
    const auto any_operand = [&](const auto &test) { return std::ranges::any_of(op.operands, test); };
    const bool is_computed = op.nature() == Nature::pure || op.code == Code::check_divisor;
    known_[id] = is_computed && !any_operand([&](Id operand) { return !known_[operand]; });
    varies_[id] =
        outermost != no_op && (!is_computed || any_operand([&](Id operand) -> bool { return varies_[operand]; }));
    if (op.code == Code::load || op.code == Code::store || op.code == Code::update) {
      const bool is_shared = function.is_shared(op.path);
      (is_shared ? shared_accesses : accesses)
          .push_back({id, op.path, subscripts_of(function, op.operands[0]),
                      is_shared ? function[outermost].blocks[0].back() : outermost});
    }
    if (op.code == Code::check_index)
      for (const Guard &guard : open_guards_)
        if (guard.index == split_constant(function, op.operands[0]).first)
          guards[id].push_back(guard);
    if (op.is_loop())
      has_exit_[id] = function.leaves_early(op);
    if (op.code == Code::if_)
      scan_branch(id, outermost);
    else if (!op.blocks.empty())
      scan(op.blocks[0], id, outermost == no_op && op.code == Code::parallel ? id : outermost);
  }
  open_guards_.resize(known);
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
