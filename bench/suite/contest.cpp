#include "bench/suite/contest.h"

#include <fmt/format.h>

// From <omp.h>, which not every compiler has. Kind 1 is a soft pause.
extern "C" int omp_pause_resource_all(int kind);

namespace bench {
namespace {

/// Below this, one thread may beat several, so the peers may use one.
constexpr double few_items = 100'000;

bool is_for(ravel::Isa isa, const Build &build) {
  return build.use == (isa == ravel::Isa::avx2 ? Build::Use::avx2 : Build::Use::native);
}

void stop_openmp_spinning() { omp_pause_resource_all(1); }

std::string on_threads(std::string_view variant, int threads, const Case &work) {
  return fmt::format("{}{}", variant, threads < work.threads ? ", one thread" : "");
}

} // namespace

Contest::Contest(const Settings &settings, const Workload &workload)
    : settings_(settings), workload_(workload), arguments_(settings, workload.python_arguments) {
  for (const auto &[build, loop] : workload.loops)
    if (build.use == Build::Use::reference)
      loop(1);
  expected_ = workload.outputs();
}

void Contest::launch(const ravel::Kernel &kernel, ravel::Device device) const {
  const ravel::Result result = kernel.launch(device, workload_.arguments);
  if (workload_.keep_result)
    workload_.keep_result(result);
}

bool Contest::is_right_after(const std::function<void()> &run) const {
  workload_.reset();
  run();
  return agrees(workload_.outputs(), expected_, workload_.tolerance);
}

Contender Contest::ravel(std::string name, const ravel::Kernel &kernel, int threads) const {
  const auto run = [this, kernel, device = settings_.cpu(threads)] { launch(kernel, device); };
  return {std::move(name), Role::ours, run, [this, run] { return is_right_after(run); }};
}

void Contest::add_loops(Case &to, int threads) const {
  for (const auto &[build, loop] : workload_.loops) {
    if (!is_for(settings_.isa, build))
      continue;
    const auto run = [&loop = loop, threads] { loop(threads); };
    to.contenders.push_back({.name = build.compiler,
                             .run = run,
                             .check = [this, run] { return is_right_after(run); },
                             .rest = stop_openmp_spinning,
                             .variant = on_threads(build.options, threads, to),
                             .version = build.version});
  }
}

void Contest::add_limit(Case &to) const {
  if (!workload_.limit)
    return;
  for (const BuiltLoops<Loops> &built : builds_of<Loops>())
    if (is_for(settings_.isa, built.build))
      to.contenders.push_back({.name = workload_.limit_name,
                               .role = Role::limit,
                               .run = [this, built, threads = to.threads] { workload_.limit(*built.loops, threads); },
                               .rest = stop_openmp_spinning});
}

Contender Contest::python(PythonFunction function) const {
  function.function += "." + workload_.python;
  Contender contender = python_contender(settings_, function, arguments_, [this](const ravel::Array &result) {
    return agrees(result.as<std::vector<double>>(), expected_, workload_.tolerance);
  });
  if (!workload_.python_note.empty())
    contender.note = workload_.python_note + (contender.note.empty() ? "" : "; " + contender.note);
  return contender;
}

void Contest::add_python(Case &to, int threads) const {
  if (workload_.python.empty())
    return;
  const auto add = [&](const char *name, const char *module, const char *set, const char *variant, int on) {
    to.contenders.push_back(python({name, module, set, on, on_threads(variant, on, to)}));
  };
  add("Numba", "suite_numba", "default", "default", threads);
  add("Numba", "suite_numba", "fast_math", "fast math", threads);
  if (workload_.has_jagged_records)
    add("Numba", "suite_numba", "awkward", "Awkward, fast math", threads);
  add("Dr.Jit", "suite_drjit", "default", "default", threads);
  add("Dr.Jit", "suite_drjit", "frozen", "frozen", threads);
  add("Taichi", "suite_taichi", "default", "default", threads);
  // Warp has no threads on the CPU.
  if (threads == to.threads) {
    add("Warp", "suite_warp", "default", "default", 1);
    add("Warp", "suite_warp", "fast_math", "fast math", 1);
  }
}

void measure_run_time(Bench &bench, const std::string &name, const Workload &workload) {
  const Contest contest(bench.settings, workload);
  for (const int threads : bench.settings.threads) {
    Case work{name, workload.items, threads, {contest.ravel("Ravel", workload.kernel(), threads)}};
    contest.add_loops(work, threads);
    contest.add_python(work, threads);
    if (threads > 1 && workload.items < few_items) {
      contest.add_loops(work, 1);
      contest.add_python(work, 1);
    }
    contest.add_limit(work);
    bench.measure(work);
  }
}

} // namespace bench
