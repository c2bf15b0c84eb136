#include "bench/suite/contest.h"
#include "bench/suite/workloads.h"

namespace bench {
namespace {

void measure_launch(Bench &bench, const std::string &name, const Workload &workload) {
  if (!bench.wants(name))
    return;
  const Contest contest(bench.settings, workload);
  // Ravel may use all threads, as by default. The peers get one, which is their quickest.
  Case work{name, 1, 1, {contest.ravel("Ravel", workload.kernel(), 0)}};
  contest.add_python(work, 1);
  bench.measure(work);
}

void run(Bench &bench) {
  measure_launch(bench, "push-aos", push_aos(1));
  measure_launch(bench, "push-soa", push_soa(1));
}

const Group group("launch", "a warm launch on one particle", run);

} // namespace
} // namespace bench
