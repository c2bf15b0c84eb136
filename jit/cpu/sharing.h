#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>

namespace ravel::jit {

/// Less work than this is done before it could be handed to a thread that is awake.
constexpr double nanoseconds_worth_a_trial = 2'000;
/// More is worth waking threads for.
constexpr double nanoseconds_worth_threads = 30'000;

/// Whether threads pay for a loop between those two depends on how closely its runs follow each other, and on how far
/// apart the cores are. So every so often some runs are timed with threads and some without.
/// Concurrent launches may lose each other's updates, which only spoils a trial.
class SharingTrials {
public:
  struct Turn {
    bool shares;
    bool is_timed;
  };

  Turn next() {
    const int run = runs_.load(relaxed);
    runs_.store((run + 1) % period, relaxed);
    if (run == 0)
      for (std::atomic<double> &best : best_)
        best.store(HUGE_VAL, relaxed);
    if (run >= 2 * trial_runs)
      return {best_[1].load(relaxed) < best_[0].load(relaxed), false};
    return {run >= trial_runs, run % trial_runs >= trial_runs - timed_runs};
  }

  void record(Turn turn, double nanoseconds_per_unit) {
    std::atomic<double> &best = best_[turn.shares ? 1 : 0];
    best.store(std::min(best.load(relaxed), nanoseconds_per_unit), relaxed);
  }

private:
  static constexpr std::memory_order relaxed = std::memory_order_relaxed;
  static constexpr int period = 1024;
  /// Threads wake and data moves to their caches during the first of these.
  static constexpr int trial_runs = 32;
  static constexpr int timed_runs = 8;

  std::atomic<int> runs_ = 0;
  std::array<std::atomic<double>, 2> best_{}; ///< alone, and shared
};

} // namespace ravel::jit
