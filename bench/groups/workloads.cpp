#include "bench/workloads.h"
#include "bench/harness/bench.h"

namespace bench {
namespace {

void run(Bench &bench) {
  for (const Workload &w : {mandelbrot(256), push_aos(16'384), push_soa(16'384), polygons(177)})
    for (const int threads : bench.settings.threads) {
      const ravel::Kernel kernel = w.make_kernel();
      const ravel::Device device = bench.settings.cpu(threads);
      const auto check = [&] { return w.agrees(kernel, device); };
      bench.measure({w.name,
                     w.items,
                     threads,
                     {{"ravel", Role::ours, [&] { w.launch(kernel, device); }, check},
                      {"plain loop", Role::peer, [&] { w.plain(preferred_width); }, check},
                      {"plain loop", Role::peer, [&] { w.plain(widest); }, check}}});
    }
}

const Group group("workloads", "run time of the suite's kernels", run);

} // namespace
} // namespace bench
