#include "bench/timing.h"

#include <algorithm>
#include <chrono>

namespace bench {
namespace {

double time_of(const std::function<void()> &action, int repeats) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i)
    action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

} // namespace

std::vector<Timing> time_in_turns(const std::vector<std::function<void()>> &actions, double seconds) {
  constexpr double shortest_sample = 500e-6;
  constexpr int fewest_rounds = 3;
  std::vector<int> repeats;
  for (const auto &action : actions) {
    action();
    repeats.push_back(static_cast<int>(shortest_sample / time_of(action, 1)) + 1);
  }
  std::vector<std::vector<double>> samples(actions.size());
  for (int round = 0; round < fewest_rounds || seconds > 0; ++round)
    for (std::size_t i = 0; i < actions.size(); ++i) {
      const double taken = time_of(actions[i], repeats[i]);
      samples[i].push_back(taken / repeats[i]);
      seconds -= taken;
    }
  std::vector<Timing> timings;
  for (std::vector<double> &each : samples) {
    std::ranges::sort(each);
    timings.push_back({each.front(), each[each.size() / 2]});
  }
  return timings;
}

} // namespace bench
