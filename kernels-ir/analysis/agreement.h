#pragma once

// Which threads of an explicit grid agree on a value, or reach an operation together.

#include "kernels-ir/ir/ir.h"

namespace ravel::ir {

class Agreement {
public:
  /// Throws for a barrier that only some threads of a block may reach, and likewise for a warp's operations.
  Agreement(const Function &function, const Op &threads);
  static void check(const Function &function, const Op &threads) { const Agreement found(function, threads); }

  /// Whether a target that runs a block's threads in turns must run this once for the block, between the turns:
  /// a barrier, the control flow around one, and what steers that.
  bool runs_once(Id id) const { return once_[id]; }

private:
  /// The largest group that is sure to agree.
  enum class Among : std::uint8_t { block, warp, thread };

  struct OpenLoop {
    Id id;
    Among staying; ///< who agrees on still being in this iteration
  };

  void visit(const Block &block, Id owner, Among control);
  void visit_exit(const Op &exit, Among control);
  Among value_of(const Op &op) const;
  bool splits_at_warps(const Op &op) const;
  void raise(Id id, Among level);
  void find_once();
  void mark_once(Id id);
  /// The loop that an exit leaves or continues; `no_op` for the loop over threads.
  Id target_of(Id exit) const;
  bool is_inside(Id id, Id outer) const;

  const Function &f_;
  const Op &threads_;
  std::vector<Among> values_;  ///< for a loop, who agrees on its iterations
  std::vector<Among> control_; ///< who reaches an operation together
  std::vector<Id> owners_;
  std::vector<bool> in_grid_;
  std::vector<bool> once_;
  std::vector<OpenLoop> loops_;
  bool changed_ = false;
};

} // namespace ravel::ir
