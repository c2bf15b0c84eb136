#pragma once

#include "kernels-ir/ir/ir.h"

#include <ravel/detail/function_ref.h>

#include <memory_resource>

namespace ravel::ir {

/// The operations that some values depend on, in an order that the host can evaluate.
class Slice {
public:
  struct Step {
    const Op *op;
    Id id;
    bool is_leaf;
    std::array<int, 3> operands{}; ///< positions of earlier steps
  };

  Slice() = default;
  /// `operands_of` gives what a value is computed from, or nothing for a leaf. By default, pure operations are
  /// followed.
  Slice(const Function &function, std::vector<Id> roots, FunctionRef<std::vector<Id>(Id)> operands_of);
  Slice(const Function &function, std::vector<Id> roots);

  std::span<const Step> steps() const { return steps_; }
  int position(Id id) const;

  /// Finds the word of each step. `leaf(step)` gives those that are not constants or computed.
  template <class Leaf> void evaluate(const Leaf &leaf, std::span<std::int64_t> words) const {
    auto word = words.begin();
    for (const Step &step : steps_)
      *word++ = !step.is_leaf ? compute(step, words) : step.op->code == Code::constant ? step.op->value : leaf(step);
  }
  /// Positions of the roots, in the order given.
  std::span<const int> roots() const { return roots_; }

private:
  std::int64_t compute(const Step &step, std::span<const std::int64_t> words) const;

  std::vector<Step> steps_;
  std::vector<int> roots_;
};

} // namespace ravel::ir
