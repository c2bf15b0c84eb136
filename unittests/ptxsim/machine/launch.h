#pragma once

#include "machine/global_memory.h"
#include "ptx/program.h"

namespace ptxsim {

struct Launch {
  const Program &program;
  const Kernel &kernel;
  Dim3 grid, block;
  std::size_t dynamic_shared_bytes;
  std::vector<std::uint8_t> parameters;
  std::uint64_t seed;
  std::uint64_t instruction_limit;
  bool counts_sectors;
};

struct LaunchCounts {
  std::uint64_t instructions = 0;
  std::uint64_t longest_thread = 0; ///< In instructions.
  std::uint64_t sectors = 0;
};

/// Runs the blocks one after another in an order drawn from the seed.
/// A fault is thrown as an Error that names the line and thread.
LaunchCounts run_launch(const Launch &launch, MemoryView &memory);

} // namespace ptxsim
