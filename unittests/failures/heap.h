#pragma once

// This program's `operator new`, which counts the calls that come from the Ravel library, and can fail them.

#include <cstdint>

namespace ravel::test {

/// The library's objects that have not been deleted.
std::int64_t live_objects();

/// Makes this thread's `nth` next call throw `std::bad_alloc`, and as many as `more` after it. 0 cancels that.
void fail_allocation(std::int64_t nth, std::int64_t more = 0);
bool has_allocation_failed();

} // namespace ravel::test
