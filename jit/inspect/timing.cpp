#include "jit/launch/stopwatch.h"

#include <ravel/inspect.h>

#include <algorithm>

namespace ravel {
namespace {

using jit::Stopwatch;

constexpr double shortest_sample = 500e-6;
constexpr int most_repeats = 100'000;
constexpr int fewest_rounds = 3;
constexpr int progress_steps = 100;

/// Seconds per run.
double sample(const TimedAction &action, int repeats) {
  if (action.sample)
    return action.sample();
  Stopwatch watch;
  double taken = 0;
  for (int i = 0; i < repeats; ++i) {
    if (action.prepare) {
      taken += watch.seconds();
      action.prepare();
      watch.lap();
    }
    action.run();
  }
  return (taken + watch.seconds()) / repeats;
}

/// Preparing counts here, or a quick action on large data would take far more than its share of the time.
int repeats_for(const TimedAction &action) {
  if (action.sample)
    return 1;
  sample(action, 1);
  const Stopwatch watch;
  sample(action, 1);
  return static_cast<int>(std::min<double>(shortest_sample / watch.seconds(), most_repeats)) + 1;
}

Timing summarize(std::vector<double> samples) {
  std::ranges::sort(samples);
  const std::size_t count = samples.size();
  const double spread = (samples[count - 1 - count / 4] - samples[count / 4]) / 2;
  return {samples.front(), samples[count / 2], spread, static_cast<int>(count)};
}

} // namespace

std::vector<Timing> time_in_turns(const std::vector<TimedAction> &actions, const BenchmarkOptions &options) {
  int reported = -1;
  const auto report = [&](double fraction) {
    if (const int done = static_cast<int>(fraction * progress_steps); options.progress && done > reported)
      options.progress(reported = done, progress_steps, "timing");
  };
  report(0);
  std::vector<int> repeats(actions.size());
  std::ranges::transform(actions, repeats.begin(), repeats_for);

  std::vector<std::vector<double>> samples(actions.size());
  const Stopwatch watch;
  double fraction = 0;
  for (int round = 1; fraction < 1; ++round) {
    for (std::size_t i = 0; i < actions.size(); ++i)
      samples[i].push_back(sample(actions[i], repeats[i]));
    const double of_time = options.seconds > 0 ? watch.seconds() / options.seconds : 1;
    fraction = std::min({1.0, of_time, static_cast<double>(round) / fewest_rounds});
    report(fraction);
  }
  std::vector<Timing> timings(actions.size());
  std::ranges::transform(samples, timings.begin(), summarize);
  return timings;
}

} // namespace ravel
