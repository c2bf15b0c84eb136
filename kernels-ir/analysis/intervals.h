#pragma once

// What the host can tell about a kernel's integers at launch, from its inputs and the bounds of its loops.

#include "kernels-ir/analysis/slice.h"
#include "kernels-ir/analysis/survey.h"

namespace ravel::ir {

/// Closed at both ends. It is empty for a value in a loop that never runs.
struct Interval {
  Wide low;
  Wide high;

  bool is_empty() const { return low > high; }
  bool is_exact() const { return low == high; }
};

inline Interval whole(Scalar type) { return {lowest(type), highest(type)}; }

/// Of a pure operation on integers. Where it has fewer than three operands, the last is given again.
Interval range_after(const Op &op, const Interval &a, const Interval &b, const Interval &c);

/// One value for a loop's index, in place of its whole range.
struct Pin {
  Id index;
  Wide value;
};

class Intervals {
public:
  Intervals() = default;
  Intervals(const Survey &survey, std::vector<Id> values);

  class Found {
  public:
    Found(const Slice &slice, std::pmr::memory_resource *memory) : slice_(&slice), intervals_(memory) {}
    /// Of one of the values, or of anything that they are computed from.
    const Interval &operator[](Id id) const { return intervals_[slice_->position(id)]; }

  private:
    friend Intervals;
    const Slice *slice_;
    std::pmr::vector<Interval> intervals_;
  };

  Found evaluate(std::span<const std::int64_t> inputs, std::pmr::memory_resource *memory,
                 std::span<const Pin> pins = {}) const;

private:
  Slice slice_;
  const Survey *survey_ = nullptr;
};

/// By operation: whether a launch may find it a smaller range than that of a wide type.
std::vector<bool> find_boundable(const Survey &survey);

} // namespace ravel::ir
