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
};

/// Runs the blocks one after another in an order drawn from the seed, and returns the instructions executed.
/// A fault is thrown as an Error that names the line and thread.
std::uint64_t run_launch(const Launch &launch, MemoryView &memory);

} // namespace ptxsim
