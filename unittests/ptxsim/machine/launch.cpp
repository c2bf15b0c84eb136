#include "machine/launch.h"

#include "machine/block.h"

#include <numeric>

namespace ptxsim {

LaunchCounts run_launch(const Launch &launch, MemoryView &memory) {
  memory.watch_non_coherent = launch.kernel.has_non_coherent_loads;
  Random random(launch.seed);
  Block block(launch, memory, random);

  // A stride with no factor in common with the count visits every block once, and needs no table.
  const std::uint64_t count = launch.grid.volume();
  std::uint64_t stride = random.below(~0U) % count + 1;
  while (std::gcd(stride, count) != 1)
    ++stride;
  std::uint64_t index = random.below(~0U) % count;
  for (std::uint64_t done = 0; done < count; ++done, index = (index + stride) % count)
    block.run(launch.grid.position_of(index));
  return block.counts();
}

} // namespace ptxsim
