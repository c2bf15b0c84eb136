// Ravel's algorithms against CUB's, on f32.

#include "bench/gpu/cases.h"
#include "bench/gpu/cub.h"
#include "bench/gpu/driver.h"

#include <ravel/algorithms.h>
#include <ravel/stream.h>

#include <algorithm>
#include <dlfcn.h>
#include <numeric>

namespace bench {
namespace {

using ravel::Array;

/// An algorithm with its input on the GPU.
struct Task {
  const char *cub_function;
  Array items;
  std::vector<double> expected;
  std::optional<Array> offsets{};
  /// A single number, which both sides bring to the host.
  bool is_awaited = false;

  bool is_right(const Array &result) const {
    const auto found = result.as<std::vector<float>>();
    return agrees(std::vector<double>(found.begin(), found.end()), expected, {.relative = 1e-4});
  }
};

Contender cub(const ravel::Device &gpu, const std::shared_ptr<const Task> &task) {
  if (is_simulator())
    return {.name = "CUB", .skipped = "the CUDA runtime does not run on the simulator"};
  void *library = dlopen(peer_file("libcub.so").c_str(), RTLD_NOW);
  if (!library)
    return {.name = "CUB", .skipped = "the target ravel-gpu-peers is not built"};
  const auto call = [entry = reinterpret_cast<int (*)(CubCall &)>(dlsym(library, task->cub_function))](CubCall &with) {
    if (const int code = entry(with); code != 0)
      throw std::runtime_error("CUB failed with the code " + std::to_string(code));
  };
  const Array out = ravel::uninitialized(gpu, ravel::Scalar::f32, {std::ssize(task->expected)});
  CubCall arguments{task->items.as_pointer<float>(), out.as_pointer<float>(),
                    static_cast<int>(task->offsets ? out.size() : task->items.size()),
                    task->offsets ? task->offsets->as_pointer<int>() : nullptr, ravel::native_stream(gpu)};
  call(arguments);
  const Array scratch =
      ravel::uninitialized(gpu, ravel::Scalar::u8, {static_cast<std::int64_t>(arguments.scratch_bytes)});
  arguments.scratch = scratch.as_pointer<std::uint8_t>();
  const auto run = [call, arguments, task, scratch] {
    CubCall copy = arguments;
    call(copy);
    if (float total = 0; task->is_awaited) {
      call_driver("cuMemcpyDtoHAsync_v2", &total, copy.out, sizeof total, copy.stream);
      call_driver("cuStreamSynchronize", copy.stream);
    }
  };
  return {"CUB", Role::peer, run, [run, task, out] {
            run();
            return task->is_right(out);
          }};
}

/// `passes` is how often the items must at least be read or written, or 0 if memory is not the limit.
GpuContest contest(const ravel::Device &gpu, Task given, const std::function<Array()> &ours, int passes) {
  const auto task = std::make_shared<const Task>(std::move(given));
  GpuContest result{static_cast<double>(task->items.size()),
                    {{"Ravel", Role::ours, ours, [=] { return task->is_right(ours()); }}, cub(gpu, task)}};
  if (passes > 0)
    result.contenders.push_back(device_copy(gpu, passes * task->items.size() * std::int64_t{sizeof(float)}));
  return result;
}

std::vector<float> numbers(std::int64_t count) { return Random().between(1.0f, 2.0f, count); }

GpuContest sums_contest(const ravel::Device &gpu, const std::vector<std::int32_t> &lengths) {
  Offsets offsets{0};
  std::partial_sum(lengths.begin(), lengths.end(), std::back_inserter(offsets));
  const std::vector<float> values = numbers(offsets.back());
  Task task{"cub_sum_rows", ravel::to(gpu, values), {}, ravel::to(gpu, offsets)};
  for (std::size_t row = 0; row + 1 < offsets.size(); ++row)
    task.expected.push_back(std::accumulate(values.begin() + offsets[row], values.begin() + offsets[row + 1], 0.0));
  const Array rows = ravel::lists(ravel::view(offsets), task.items);
  return contest(gpu, std::move(task), [=] { return ravel::sum(rows, ravel::per_row); }, 1);
}

} // namespace

GpuContest reduce_contest(const ravel::Device &gpu, std::int64_t count) {
  const std::vector<float> values = numbers(count);
  const Array items = ravel::to(gpu, values);
  const auto total = std::make_shared<std::vector<float>>(1);
  const auto sum = [items, total, result = ravel::view(*total)] {
    total->front() = ravel::sum(items).as<float>();
    return result;
  };
  return contest(gpu, {"cub_reduce", items, {std::accumulate(values.begin(), values.end(), 0.0)}, {}, true}, sum, 1);
}

GpuContest scan_contest(const ravel::Device &gpu, std::int64_t count) {
  const std::vector<float> values = numbers(count);
  const Array items = ravel::to(gpu, values);
  std::vector<double> totals(values.begin(), values.end());
  std::partial_sum(totals.begin(), totals.end(), totals.begin());
  const ravel::Function plus = ravel::Combine::plus;
  return contest(gpu, {"cub_scan", items, std::move(totals)}, [=] { return ravel::scan(plus, items); }, 2);
}

GpuContest sort_contest(const ravel::Device &gpu, std::int64_t count) {
  std::vector<float> values = Random().between(-1.0f, 1.0f, count);
  const Array items = ravel::to(gpu, values);
  std::ranges::sort(values);
  return contest(gpu, {"cub_sort", items, {values.begin(), values.end()}}, [=] { return ravel::sort(items); }, 0);
}

GpuContest rows_contest(const ravel::Device &gpu, std::int64_t items, int longest) {
  return sums_contest(gpu, Random().draw<std::int32_t>(2 * items / longest, std::uniform_int_distribution(0, longest)));
}

GpuContest huge_row_contest(const ravel::Device &gpu, std::int64_t items) {
  std::vector<std::int32_t> lengths = Random().draw<std::int32_t>(1001, std::uniform_int_distribution(0, 8));
  lengths[500] = static_cast<std::int32_t>(items);
  return sums_contest(gpu, lengths);
}

} // namespace bench
