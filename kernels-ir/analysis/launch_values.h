#pragma once

// The values that follow from the inputs alone. The host computes them once, where a GPU would in each thread.

#include "kernels-ir/analysis/slice.h"

#include <unordered_map>

namespace ravel::ir {

/// By operation. Constants and inputs are among them.
std::vector<bool> find_known_at_launch(const Function &function);

/// Words that come after a function's inputs: first the values that tasks use, then three for each divisor.
class LaunchValues {
public:
  explicit LaunchValues(const Function &function);

  int size() const { return static_cast<int>(values_.size() + 3 * divisors_.size()); }
  /// Whether the host computes it. It has a position only if something else needs it.
  bool is_computed(Id id) const { return computed_[id]; }
  std::optional<int> position(Id id) const;
  /// Of the words m, s and -d for an extent d of a loop over several axes: x / d is `(2x * m) >> (64 + s)`.
  std::optional<int> position_of_divisor(Id extent) const;

  void compute(std::span<const std::int64_t> inputs, std::span<std::int64_t> words) const;

private:
  std::vector<bool> computed_;
  std::unordered_map<Id, int> values_;
  std::vector<Id> divisors_;
  Slice slice_;
};

} // namespace ravel::ir
