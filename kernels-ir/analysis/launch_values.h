#pragma once

// The values that follow from the inputs alone. The host computes them once, where a GPU would in each thread.

#include "kernels-ir/analysis/slice.h"

#include <unordered_map>

namespace ravel::ir {

/// By operation. Constants and inputs are among them.
std::vector<bool> find_known_at_launch(const Function &function);

/// Words that come after a function's inputs: first the values that tasks use, then some for each divisor.
class LaunchValues {
public:
  /// For an extent d of a loop over several axes. With n bits, x / d is `(2x * inverse) >> (n + shift)`.
  enum DivisorWord : std::uint8_t { inverse_64, inverse_32, shift, negative, divisor_words };

  explicit LaunchValues(const Function &function);

  int size() const { return static_cast<int>(values_.size() + divisor_words * divisors_.size()); }
  /// Whether the host computes it. It has a position only if something else needs it.
  bool is_computed(Id id) const { return computed_[id]; }
  std::optional<int> position(Id id) const;
  /// Of its first word.
  std::optional<int> position_of_divisor(Id extent) const;

  void compute(std::span<const std::int64_t> inputs, std::span<std::int64_t> words) const;
  /// A divisor may depend on the data, so its words are written only when its loop is about to run.
  static void write_divisor(std::int64_t extent, std::span<std::int64_t, divisor_words> words);

private:
  std::vector<bool> computed_;
  std::unordered_map<Id, int> values_;
  std::vector<Id> divisors_;
  Slice slice_;
};

} // namespace ravel::ir
