#pragma once

#include "jit/cache/disk_cache.h"
#include "jit/executable.h"
#include "jit/lower/gpu_limits.h"
#include "kernels-ir/analysis/launch_values.h"
#include "kernels-ir/analysis/narrow_values.h"

namespace ravel::jit {

/// The most threads in a block, unless a grid says otherwise.
constexpr int block_size = 256;

// A loop without reductions has a thread for each unit, and uses two words that it has no other need of.
/// The unit of the launch's first thread.
constexpr HeaderWord first_unit_word = partials_word;
/// Where a few rows must keep many warps busy, only one thread in 2 to this power has a unit.
constexpr HeaderWord spread_word = interrupt_word;

/// A program as a GPU runs it. It has the same inputs, and the launch's values come after them.
struct GpuProgram : Program {
  GpuProgram(const Program &given, bool bounds_offsets);

  int all_words() const { return word_count() + values.size(); }
  /// Where a task's parameters would pass 4 KiB, the first input's word holds the address of the rest.
  bool spills_inputs() const { return all_words() + row_words > 4096 / 8; }

  /// Of a value that the launch knows and a task uses.
  std::int64_t value_of(Id id, Words words) const;

  const LaunchValues values;
  const NarrowValues narrow;
};

/// Code is compiled with narrow indices first, and with wide ones when a launch is too large for those.
enum class Indices : std::uint8_t { narrow, wide };

/// The executable, and whether its PTX came from the disk.
std::pair<std::shared_ptr<const Executable>, bool> compile_for_cuda(const Program &program, bool bounds_offsets);

Compilation ptx_for(const GpuProgram &program, Indices indices);
std::string generate_for_cuda(const GpuProgram &program, Indices indices, Output output);

} // namespace ravel::jit
