#pragma once

// Which 64-bit integers a GPU can hold in 32 bits, on conditions that each launch checks.

#include "kernels-ir/analysis/intervals.h"

namespace ravel::ir {

/// Needs addresses. It assumes that the sizes, strides and bounds that a launch knows are below `limit`, and finds
/// the ranges of what is computed from them.
class NarrowValues {
public:
  /// So that the sum of two such numbers fits too.
  static constexpr std::int64_t limit = 1 << 30;

  /// With `bounds_offsets`, the arguments' stored offsets are assumed to be below the limit too.
  NarrowValues(const Function &function, bool bounds_offsets);

  /// Whether it is an i64 that is the sign extension of its low half.
  bool fits(Id id) const;
  /// Whether the operation gives the same on the low halves of its i64 operands.
  bool works_on_halves(Id id) const;
  /// Whether 32 bits can count a parallel loop's iterations, and a step beyond them.
  bool counts_in_halves(const Op &loop) const;

  bool assumes_offsets() const { return assumes_offsets_; }
  /// Whether the other assumptions hold. `value_of` gives what the launch knows.
  bool hold(FunctionRef<std::int64_t(Id)> value_of) const;

private:
  void assume_operands(const Op &op, bool is_index);
  Interval range_of(const Op &op) const;

  const Function &f_;
  std::vector<bool> known_;
  std::vector<Interval> ranges_;
  std::vector<Id> assumed_;
  std::vector<const Op *> boxes_; ///< loops over several axes, whose iterations are assumed to be fewer than the limit
  bool assumes_offsets_ = false;
};

} // namespace ravel::ir
