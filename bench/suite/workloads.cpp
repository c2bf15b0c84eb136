#include "bench/suite/workloads.h"

#include <fmt/format.h>

#include <array>

namespace bench {

std::vector<SuiteCase> suite() {
  std::vector<SuiteCase> cases{{"push-aos 16k", push_aos, 16'384, 1001},
                               {"push-aos 8M", push_aos, 8'000'000, 200'003, false},
                               {"push-soa 16k", push_soa, 16'384, 1001},
                               {"push-soa 8M", push_soa, 8'000'000, 200'003, false},
                               {"nbody", nbody, 4096, 515},
                               {"mandelbrot", mandelbrot, 1024, 131},
                               {"blackscholes", blackscholes, 1'000'000, 20'003},
                               {"rowsum", rowsum, 1'000'000, 50'003},
                               {"dimuon", dimuon, 1'000'000, 20'003},
                               {"bounds", bounds, 1'000'000, 100'003},
                               {"smallmat", smallmat, 4112, 1001},
                               {"spmv", spmv, 1'000'000, 20'003},
                               {"polygons offsets", polygon_offsets, 177'000, 1770},
                               {"polygons vectors", polygon_vectors, 177'000, 1770},
                               {"matmul-rows", matmul_rows, 512, 67},
                               {"stencil", stencil, 256, 35}};
  using enum NestedCopy::Layout;
  constexpr std::array layouts{std::pair(aos, "aos"), std::pair(soa, "soa"), std::pair(aosoa, "aosoa")};
  for (const auto &[from, from_name] : layouts)
    for (const auto &[to, to_name] : layouts)
      cases.push_back({fmt::format("nested-copy {} to {}", from_name, to_name),
                       [from = from, to = to](std::int64_t count) { return nested_copy(count, from, to); }, 2'000'000,
                       20'008, from == aos && to == soa});
  return cases;
}

} // namespace bench
