// Runs random kernels against the interpreter, and shrinks each one that disagrees. Kernels run in child processes,
// since a fault may be a crash, a hang, or an error that leaves the GPU unusable.

#include "unittests/differential/trial.h"

#include <fmt/format.h>

#include <charconv>
#include <csignal>
#include <system_error>

#include <execinfo.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ravel::differential {
namespace {

constexpr unsigned seconds_for_a_case = 300;
/// Types and layouts are never freed, so a child does not run more than this.
constexpr std::uint64_t cases_in_a_child = 1000;
constexpr int most_faults = 5;

constexpr const char *verdict_names[] = {"agree",
                                         "fail the same check",
                                         "are refused as overlapping",
                                         "are skipped, for lack of the device",
                                         "differ",
                                         "throw a wrong error",
                                         "crash or hang"};

/// What a child leaves for its parent.
struct Progress {
  std::uint64_t seed; ///< of the case that it is at
  Verdict verdict;
  std::array<char, 4000> reason;
  std::array<std::uint64_t, std::size(verdict_names)> counts;
};

bool is_fault(Verdict verdict) { return verdict >= Verdict::differs; }

Progress &shared_progress() {
  static void *const memory =
      mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    throw std::system_error(errno, std::generic_category(), "mmap");
  return *static_cast<Progress *>(memory);
}

/// A crash that does not recur leaves nothing else to go by.
void print_stack_and_die(int signal, siginfo_t *info, void * /*context*/) {
  std::array<void *, 24> frames{};
  fmt::print(stderr, "signal {} at address {}\n", signal, info->si_addr);
  backtrace_symbols_fd(frames.data(), backtrace(frames.data(), frames.size()), STDERR_FILENO);
  raise(signal);
}

/// Runs cases up to the first fault.
Progress run_in_child(std::uint64_t first, std::uint64_t end, const std::set<std::uint64_t> &cut) {
  Progress &progress = shared_progress() = {first, Verdict::agrees, {}, {}};
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    struct sigaction on_crash{};
    on_crash.sa_sigaction = print_stack_and_die;
    on_crash.sa_flags = SA_SIGINFO | SA_RESETHAND;
    if (cut.empty())
      sigaction(SIGSEGV, &on_crash, nullptr);
    for (std::uint64_t seed = first; seed < end && !is_fault(progress.verdict); ++seed) {
      alarm(seconds_for_a_case);
      progress.seed = seed;
      Pruning pruning{cut, {}};
      const Finding finding = run_trial(random_case(seed, pruning));
      progress.verdict = finding.verdict;
      ++progress.counts[static_cast<int>(finding.verdict)];
      *fmt::format_to_n(progress.reason.data(), progress.reason.size() - 1, "{}", finding.reason).out = '\0';
    }
    _exit(0);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0)
    throw std::system_error(errno, std::generic_category(), "cannot run a child process");
  if (status != 0) {
    progress.verdict = Verdict::crashes;
    ++progress.counts[static_cast<int>(Verdict::crashes)];
    *fmt::format_to(progress.reason.data(), "the process ends with wait status {}", status) = '\0';
  }
  return progress;
}

/// Cuts each point at which the case keeps its verdict without it, until none is left.
void shrink_and_print(Progress fault) {
  Pruning pruning;
  std::string script = script_of(random_case(fault.seed, pruning));
  for (bool has_shrunk = true; std::exchange(has_shrunk, false);)
    for (std::size_t point = 0; point < pruning.met.size(); ++point) {
      Pruning smaller{pruning.cut, {}};
      if (!smaller.cut.insert(pruning.met[point]).second)
        continue;
      std::string candidate = script_of(random_case(fault.seed, smaller));
      if (candidate == script || candidate.size() > script.size() + 20)
        continue;
      if (const Progress tried = run_in_child(fault.seed, fault.seed + 1, smaller.cut);
          tried.verdict == fault.verdict) {
        fault = tried;
        pruning = std::move(smaller);
        script = std::move(candidate);
        has_shrunk = true;
      }
    }
  fmt::print("{}seed {}: {}\n\n", script, fault.seed, fault.reason.data());
}

int run(std::uint64_t first, std::uint64_t end) {
  decltype(Progress::counts) counts{};
  int faults = 0;
  std::uint64_t seed = first;
  while (seed < end && faults < most_faults) {
    const Progress progress = run_in_child(seed, std::min(end, seed + cases_in_a_child), {});
    std::ranges::transform(counts, progress.counts, counts.begin(), std::plus());
    if (is_fault(progress.verdict)) {
      ++faults;
      if (run_in_child(progress.seed, progress.seed + 1, {}).verdict == progress.verdict)
        shrink_and_print(progress);
      else
        fmt::print("seed {}, after those from {} but not alone: {}\n\n", progress.seed, seed, progress.reason.data());
    }
    seed = progress.seed + 1;
    if (seed < end)
      fmt::print("{} kernels so far\n", seed - first);
  }
  fmt::print("Of {} kernels from seed {}:\n", seed - first, first);
  for (std::size_t verdict = 0; verdict < counts.size(); ++verdict)
    if (counts[verdict] > 0)
      fmt::print("{:8} {}\n", counts[verdict], verdict_names[verdict]);
  return faults == 0 ? 0 : 1;
}

std::optional<std::uint64_t> number_in(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

} // namespace
} // namespace ravel::differential

int main(int argc, char **argv) {
  using namespace ravel::differential;
  const std::optional<std::uint64_t> first = argc == 3 ? number_in(argv[1]) : std::nullopt;
  const std::optional<std::uint64_t> second = argc == 3 ? number_in(argv[2]) : std::nullopt;
  if (first && second)
    return run(*first, *first + *second);
  if (second && std::string_view(argv[1]) == "show") {
    Pruning pruning;
    fmt::print("{}", script_of(random_case(*second, pruning)));
    return 0;
  }
  fmt::print(stderr, "usage: ravel-differential FIRST_SEED COUNT\n       ravel-differential show SEED\n");
  return 2;
}
