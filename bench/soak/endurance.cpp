// Whether memory levels off over many launches and kernels, and on many threads.

#include "bench/soak/soak.h"
#include "unittests/support/process_memory.h"

#include <ravel/ravel.h>

#include <fmt/format.h>

#include <algorithm>
#include <future>

namespace bench::soak {
namespace {

using namespace ravel;

/// Calls `step` with each number below `count`. The first fifth of the run may fill caches and pools.
Finding stays_level(int count, detail::FunctionRef<bool(int)> step) {
  int wrong = 0;
  const auto run = [&](int first, int last) {
    for (int i = first; i < last; ++i)
      wrong += step(i) ? 0 : 1;
    return std::pair(test::megabytes("VmRSS:"), test::mappings());
  };
  const auto [early_memory, early_mappings] = run(0, count / 5);
  const auto [memory, mappings] = run(count / 5, count);
  return {wrong == 0 && memory - early_memory < 4 && mappings - early_mappings < 20,
          fmt::format("{} wrong of {}; after the first fifth, {:+.2f} MiB and {:+} mappings", wrong, count,
                      memory - early_memory, mappings - early_mappings)};
}

Kernel adding_kernel() {
  return {"add", {"items", "step"}, [](Value items, Value step) {
            parallel(items.size(), [&](Value i) { items[i] += step; });
          }};
}

/// Most are on an array that stays on the device, and every sixteenth is on new host data.
Finding many_launches(const Device &device, int count) {
  const Kernel add = adding_kernel();
  Array totals = zeros(device, Scalar::i64, {4});
  std::int64_t expected = 0;
  return stays_level(count, [&](int i) {
    if (i % 16 != 15) {
      add(device, totals, i);
      expected += i;
      return true;
    }
    std::vector items{1};
    add(device, items, i);
    return items[0] == i + 1 && totals[3].as<std::int64_t>() == expected;
  });
}

/// No two values of `k` give the same code.
bool new_kernel_works(const Device &device, int k) {
  std::vector items{1, 2, 3};
  Kernel("scale", {"items"}, [k](Value a) { parallel(a.size(), [&](Value i) { a[i] *= k; }); })(device, items);
  return items == std::vector{k, 2 * k, 3 * k};
}

/// Types and layouts are never freed, so this does not level off.
Finding new_types(int count) {
  const auto use = [](int first, int last) {
    for (int k = first; k < last; ++k) {
      const std::string name = fmt::format("field{}", k);
      Array items = zeros(cpu(), Type::record({{name, Scalar::i32}, {"other", Scalar::f32}}), {3});
      Kernel("set", {"items"}, [&](Value a) { a[0][name] = 1; })(cpu(), items);
    }
    return test::megabytes("VmRSS:");
  };
  const double early = use(0, count / 5);
  const double kibibytes = (use(count / 5, count) - early) * 1024 / (0.8 * count);
  return {kibibytes < 16, fmt::format("{:.1f} KiB for each of {}", kibibytes, count)};
}

/// Each thread compiles kernels of its own, and launches them between launches of a kernel that all share.
Finding eight_threads(const Device &device, int kernels_each) {
  const Kernel add = adding_kernel();
  const auto work = [&](int thread) {
    std::vector<int> items(device.is_gpu() ? 100 : 1 << 18);
    bool right = true;
    for (int k = 0; k < kernels_each; ++k) {
      right &= new_kernel_works(device, -1 - thread - 8 * k);
      add(device, items, 1);
    }
    return right && std::ranges::count(items, kernels_each) == std::ssize(items);
  };
  std::vector<std::future<bool>> threads(8);
  for (int thread = 0; thread < 8; ++thread)
    threads[thread] = std::async(std::launch::async, work, thread);
  const auto right = std::ranges::count_if(threads, [](std::future<bool> &thread) { return thread.get(); });
  return {right == 8 && add.compilations() == 1,
          fmt::format("{} right, with {} kernels each and {} compilation of a shared one", right, kernels_each,
                      add.compilations())};
}

} // namespace

void check_endurance(Bench &bench) {
  const bool quick = bench.settings.quick;
  examine(bench, "distinct types", [&] { return new_types(quick ? 250 : 10'000); });
  for (const Device &device : devices(bench)) {
    examine(bench, "launches on " + device.name(), [&] { return many_launches(device, quick ? 2000 : 1'000'000); });
    examine(bench, "distinct kernels on " + device.name(),
            [&] { return stays_level(quick ? 50 : 10'000, [&](int k) { return new_kernel_works(device, k); }); });
    examine(bench, "eight threads on " + device.name(), [&] { return eight_threads(device, quick ? 3 : 100); });
  }
}

} // namespace bench::soak
