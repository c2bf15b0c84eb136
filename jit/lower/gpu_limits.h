#pragma once

// How work is split on a GPU, where the generated code and the host must agree.

#include "kernels-ir/analysis/schedule.h"

#include <algorithm>

namespace ravel::jit {

/// Whether its loop holds parallel loops, which its threads share.
inline bool has_rows(const ir::Function &function, const ir::Task &task) {
  return task.kind == ir::Task::Kind::parallel && function[task.loop].role == ir::Role::plain &&
         function.contains(function[task.loop], ir::Code::parallel);
}

/// The pieces of all the rows in a task's loop share one table of partial results, whose entries have this many words.
inline int largest_partial_size(const ir::Function &function, const ir::Op &outer) {
  int words = 0;
  function.walk(outer.blocks[0], [&](ir::Id, const ir::Op &op) {
    if (op.code == ir::Code::parallel)
      words = std::max(words, partial_size(function, op));
  });
  return words;
}

/// A row goes to one thread, to a group of lanes, or past these lengths to a warp. huge_rows.cpp takes the longest.
constexpr std::int64_t longest_row_of_thread = 32;
constexpr std::int64_t longest_row_of_group = 256;
constexpr int lanes_in_group = 8;

/// A combining task that is given more partial results leaves fewer behind them, and is run again.
constexpr std::int64_t most_combined_at_once = 128;

/// What a launch of a task with rows does.
enum class Phase : std::uint8_t {
  start,  ///< its iterations, from the beginning
  pieces, ///< a piece of a huge row in each warp
  resume, ///< what is left for the warps that were suspended at those rows
};

/// The second parameter of a task with rows.
enum RowWord : std::uint8_t {
  phase_word,
  longest_of_warp_word, ///< longer rows are huge; all bits are set where none may be
  most_huge_rows_word,
  log_of_pieces_word, ///< the huge rows are cut into fewer than 2 to this power, and one more for each row
  piece_results_word, ///< the address of a partial result for each piece
  // Addresses of a zeroed list of huge rows, which has one word more than there may be rows, and of the warps' states.
  list_word,
  states_word,
  // The same for the warps that this launch suspends.
  next_list_word,
  next_states_word,
  row_words,
};

/// The states have room for so many words of each lane for each huge row. Larger states leave room for fewer rows.
constexpr int usual_state_words = 16;
constexpr int log_of_most_huge_rows = 11;
/// A piece has 2 to at least this power of items.
constexpr int log_of_shortest_piece = 10;

} // namespace ravel::jit
