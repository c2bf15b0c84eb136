#include "jit/cuda/row_split.h"

#include "jit/cuda/cuda.h"

#include <algorithm>
#include <bit>

namespace ravel::jit {
namespace {

/// Each round costs two launches, whether or not there is a huge row.
constexpr int most_rounds = 4;
constexpr std::int64_t fewest_items = 16'384;
constexpr std::int64_t shortest_huge_row = 4096;
constexpr std::int64_t fewest_huge_rows = 32;
constexpr std::int64_t most_huge_rows = 1 << log_of_most_huge_rows;
constexpr std::int64_t fewest_pieces = 32;
/// They fill the largest GPUs.
constexpr std::int64_t most_pieces = 8192;

} // namespace

TaskRows::TaskRows(const Function &function, const Op &outer) : partial_words(largest_partial_size(function, outer)) {
  const std::vector<bool> known_at_launch = find_known_at_launch(function);
  function.walk(outer.blocks[0], [&](Id, const Op &op) {
    // A row in a serial loop may be met again.
    if (op.code == Code::parallel || (op.repeats() && function.contains(op, Code::parallel)))
      rounds = std::min(rounds + 1, most_rounds);
    if (op.code != Code::parallel)
      return;

    if (known_at_launch[op.operands[0]])
      known_lengths.push_back(op.operands[0]);
    else
      has_other_lengths = true;
  });
}

RowSplit::RowSplit(const TaskRows &rows, std::int64_t items, std::int64_t longest, std::int64_t most_blocks)
    : longest_of_warp_(std::max(shortest_huge_row, items / most_huge_rows)),
      most_rows_(
          std::clamp(round_up(items / longest_of_warp_, block_size / warp_size), fewest_huge_rows, most_huge_rows)),
      pieces_(std::bit_ceil<std::uint32_t>(std::clamp(items >> log_of_shortest_piece, fewest_pieces, most_pieces))),
      rounds_(items >= fewest_items && longest > longest_of_warp_ && warps(Phase::pieces) <= most_blocks ? rows.rounds
                                                                                                         : 0),
      partial_words_(rows.partial_words) {}

std::int64_t RowSplit::warps(Phase phase) const { return most_rows_ + (phase == Phase::pieces ? pieces_ : 0); }

std::int64_t RowSplit::zeroed_bytes() const { return (rounds_ + 1) * list_bytes(); }

std::int64_t RowSplit::bytes() const {
  return zeroed_bytes() + 8 * partial_words_ * warps(Phase::pieces) + std::min(rounds_, 2) * state_bytes();
}

RowWords RowSplit::words(Phase phase, int round, std::int64_t memory) const {
  const auto states = [&](int of_round) { return memory + bytes() - (1 + of_round % 2) * state_bytes(); };
  RowWords words{};
  words[phase_word] = static_cast<int>(phase);
  words[longest_of_warp_word] = round < rounds_ ? longest_of_warp_ : -1;
  words[most_huge_rows_word] = most_rows_;
  words[log_of_pieces_word] = std::countr_zero(static_cast<std::uint64_t>(pieces_));
  words[piece_results_word] = memory + zeroed_bytes();
  words[list_word] = memory + (round - 1) * list_bytes();
  words[states_word] = states(round + 1);
  words[next_list_word] = memory + round * list_bytes();
  words[next_states_word] = states(round);
  return words;
}

} // namespace ravel::jit
