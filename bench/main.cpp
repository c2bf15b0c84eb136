// ravel-bench: run time beside plain C++ loops, compile time beside NVRTC, and the memory that a launch adds.

#include "bench/nvrtc.h"
#include "bench/workloads.h"

#include <fmt/format.h>

#include <fstream>

namespace bench {
namespace {

using ravel::Timing;

std::vector<Timing> time_in_turns(std::initializer_list<std::function<void()>> runs, double seconds) {
  std::vector<ravel::TimedAction> actions;
  for (const std::function<void()> &run : runs)
    actions.push_back({run});
  return ravel::time_in_turns(actions, {.seconds = seconds});
}

struct Settings {
  bool quick = false;
  std::string only;

  double seconds() const { return quick ? 0.05 : 1.5; }
};

/// Whether every result was right.
bool report_run_times(const Settings &settings) {
  const std::size_t large = settings.quick ? 500'000 : 8'000'000;
  const std::vector<std::function<Workload()>> workloads{[&] { return mandelbrot(settings.quick ? 256 : 1024); },
                                                         [] { return push_aos(1); },
                                                         [] { return push_aos(1001); },
                                                         [] { return push_aos(16'384); },
                                                         [&] { return push_aos(large); },
                                                         [] { return push_soa(1); },
                                                         [] { return push_soa(1001); },
                                                         [] { return push_soa(16'384); },
                                                         [&] { return push_soa(large); },
                                                         [] { return polygons(177); },
                                                         [&] { return polygons(settings.quick ? 17'700 : 177'000); }};

  fmt::print("Run time in ns per item: the best sample, and the ratio of the medians beside it. Compile time in ms.\n");
  fmt::print("{:<22}{:>11}{:>11}{:>9}{:>9}{:>13}{:>9}{:>8}\n", "workload", "plain loop", "ravel", "speed-up",
             "(median)", "all threads", "to CPU", "to PTX");
  bool all_agree = true;
  for (const auto &make : workloads) {
    const Workload w = make();
    if (!w.name.starts_with(settings.only))
      continue;
    const ravel::Kernel kernel = w.make_kernel();
    const ravel::Device one_thread = ravel::cpu({.threads = 1}), all_threads = ravel::cpu();
    const bool agrees = w.agrees(kernel, one_thread);
    all_agree &= agrees;
    const std::vector<Timing> run = time_in_turns(
        {[&] { w.plain(preferred_width); }, [&] { w.plain(widest); }, [&] { w.launch(kernel, one_thread); }},
        settings.seconds());
    // Apart from the others, because threads that wait for work disturb what runs after them.
    const Timing threaded = time_in_turns({[&] { w.launch(kernel, all_threads); }}, settings.seconds() / 4).front();
    const std::vector<Timing> compile = time_in_turns({[&] { w.compile(w.make_kernel(), ravel::Target::cpu()); },
                                                       [&] { w.compile(w.make_kernel(), ravel::Target::cuda(90)); }},
                                                      settings.seconds() / 4);
    const Timing plain{std::min(run[0].best, run[1].best), std::min(run[0].median, run[1].median)};
    const double per_item = 1e9 / w.items;
    fmt::print("{:<22}{:>11.3f}{:>11.3f}{:>8.2f}x{:>8.2f}x{:>13.3f}{:>9.2f}{:>8.2f}{}\n", w.name, plain.best * per_item,
               run[2].best * per_item, plain.best / run[2].best, plain.median / run[2].median, threaded.best * per_item,
               compile[0].median * 1e3, compile[1].median * 1e3, agrees ? "" : "  WRONG RESULT");
  }
  return all_agree;
}

void report_nvrtc(const Settings &settings) {
  const std::optional<Nvrtc> nvrtc = Nvrtc::open();
  if (!nvrtc)
    return fmt::print("\npush-soa to PTX beside NVRTC: skipped, since NVRTC is not installed\n");
  constexpr const char *source = R"(
    extern "C" __global__ void push(float *x, float *y, float *z, const float *vx, const float *vy, const float *vz, long n, float dt) {
      const long i = (long)blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) { x[i] += dt * vx[i]; y[i] += dt * vy[i]; z[i] += dt * vz[i]; }
    })";
  const Workload w = push_soa(16);
  // A new name each time, as each of Ravel's kernels is new, so that no cache of NVRTC's can answer.
  int serial = 0;
  const std::vector<Timing> times =
      time_in_turns({[&] { nvrtc->to_ptx(fmt::format("#define push push{}\n{}", ++serial, source).c_str()); },
                     [&] { w.compile(w.make_kernel(), ravel::Target::cuda(90)); }},
                    settings.seconds());
  fmt::print("\npush-soa to PTX, median: NVRTC {:.2f} ms, Ravel {:.2f} ms with tracing: {:.1f}x\n",
             times[0].median * 1e3, times[1].median * 1e3, times[0].median / times[1].median);
}

double peak_megabytes() {
  std::ifstream status("/proc/self/status");
  double kilobytes = 0;
  for (std::string word; status >> word;)
    if (word == "VmHWM:")
      status >> kilobytes;
  return kilobytes * 1024 / 1e6;
}

/// First of all, so that what LLVM and the threads need when they start is counted.
void report_memory(const Settings &settings) {
  std::vector<Particle> particles((settings.quick ? 100'000'000 : 1'000'000'000) / sizeof(Particle));
  const double before = peak_megabytes();
  push_kernel()(ravel::cpu(), particles, 0.01f);
  fmt::print("The first launch, on {} MB of structs, adds {:.1f} MB to the peak of the process.\n\n",
             particles.size() * sizeof(Particle) / 1'000'000, peak_megabytes() - before);
}

} // namespace
} // namespace bench

int main(int count, char **words) {
  bench::Settings settings;
  for (const std::string_view word : std::span(words + 1, count - 1)) {
    if (word.starts_with("-") && word != "--quick") {
      fmt::print(stderr, "usage: ravel-bench [--quick] [the start of a workload's name]\n");
      return 2;
    }
    if (word == "--quick")
      settings.quick = true;
    else
      settings.only = word;
  }
  if (settings.only.empty())
    bench::report_memory(settings);
  const bool all_agree = bench::report_run_times(settings);
  if (settings.only.empty())
    bench::report_nvrtc(settings);
  return all_agree ? 0 : 1;
}
