#pragma once

#include <ravel/detail/function_ref.h>

#include <cstdint>

namespace ravel::jit {

/// How many threads a launch that asks for `wanted` gets; 0 asks for all.
int available_threads(int wanted);

/// Calls `run(first, last)` for pieces of [0, count) of at least about `grain`, on that many threads.
void run_on_threads(int threads, std::int64_t count, std::int64_t grain,
                    detail::FunctionRef<void(std::int64_t, std::int64_t)> run);

} // namespace ravel::jit
