#pragma once

// What a group of benchmarks is written with. A group is one file in bench/groups that defines a `Group`.

#include <ravel/device.h>

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace bench {

struct Settings {
  /// Small inputs, and no timing: only the results are checked.
  bool quick = false;
  std::string filter;
  /// Each is a real count, never 0.
  std::vector<int> threads;
  ravel::Isa isa = ravel::Isa::native;
  /// For each case.
  double seconds = 0.5;
  /// The interpreter of the peers' environment, or empty.
  std::string python;
  /// The file that gets a line of JSON for each result, or empty.
  std::string json;
  /// An empty folder, which is removed at the end.
  std::filesystem::path scratch;

  /// Ravel's disk cache in this run.
  std::filesystem::path cache() const { return scratch / "cache"; }
  ravel::Device cpu(int count) const { return ravel::cpu({.threads = count, .isa = isa}); }
};

enum class Role : std::uint8_t {
  ours,
  peer,
  limit, ///< what the machine can do at best, such as `memcpy`
};

struct Contender {
  /// Contenders of one name are variants, such as builds with other options. The fastest stands for the name.
  std::string name;
  Role role = Role::peer;
  std::function<void()> run{};
  /// Runs the work once from a known start, and says whether the result is right. Only a limit may go without.
  std::function<bool()> check{};
  /// Comes before each timed run, and is not timed.
  std::function<void()> prepare{};
  /// Comes after each turn, to stop threads that would spin through the next contender's.
  std::function<void()> rest{};
  /// In place of `run`, for work with a clock of its own: does it that many times, and gives the seconds in all.
  std::function<double(int repeats)> run_timed{};
  std::string variant{};
  /// What a reader must know to compare it, such as another layout.
  std::string note{};
  /// Why it cannot take part, if so.
  std::string skipped{};
  /// Of a compiler, which the report cannot find out.
  std::string version{};
};

struct Case {
  std::string name;
  double items = 1;
  int threads = 1;
  std::vector<Contender> contenders{};
};

class Bench {
public:
  Bench(Settings settings, std::string group) : settings(std::move(settings)), group_(std::move(group)) {}

  /// Whether the filter lets a case of this name run. Ask before making its data.
  bool wants(std::string_view name) const;
  /// Checks the contenders, times them in turns, and reports. It gives the median seconds of each, or NaN if untimed.
  std::vector<double> measure(const Case &work);
  /// For a result that the group has checked and printed itself.
  void record(bool is_right) { all_right_ &= is_right; }
  /// From now on, as with `Settings::quick`.
  void check_only() { times_ = false; }
  bool times() const { return times_; }
  bool all_right() const { return all_right_; }

  const Settings settings;

private:
  std::string group_;
  bool times_ = !settings.quick;
  bool all_right_ = true;
};

/// Defining one at namespace scope adds it to ravel-bench.
struct Group {
  enum class Order : std::uint8_t {
    first,
    by_name,
    if_named, ///< last, and only if it is asked for or the run is quick
  };

  Group(std::string name, std::string summary, void (*run)(Bench &), Order order = Order::by_name);
  static std::span<const Group> all();

  std::string name;
  std::string summary;
  void (*run)(Bench &);
  Order order;
};

struct Tolerance {
  double relative = 0;
  double absolute = 0;
  /// The share of the values that may be further off.
  double outliers = 0;
};

bool agrees(std::span<const double> found, std::span<const double> expected, Tolerance tolerance = {});

} // namespace bench
