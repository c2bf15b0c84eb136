// ravel-bench: runs the groups in bench/groups. It exits with 1 if any result is wrong.

#include "bench/harness/bench.h"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <sched.h>

namespace bench {
namespace {

class ScratchFolder {
public:
  ScratchFolder() : path_(std::filesystem::temp_directory_path() / "ravel-bench-XXXXXX") {
    if (!mkdtemp(path_.data()))
      throw fmt::system_error(errno, "cannot make {}", path_);
  }
  ScratchFolder(const ScratchFolder &) = delete;
  ScratchFolder &operator=(const ScratchFolder &) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string &path() const { return path_; }

private:
  std::string path_;
};

/// Each count once, with 0 and any excess as the cores that this process may use.
std::vector<int> real_counts(std::vector<int> threads) {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  const int cores = CPU_COUNT(&allowed);
  for (int &count : threads)
    count = count == 0 ? cores : std::min(count, cores);
  std::ranges::sort(threads);
  threads.erase(std::ranges::unique(threads).begin(), threads.end());
  return threads;
}

void add_options(CLI::App &app, Settings &settings, std::vector<std::string> &chosen) {
  std::vector<std::string> names;
  std::string footer = "Groups:";
  for (const Group &group : Group::all()) {
    names.push_back(group.name);
    footer += fmt::format("\n  {:<12}{}", group.name, group.summary);
  }
  app.footer(footer);
  app.add_option("group", chosen, "The groups to run; all but soak if none is named")->check(CLI::IsMember(names));
  app.add_option("--filter", settings.filter, "Only the cases whose names contain this regular expression");
  app.add_option("--threads", settings.threads, "Counts of threads, with commas; 0 is all")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::NonNegativeNumber)
      ->default_str("1,0");
  app.add_flag("--quick", settings.quick, "Check the results on small inputs, and time nothing");
  app.add_option("--seconds", settings.seconds, "The time for each case")->capture_default_str();
  app.add_option_function<std::string>(
         "--isa", [&](const std::string &isa) { settings.isa = isa == "avx2" ? ravel::Isa::avx2 : ravel::Isa::native; },
         "The instructions that Ravel and the C++ peers may use")
      ->check(CLI::IsMember({"native", "avx2"}));
  app.add_option("--python", settings.python, "The Python of the peers' environment")
      ->envname("RAVEL_BENCH_PYTHON")
      ->check(CLI::ExistingFile);
  app.add_option("--json", settings.json, "Append a line of JSON for each result to this file");
}

bool run(Settings settings, const std::vector<std::string> &chosen) {
  const ScratchFolder scratch;
  settings.scratch = scratch.path();
  settings.threads = real_counts(settings.threads.empty() ? std::vector{1, 0} : settings.threads);
  setenv("RAVEL_CACHE_DIR", settings.cache().c_str(), 1);
  if (!settings.quick)
    fmt::print("Each line has the median time per item, its spread, and the speed against the best peer.\n");
  bool all_right = true;
  for (const Group &group : Group::all()) {
    if (chosen.empty() ? group.order == Group::Order::if_named && !settings.quick
                       : std::ranges::count(chosen, group.name) == 0)
      continue;
    fmt::print("\n== {}: {}\n", group.name, group.summary);
    Bench bench(settings, group.name);
    group.run(bench);
    all_right &= bench.all_right();
  }
  return all_right;
}

} // namespace
} // namespace bench

int main(int argc, char **argv) try {
  bench::Settings settings;
  std::vector<std::string> chosen;
  CLI::App app("Times Ravel and its peers in turns, and checks every result.", "ravel-bench");
  bench::add_options(app, settings, chosen);
  CLI11_PARSE(app, argc, argv);
  return bench::run(settings, chosen) ? 0 : 1;
} catch (const std::exception &error) {
  fmt::print(stderr, "ravel-bench: {}\n", error.what());
  return 1;
}
