#include "bench/soak/soak.h"

#include <fmt/format.h>

#include <chrono>

namespace bench::soak {

void examine(Bench &bench, const std::string &name, ravel::detail::FunctionRef<Finding()> work) {
  if (!bench.wants(name))
    return;
  const auto start = std::chrono::steady_clock::now();
  const Finding finding = work();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  bench.record(finding.holds);
  fmt::print("{}{}: {}{}\n", finding.holds ? "" : "FAILED: ", name, finding.figures,
             bench.settings.quick ? "" : fmt::format(" ({:.2f} s)", taken.count()));
  std::fflush(stdout);
}

std::vector<ravel::Device> devices(const Bench &bench) {
  std::vector<ravel::Device> all{bench.settings.cpu(0)};
  if (const ravel::Device best = ravel::best_device(); best.is_gpu())
    all.push_back(best);
  return all;
}

namespace {

void run(Bench &bench) {
  if (std::string reason; !ravel::best_device(&reason).is_gpu())
    fmt::print("The GPU's cases are skipped, since {}\n", reason);
  check_limits(bench);
  check_endurance(bench);
  check_scale(bench);
  check_accuracy(bench);
}

const Group group("soak", "long runs, huge arrays, deep nesting, accuracy and limits", run, Group::Order::if_named);

} // namespace
} // namespace bench::soak
