#pragma once

// The host's side of jit/lower/huge_rows.cpp: which rows count as huge, and the memory that their pieces need.

#include "jit/lower/gpu_limits.h"
#include "jit/program.h"

#include <array>

namespace ravel::jit {

/// The parallel loops inside a task's own.
struct TaskRows {
  TaskRows(const Function &function, const Op &outer);

  /// How often one warp can have its huge rows split. After that it runs them itself.
  int rounds = 0;
  int partial_words;
  std::vector<Id> known_lengths;
  bool has_other_lengths = false;
};

using RowWords = std::array<std::int64_t, row_words>;

/// For one run of a task. All but its addresses follows from the sizes of the data, so that results repeat.
class RowSplit {
public:
  /// `items` is what the rows are expected to hold in all, and `longest` what one of them might.
  RowSplit(const TaskRows &rows, std::int64_t items, std::int64_t longest, std::int64_t most_blocks);

  int rounds() const { return rounds_; }
  /// Of a launch.
  std::int64_t warps(Phase phase) const;
  std::int64_t bytes() const;
  /// At the start of that memory.
  std::int64_t zeroed_bytes() const;
  /// For a launch in that round, counted from 1, or for the first launch in round 0.
  RowWords words(Phase phase, int round, std::int64_t memory) const;

private:
  std::int64_t list_bytes() const { return 8 * (1 + most_rows_); }
  std::int64_t state_bytes() const { return 8 * most_rows_ * usual_state_words * warp_size; }

  std::int64_t longest_of_warp_;
  std::int64_t most_rows_;
  std::int64_t pieces_;
  int rounds_;
  int partial_words_;
};

} // namespace ravel::jit
