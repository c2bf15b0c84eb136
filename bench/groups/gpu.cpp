// Run time on a GPU. The simulator has no speed, so there only the results are checked.

#include "bench/gpu/cases.h"
#include "bench/gpu/driver.h"
#include "bench/suite/workloads.h"

#include <fmt/format.h>

#include <chrono>

namespace bench {
namespace {

/// The host's time, from an idle GPU until it is idle again, or with `to_the_end` false until all is queued.
void measure(Bench &bench, const ravel::Device &gpu, const std::string &name, GpuContest contest, bool to_the_end) {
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
  bench.measure({name, contest.items, 1, std::move(contest.contenders)});
}

void run(Bench &bench) {
  const ravel::Device gpu = open_gpu();
  if (!gpu.is_gpu())
    return;
  fmt::print("On {}\n", gpu.name());
  if (is_simulator())
    bench.check_only();
  for (const GpuCase &entry : gpu_cases())
    if (bench.wants(entry.name))
      measure(bench, gpu, entry.name, entry.make(gpu, bench.times() ? entry.size : entry.reduced_size), true);
  if (bench.wants("launch")) {
    Workload one = push_soa(1);
    one.traffic = 0;
    measure(bench, gpu, "launch", workload_contest(gpu, std::move(one)), false);
  }
}

const Group group("gpu", "run time on a GPU, against CUDA C++, CUB and a copy within the GPU", run);

} // namespace
} // namespace bench
