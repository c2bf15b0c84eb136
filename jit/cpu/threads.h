#pragma once

#include <ravel/detail/function_ref.h>

#include <cstdint>

namespace ravel::jit {

/// How many threads a launch that asks for `wanted` gets; 0 asks for all.
int available_threads(int wanted);

/// Less work than this is done before it could be handed to a thread that is awake.
constexpr double nanoseconds_worth_sharing = 2'000;

/// The same for work of about that length, which is 1 unless other threads would pay. Short loops that follow each
/// other closely get threads too, since those then stay awake.
int threads_worth_using(int wanted, double nanoseconds);

/// Calls `run(first, last)` for pieces of [0, count) of at least about `grain`, on that many threads.
void run_on_threads(int threads, std::int64_t count, std::int64_t grain,
                    detail::FunctionRef<void(std::int64_t, std::int64_t)> run);

} // namespace ravel::jit
