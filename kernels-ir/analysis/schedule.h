#pragma once

// Splits a kernel into what the host does and the tasks that a target runs. It is the same for every target.

#include "kernels-ir/analysis/slice.h"

#include <map>

namespace ravel::ir {

/// One compiled function.
struct Task {
  enum class Kind : std::uint8_t {
    serial,   ///< runs `ops` once
    parallel, ///< runs `ops`, then its share of `loop`, and leaves a partial result for each reduction
    combine,  ///< runs `ops`, then folds the partial results of `loop` into its variables
  };
  Kind kind;
  Id loop = no_op;
  /// In order. Pure values from outside the task are among them, computed again rather than passed.
  Block ops{};
  /// Values and variables that it finds in the frame, and indices of the host's loops.
  std::vector<Id> imports{};
  /// Those that it leaves in the frame.
  std::vector<Id> exports{};
};

/// A statement of the host's program.
struct Step {
  enum class Kind : std::uint8_t { serial, parallel, branch, count, repeat, exit, result };
  Kind kind;
  const Op *op = nullptr;
  int task = -1;  ///< a parallel loop with reductions has its combining task next
  Slice values{}; ///< the extents, then those of a grid's blocks; or the condition, bounds or returned leaves
  std::vector<Step> body{};
  std::vector<Step> otherwise{};
};

struct Schedule {
  explicit Schedule(const Function &function);

  std::vector<Task> tasks;
  std::vector<Step> steps;
  /// The frame is an array of words in the target's memory that carries values from task to task, and to the host.
  std::map<Id, int> frame_slots;
  /// The host hands these to tasks beside the inputs. Each has the position of its loop's depth.
  std::map<Id, int> host_indices;
  int loop_depth = 0;
  bool can_fail = false;
};

/// In words. Each reduction has a flag that says if there is a value, then its leaves.
int partial_size(const Function &function, const Op &loop);

} // namespace ravel::ir
