#pragma once

#include <functional>
#include <vector>

namespace bench {

/// In seconds.
struct Timing {
  double best;
  double median;
};

/// Times the actions in turns for about `seconds`, so that a noisy machine disturbs them all alike.
/// Each runs once beforehand, and quick ones are repeated until a sample is long enough for the clock.
std::vector<Timing> time_in_turns(const std::vector<std::function<void()>> &actions, double seconds);

} // namespace bench
