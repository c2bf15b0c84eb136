#include "kernels-ir/analysis/usage.h"

#include <algorithm>

namespace ravel::ir {
namespace {

/// A store covers its leaf if its subscripts are exactly the loops around it, and each loop runs over a whole axis.
std::optional<std::vector<Coverage>> coverage_of(const Survey &survey, const Access &store) {
  const Function &f = survey.function;
  std::vector<Id> indices = survey.indices_around(store.id, no_op);
  if (!survey.always_runs(store.id, no_op) || indices.size() != store.subscripts.size())
    return std::nullopt;
  std::vector<Coverage> conditions;
  for (const auto &[index, array, axis] : store.subscripts) {
    if (std::erase(indices, index) == 0)
      return std::nullopt;
    const auto [begin, end] = survey.bounds_of(index);
    const LayoutNode &node = *f[array].path.node;
    const bool is_its_extent = node.type.kind() == Kind::fixed_array
                                   ? f.constant(end) == node.type.length()
                                   : f[end].code == Code::extent && f[end].operands[0] == array && f[end].value == axis;
    const bool may_be_its_extent = is_sequence(node.type) && !node.nested && survey.is_known_at_launch(end);
    if (begin != no_op || (!is_its_extent && !may_be_its_extent))
      return std::nullopt;
    if (!is_its_extent)
      conditions.push_back({end, f[array].path, axis});
  }
  return conditions;
}

} // namespace

Usage::Usage(const Survey &survey) : reached(survey.function.parameters.size()) {
  const Function &f = survey.function;
  const auto usage_of = [&](const Path &leaf, Location where) -> LeafUsage & {
    return leaves.try_emplace(leaf, LeafUsage{.where = where, .overwritten_if{}}).first->second;
  };
  f.walk([&](Id, const Op &op) {
    if (f.is_shared(op.path))
      return;
    if (op.code == Code::argument)
      reached[op.path.argument].resize(op.path.node->type.node().nodes);
    if (op.code == Code::argument || op.code == Code::field || op.code == Code::element)
      reached[op.path.argument][op.path.node->number] = true;
    if (op.code == Code::input && f.inputs[op.value].source == Input::Source::stored) {
      LeafUsage &usage = usage_of(f.inputs[op.value].path, op.where);
      usage.read = usage.as_input = true;
    }
  });
  for (const Access &access : survey.accesses) {
    const Op &op = f[access.id];
    LeafUsage &usage = usage_of(access.leaf, op.where);
    usage.only_as_input = false;
    usage.read |= op.code != Code::store;
    if (op.code != Code::load && !std::exchange(usage.written, true))
      usage.where = op.where;
    if (op.code == Code::store && !usage.overwritten_if)
      usage.overwritten_if = coverage_of(survey, access);
  }
}

} // namespace ravel::ir
