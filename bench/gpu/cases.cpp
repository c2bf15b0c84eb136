#include "bench/gpu/cases.h"

#include "bench/suite/workloads.h"

#include <fmt/format.h>

#include <array>

namespace bench {

std::vector<GpuCase> gpu_cases() {
  const auto of = [](auto make) {
    return [=](const ravel::Device &gpu, std::int64_t size) { return workload_contest(gpu, make(size)); };
  };
  using enum GpuCase::Data;
  // Streams are many times as large as a GPU's cache.
  constexpr std::int64_t many = 1 << 24, few = 1 << 14;
  std::vector<GpuCase> cases{{"push-aos", of(push_aos), many, few, structs},
                             {"push-soa", of(push_soa), many, few},
                             {"nbody", of(nbody), 32'768, 512},
                             {"mandelbrot", of(mandelbrot), 4096, 128},
                             {"blackscholes", of(blackscholes), many, few},
                             {"bounds", of(bounds), many, 8 * few},
                             {"smallmat", of(smallmat), many / 4, 4096},
                             {"stencil", of(stencil), 384, 32}};
  using enum NestedCopy::Layout;
  constexpr std::array layouts{std::pair(aos, "aos"), std::pair(soa, "soa"), std::pair(aosoa, "aosoa")};
  for (const auto &[from, from_name] : layouts)
    for (const auto &[to, to_name] : layouts)
      cases.push_back({fmt::format("copy {} to {}", from_name, to_name),
                       of([from = from, to = to](std::int64_t count) { return nested_copy(count, from, to); }),
                       many / 2, few, from == aos || to == aos ? structs : regular, from == aos && to == soa});
  cases.insert(cases.end(), {{"matmul-rows", of(matmul_rows), 1024, 64, nested},
                             {"rowsum", of(rowsum), many / 2, few, nested},
                             {"dimuon", of(dimuon), many / 4, few, nested},
                             {"spmv", of(spmv), 1'000'000, 2 * few, skewed},
                             {"polygons", of(polygon_offsets), 177'000, 1770, nested},
                             {"reduce", reduce_contest, 4 * many, 8 * few},
                             {"scan", scan_contest, 4 * many, 2 * few},
                             {"sort", sort_contest, many, few / 2}});
  for (const int longest : {8, 200, 20'000})
    cases.push_back({fmt::format("rows up to {}", longest),
                     [=](const ravel::Device &gpu, std::int64_t items) { return rows_contest(gpu, items, longest); },
                     4 * many, 8 * few, nested});
  cases.push_back({"rows, one huge", huge_row_contest, many, 1'000'000, nested});
  return cases;
}

} // namespace bench
