#include "kernels-ir/analysis/launch_values.h"

#include "lib/scratch.h"

#include <algorithm>
#include <bit>

namespace ravel::ir {

std::vector<bool> find_known_at_launch(const Function &function) {
  std::vector<bool> known(function.ops.size());
  function.walk([&](Id id, const Op &op) {
    known[id] = op.nature() == Nature::pure && std::ranges::all_of(op.operands, [&](Id x) -> bool { return known[x]; });
  });
  return known;
}

LaunchValues::LaunchValues(const Function &function) : computed_(function.ops.size()) {
  const std::vector<bool> known = find_known_at_launch(function);
  std::vector<Id> roots;
  function.walk([&](Id id, const Op &op) {
    computed_[id] = known[id] && !op.operands.empty();
    if (known[id] || op.code == Code::result)
      return;
    for (const Id operand : op.operands)
      if (computed_[operand] && values_.emplace(operand, std::ssize(roots)).second)
        roots.push_back(operand);
    if (op.code == Code::parallel && op.role != Role::threads)
      std::ranges::copy_if(op.extents().subspan(1), std::back_inserter(divisors_), [&](Id extent) {
        return !function.constant(extent) && std::ranges::count(divisors_, extent) == 0;
      });
  });
  slice_ = Slice(function, std::move(roots));
}

std::optional<int> LaunchValues::position(Id id) const {
  const auto found = values_.find(id);
  return found == values_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<int> LaunchValues::position_of_divisor(Id extent) const {
  const auto found = std::ranges::find(divisors_, extent);
  if (found == divisors_.end())
    return std::nullopt;
  return static_cast<int>(std::ssize(values_) + divisor_words * (found - divisors_.begin()));
}

void LaunchValues::compute(std::span<const std::int64_t> inputs, std::span<std::int64_t> words) const {
  Scratch<1024> scratch;
  std::pmr::vector<std::int64_t> all(slice_.steps().size(), &scratch);
  slice_.evaluate([&](const Slice::Step &leaf) { return inputs[leaf.op->value]; }, all);
  std::ranges::transform(slice_.roots(), words.begin(), [&](int root) { return all[root]; });
}

/// Rounding up errs by less than the divisor, which no dividend below 2^63, or 2^31, can magnify to a whole step.
void LaunchValues::write_divisor(std::int64_t extent, std::span<std::int64_t, divisor_words> words) {
  words[shift] = static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(extent - 1)));
  const Wide inverse = ((Wide{1} << (63 + words[shift])) + extent - 1) / extent;
  words[inverse_64] = static_cast<std::int64_t>(inverse);
  words[inverse_32] = static_cast<std::int64_t>(((inverse - 1) >> 32) + 1);
  words[negative] = -extent;
}

} // namespace ravel::ir
