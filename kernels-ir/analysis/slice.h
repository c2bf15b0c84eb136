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

  /// The word of each step. `leaf` gives those that are not constants or computed.
  std::pmr::vector<std::int64_t> evaluate(FunctionRef<std::int64_t(const Step &)> leaf,
                                          std::pmr::memory_resource *memory) const;
  /// Positions of the roots, in the order given.
  std::span<const int> roots() const { return roots_; }

private:
  std::vector<Step> steps_;
  std::vector<int> roots_;
};

} // namespace ravel::ir
