#include "kernels-ir/analysis/slice.h"

#include "kernels-ir/ir/fold.h"

#include <algorithm>
#include <map>

namespace ravel::ir {

Slice::Slice(const Function &function, std::vector<Id> roots)
    : Slice(function, std::move(roots),
            [&](Id id) { return function[id].nature() == Nature::pure ? function[id].operands : std::vector<Id>(); }) {}

Slice::Slice(const Function &function, std::vector<Id> roots, FunctionRef<std::vector<Id>(Id)> operands_of)
    : roots_(roots.begin(), roots.end()) {
  std::map<Id, std::vector<Id>> needed;
  for (std::vector<Id> pending = std::move(roots); !pending.empty();) {
    const auto [entry, is_new] = needed.try_emplace(pending.back());
    pending.pop_back();
    if (is_new) {
      entry->second = operands_of(entry->first);
      pending.insert(pending.end(), entry->second.begin(), entry->second.end());
    }
  }
  for (const auto &[id, operands] : needed) {
    Step step{&function[id], id, operands.empty()};
    std::ranges::transform(operands, step.operands.begin(), [&](Id operand) { return position(operand); });
    steps_.push_back(step);
  }
  for (int &root : roots_)
    root = position(root);
}

int Slice::position(Id id) const {
  return static_cast<int>(std::ranges::lower_bound(steps_, id, {}, &Step::id) - steps_.begin());
}

std::int64_t Slice::compute(const Step &step, std::span<const std::int64_t> words) const {
  const Op &op = *step.op;
  const std::size_t count = op.operands.size();
  std::array<std::int64_t, 3> operands{};
  for (std::size_t i = 0; i < count; ++i)
    operands[i] = words[step.operands[i]];
  return fold(op.code, op.type, steps_[step.operands[count - 1]].op->type, std::span(operands).first(count));
}

} // namespace ravel::ir
