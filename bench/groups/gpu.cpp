// Run time on a GPU. The simulator has no speed, so there only the results are checked.

#include "bench/gpu/cases.h"
#include "bench/gpu/driver.h"
#include "bench/gpu/target.h"
#include "bench/suite/workloads.h"

#include <fmt/format.h>

#include <chrono>
#include <cmath>

namespace bench {
namespace {

/// NaN for what was not timed.
struct Seconds {
  double ours;
  double first_peer;
  double best_peer = NAN;
  double device_copy = NAN;
};

/// The host's time, from an idle GPU until it is idle again, or with `to_the_end` false until all is queued.
Seconds measure(Bench &bench, const ravel::Device &gpu, const std::string &name, GpuContest contest, bool to_the_end) {
  for (Contender &contender : contest.contenders)
    contender.run_timed = [&gpu, to_the_end, run = contender.run](int repeats) {
      gpu.wait();
      const auto start = std::chrono::steady_clock::now();
      for (int i = 0; i < repeats; ++i)
        run();
      if (to_the_end)
        gpu.wait();
      return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };
  const std::vector<double> times = bench.measure({name, contest.items, 1, contest.contenders});
  Seconds seconds{times[0], times[1]};
  for (std::size_t i = 1; i < times.size(); ++i) {
    double &least = contest.contenders[i].role == Role::peer ? seconds.best_peer : seconds.device_copy;
    least = std::fmin(least, times[i]);
  }
  return seconds;
}

void run(Bench &bench) {
  const ravel::Device gpu = open_gpu();
  if (!gpu.is_gpu())
    return;
  fmt::print("On {}\n", gpu.name());
  if (is_simulator())
    bench.check_only();
  using enum Target::Bound;
  Target streams("Speed of streams over a device copy's", at_least, 0.9);
  Target structs("The same on arrays of structs", at_least, 0.85);
  Target peers("Speed over the best peer's", at_least, 0.95);
  Target skewed("Speed on skewed rows over a thread per row's", at_least, 2);
  Target rows("Speed of sums of rows over CUB's", at_least, 1);
  Target launch("Microseconds that a warm launch adds to cuLaunchKernel", at_most, 1);
  for (const GpuCase &entry : gpu_cases()) {
    if (!bench.wants(entry.name))
      continue;
    GpuContest contest = entry.make(gpu, bench.times() ? entry.size : entry.reduced_size);
    const bool is_workload = contest.workload != nullptr;
    const Seconds seconds = measure(bench, gpu, entry.name, std::move(contest), true);
    (is_workload || entry.is_regular() ? peers : rows).add(entry.name, seconds.best_peer / seconds.ours);
    if (is_workload)
      (entry.data == GpuCase::Data::structs ? structs : streams).add(entry.name, seconds.device_copy / seconds.ours);
    if (entry.data == GpuCase::Data::skewed)
      skewed.add(entry.name, seconds.first_peer / seconds.ours);
  }
  if (bench.wants("launch")) {
    Workload one = push_soa(1);
    one.traffic = 0;
    const Seconds seconds = measure(bench, gpu, "launch", workload_contest(gpu, std::move(one)), false);
    launch.add("launch", 1e6 * (seconds.ours - seconds.first_peer));
  }
  for (const Target *target : {&streams, &structs, &peers, &skewed, &rows, &launch})
    target->print();
}

const Group group("gpu", "run time on a GPU, against CUDA C++, CUB and a copy within the GPU", run);

} // namespace
} // namespace bench
