#pragma once

#include "jit/cache/disk_cache.h"
#include "jit/executable.h"

namespace ravel::jit {

/// Empty for a program with no tasks.
Compilation object_for(const Program &program);
std::shared_ptr<const Executable> cpu_executable(std::shared_ptr<const Program> program, const std::string &object);

/// Each task is `void (const int64 *words, int64 first_unit, int64 last_unit, int64 partial_number)`.
std::string generate_for_cpu(const Program &program, Output output);

} // namespace ravel::jit
