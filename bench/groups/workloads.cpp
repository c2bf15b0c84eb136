#include "bench/suite/workloads.h"
#include "bench/suite/contest.h"

namespace bench {
namespace {

void run(Bench &bench) {
  for (const SuiteCase &entry : suite())
    if (bench.wants(entry.name))
      measure_run_time(bench, entry.name, entry.make(bench.settings.quick ? entry.quick_size : entry.size));
}

const Group group("workloads", "the run time of the suite's kernels", run);

} // namespace
} // namespace bench
