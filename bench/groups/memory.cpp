#include "bench/harness/bench.h"
#include "bench/suite/kernels.h"
#include "unittests/support/process_memory.h"

#include <fmt/format.h>

namespace bench {
namespace {

double peak_megabytes() { return ravel::test::megabytes("VmHWM:") * (1 << 20) / 1e6; }

void run(Bench &bench) {
  if (!bench.wants("first launch"))
    return;
  std::vector<Particle> particles((bench.settings.quick ? 100'000'000 : 1'000'000'000) / sizeof(Particle));
  const double before = peak_megabytes();
  push_kernel()(bench.settings.cpu(0), particles, 0.01f);
  fmt::print("The first launch, on {} MB of structs, adds {:.1f} MB to the peak of the process.\n",
             particles.size() * sizeof(Particle) / 1'000'000, peak_megabytes() - before);
}

// First, so that what LLVM and the threads need when they start is counted.
const Group group("memory", "what a launch adds to the process", run, Group::Order::first);

} // namespace
} // namespace bench
