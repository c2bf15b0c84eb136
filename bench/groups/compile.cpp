// The first launch of a new kernel on a few items, in a process that has compiled others.

#include "bench/harness/nvrtc.h"
#include "bench/suite/contest.h"
#include "bench/suite/kernels.h"
#include "bench/suite/workloads.h"

#include <ravel/view.h>

#include <fmt/format.h>

namespace bench {
namespace {

constexpr std::int64_t few_items = 16;

void empty_disk_cache(const Settings &settings) {
  std::error_code absent;
  for (const auto &entry : std::filesystem::recursive_directory_iterator(settings.cache(), absent))
    if (entry.is_regular_file())
      remove(entry.path());
}

bool has_entry(std::string_view ptx) { return ptx.find(".entry") != std::string_view::npos; }

Contender to_ptx(const Settings &settings, std::string name, const Workload &workload) {
  const auto ptx = [&] {
    return workload.kernel().specialize_for(ravel::Target::cuda(90), workload.arguments).text(ravel::Stage::ptx);
  };
  return {std::move(name), Role::ours, ptx, [ptx] { return has_entry(ptx()); }, [&] { empty_disk_cache(settings); }};
}

PythonFunction cold(const char *name, const char *module) {
  return {.name = name, .module = module, .function = "default", .cold = true};
}

void measure_first_launch(Bench &bench, const std::string &name, const Workload &workload,
                          const std::vector<PythonFunction> &peers) {
  const Settings &settings = bench.settings;
  const Contest contest(settings, workload);
  // A kernel is destroyed outside the time, as the peers' are.
  std::optional<ravel::Kernel> kernel;
  const auto launch = [&] { contest.launch(kernel.emplace(workload.kernel()), settings.cpu(1)); };
  const auto check = [&] { return contest.is_right_after(launch); };
  const auto forget = [&] {
    kernel.reset();
    empty_disk_cache(settings);
  };
  const auto remember = [&] {
    launch();
    kernel.reset();
  };
  Case work{name,
            1,
            1,
            {{"Ravel", Role::ours, launch, check, forget},
             {"Ravel, from disk", Role::ours, launch, check, remember},
             to_ptx(settings, "Ravel, to PTX", workload)}};
  for (const PythonFunction &peer : peers)
    work.contenders.push_back(
        peer.name == "Dr.Jit" && name == "bounds"
            ? Contender{.name = peer.name, .skipped = "its reductions are built in, so it compiles nothing"}
            : contest.python(peer));
  bench.measure(work);
}

Workload copy_of_fields(std::int64_t count) {
  Workload w;
  auto &source = w.hold(Random().between(0.0f, 1.0f, count * few_items));
  auto &dest = w.hold(source);
  const auto as_records = [&](std::vector<float> &numbers) -> ravel::Argument {
    std::vector<ravel::Column> columns;
    columns.reserve(count);
    for (std::int64_t k = 0; k < count; ++k)
      columns.push_back({fmt::format("f{}", k), ravel::wrap(ravel::Scalar::f32, ravel::Layout::soa(),
                                                            {&numbers[k * few_items]}, {few_items})});
    return w.hold(ravel::zip(columns));
  };
  w.kernel = copy_kernel;
  w.arguments = {as_records(source), as_records(dest)};
  w.loops.emplace_back(Build{Build::Use::reference}, [&](int) { std::ranges::copy(source, dest.begin()); });
  w.python = "copy_of_fields";
  w.python_arguments = {{"source", w.hold(ravel::View<float, 2>(source.data(), {count, few_items}))}};
  w.writes<float>({&dest});
  w.tolerance = {};
  return w;
}

void measure_nvrtc(Bench &bench) {
  constexpr const char *name = "push-soa to PTX";
  constexpr const char *source = R"(
    extern "C" __global__ void push(float *x, float *y, float *z, const float *vx, const float *vy, const float *vz, long n, float dt) {
      const long i = (long)blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) { x[i] += dt * vx[i]; y[i] += dt * vy[i]; z[i] += dt * vz[i]; }
    })";
  if (!bench.wants(name))
    return;
  const std::optional<Nvrtc> nvrtc = Nvrtc::open();
  const Workload workload = push_soa(few_items);
  // A new name each time, so that no cache of NVRTC's can answer.
  int serial = 0;
  const auto compile = [&] { return nvrtc->to_ptx(fmt::format("#define push push{}\n{}", ++serial, source).c_str()); };
  bench.measure({name,
                 1,
                 1,
                 {to_ptx(bench.settings, "Ravel", workload),
                  {.name = "NVRTC",
                   .run = compile,
                   .check = [&] { return has_entry(compile()); },
                   .skipped = nvrtc ? "" : "it is not installed"}}});
}

void run(Bench &bench) {
  const PythonFunction drjit = cold("Dr.Jit", "suite_drjit");
  const std::vector peers{cold("Numba", "suite_numba"), drjit, cold("Taichi", "suite_taichi"),
                          cold("Warp", "suite_warp")};
  for (const SuiteCase &entry : suite())
    if (entry.times_compiling && bench.wants(entry.name))
      measure_first_launch(bench, entry.name, entry.make(few_items), peers);
  for (const int fields : {10, 100, bench.settings.quick ? 200 : 1000})
    if (const std::string name = fmt::format("copy of {} fields", fields); bench.wants(name))
      measure_first_launch(bench, name, copy_of_fields(fields), {drjit});
  measure_nvrtc(bench);
}

const Group group("compile", "the first launch of a new kernel, with empty caches", run);

} // namespace
} // namespace bench
