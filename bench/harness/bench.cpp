#include "bench/harness/bench.h"

#include "bench/harness/report.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <regex>
#include <thread>

namespace bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double turn_seconds = 2e-3;
/// A run this long hides the waking of threads and the filling of caches.
constexpr double needs_no_warm_up = 20e-3;
/// A variant that is this much slower in a trial than another of its name is not timed further.
constexpr double hopeless_ratio = 1.5;
constexpr int most_variants = 2;
/// oneTBB's workers look for more work for less than this before they sleep.
constexpr std::chrono::milliseconds settling_time{1};

std::vector<Group> &groups() {
  static std::vector<Group> all;
  return all;
}

template <class Work> double seconds_of(const Work &work) {
  const auto start = Clock::now();
  work();
  return std::chrono::duration<double>(Clock::now() - start).count();
}

double seconds_of_runs(const Contender &contender, int repeats) {
  if (contender.run_timed)
    return contender.run_timed(repeats);
  if (!contender.prepare)
    return seconds_of([&] {
      for (int i = 0; i < repeats; ++i)
        contender.run();
    });
  double seconds = 0;
  for (int i = 0; i < repeats; ++i) {
    contender.prepare();
    seconds += seconds_of(contender.run);
  }
  return seconds;
}

/// A contender and what its trial showed.
class Entry {
public:
  Entry(const Contender &contender, int threads) : contender_(&contender), threads_(threads) {
    // By the wall clock, or a quick run with a slow preparation would take far more than its share of the time.
    while (seconds_of([&] { trial_ = seconds_per_run(); }) < turn_seconds)
      repeats_ *= 2;
    rest();
    trial_ = std::min(trial_, trial_ < needs_no_warm_up ? take_turn() : trial_);
  }

  const Contender &contender() const { return *contender_; }
  double trial() const { return trial_; }

  /// Seconds per run.
  double take_turn() const {
    if (trial_ < needs_no_warm_up)
      seconds_of_runs(*contender_, repeats_ / 4 + 1);
    const double seconds = seconds_per_run();
    rest();
    return seconds;
  }

private:
  double seconds_per_run() const { return seconds_of_runs(*contender_, repeats_) / repeats_; }

  void rest() const {
    if (contender_->rest)
      contender_->rest();
    if (threads_ > 1)
      std::this_thread::sleep_for(settling_time);
  }

  const Contender *contender_;
  int threads_;
  int repeats_ = 1;
  double trial_ = 0;
};

/// The fastest variant of each name.
std::vector<Outcome> time(std::span<const Contender *const> contenders, int threads, double seconds) {
  std::vector<Entry> tried, entries;
  for (const Contender *contender : contenders)
    tried.emplace_back(*contender, threads);
  std::ranges::copy_if(tried, std::back_inserter(entries), [&](const Entry &entry) {
    const auto variants_faster_by = [&](double ratio) {
      return std::ranges::count_if(tried, [&](const Entry &other) {
        return other.contender().name == entry.contender().name && other.trial() * ratio < entry.trial();
      });
    };
    return variants_faster_by(hopeless_ratio) == 0 && variants_faster_by(1) < most_variants;
  });

  std::vector<ravel::TimedAction> actions(entries.size());
  for (std::size_t i = 0; i < entries.size(); ++i)
    actions[i].sample = [&entry = entries[i]] { return entry.take_turn(); };
  const std::vector<ravel::Timing> timings = ravel::time_in_turns(actions, {.seconds = seconds});

  std::vector<Outcome> outcomes;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const Outcome outcome{&entries[i].contender(), Status::timed, timings[i]};
    const auto rival = std::ranges::find(outcomes, outcome.contender->name, [](auto &o) { return o.contender->name; });
    if (rival == outcomes.end())
      outcomes.push_back(outcome);
    else if (outcome.timing.median < rival->timing.median)
      *rival = outcome;
  }
  return outcomes;
}

Status check(const Contender &contender) {
  if (!contender.skipped.empty())
    return Status::skipped;
  const bool right = contender.check ? contender.check() : contender.role == Role::limit;
  if (contender.rest)
    contender.rest();
  return right ? Status::right : Status::wrong;
}

} // namespace

bool Bench::wants(std::string_view name) const {
  return std::regex_search(name.begin(), name.end(), std::regex(settings.filter));
}

std::vector<double> Bench::measure(const Case &work) {
  std::vector<double> seconds(work.contenders.size(), NAN);
  if (!wants(work.name))
    return seconds;
  std::vector<const Contender *> to_time;
  std::vector<Outcome> untimed;
  for (const Contender &contender : work.contenders) {
    const Status status = check(contender);
    all_right_ &= status != Status::wrong;
    if (status == Status::right && times_)
      to_time.push_back(&contender);
    else
      untimed.push_back({&contender, status});
  }
  std::vector<Outcome> outcomes =
      to_time.empty() ? std::vector<Outcome>() : time(to_time, work.threads, settings.seconds);
  for (const Outcome &outcome : outcomes)
    seconds[outcome.contender - work.contenders.data()] = outcome.timing.median;
  outcomes.insert(outcomes.end(), untimed.begin(), untimed.end());
  print_outcomes(work, outcomes);
  if (!settings.json.empty())
    append_json(settings, group_, work, outcomes);
  return seconds;
}

Group::Group(std::string name, std::string summary, void (*run)(Bench &), Order order)
    : name(std::move(name)), summary(std::move(summary)), run(run), order(order) {
  groups().push_back(*this);
  std::ranges::sort(groups(), {}, [](const Group &group) { return std::tie(group.order, group.name); });
}

std::span<const Group> Group::all() { return groups(); }

bool agrees(std::span<const double> found, std::span<const double> expected, Tolerance tolerance) {
  if (found.size() != expected.size())
    return false;
  double outliers = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const double allowed = tolerance.absolute + tolerance.relative * std::abs(expected[i]);
    outliers += found[i] == expected[i] || std::abs(found[i] - expected[i]) <= allowed ? 0 : 1;
  }
  return outliers <= tolerance.outliers * static_cast<double>(found.size());
}

} // namespace bench
