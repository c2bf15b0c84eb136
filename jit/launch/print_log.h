#pragma once

#include "jit/executable.h"

namespace ravel::jit {

/// Runs a kernel that prints, and hands each line to `Options::print`: also those from before a failed check.
std::vector<std::int64_t> run_and_print(const Program &program, const Executable &executable, const Launch &launch);

} // namespace ravel::jit
