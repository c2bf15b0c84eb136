#include "jit/cuda/architectures.h"

#include "lib/diagnostics.h"

#include <ravel/device.h>

#include <fmt/format.h>

namespace ravel {

jit::Architecture jit::architecture_for(int sm, int driver_version) {
  constexpr Architecture newest_first[] = {{90, 78, 11080}, {89, 78, 11080}, {87, 74, 11040},
                                           {86, 71, 11010}, {80, 70, 11000}, {75, 63, 10000}};
  for (const Architecture &architecture : newest_first)
    if (architecture.sm <= sm && architecture.driver <= driver_version)
      return architecture;
  const Architecture &oldest = *std::rbegin(newest_first);
  if (sm < oldest.sm)
    detail::fail(Fault::no_device,
                 fmt::format("sm_{} is older than sm_{}, the oldest that Ravel supports", sm, oldest.sm));
  detail::fail(Fault::no_device,
               fmt::format("the driver supports CUDA {}.{}, but Ravel's oldest PTX, {}.{}, needs CUDA {}.0",
                           driver_version / 1000, driver_version % 1000 / 10, oldest.ptx / 10, oldest.ptx % 10,
                           oldest.driver / 1000),
               "update the NVIDIA driver");
}

Target Target::cuda(int sm) { return {.sm = jit::architecture_for(sm).sm}; }

} // namespace ravel
