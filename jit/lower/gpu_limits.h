#pragma once

// How work is split on a GPU, where the generated code and the host must agree.

#include <cstdint>

namespace ravel::jit {

/// A row goes to one thread, to a group of lanes, or past these lengths to a warp.
constexpr std::int64_t longest_row_of_thread = 32;
constexpr std::int64_t longest_row_of_group = 256;
constexpr int lanes_in_group = 8;

/// A combining task that is given more partial results leaves fewer behind them, and is run again.
constexpr std::int64_t most_combined_at_once = 128;

} // namespace ravel::jit
