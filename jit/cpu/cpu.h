#pragma once

#include "jit/executable.h"

namespace ravel::jit {

std::shared_ptr<const Executable> compile_for_cpu(std::shared_ptr<const Program> program);

/// Each task is `void (const int64 *words, int64 first_unit, int64 last_unit, int64 partial_number)`.
std::string generate_for_cpu(const Program &program, Output output);

} // namespace ravel::jit
