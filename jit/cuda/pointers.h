#pragma once

#include <cstddef>

namespace ravel::jit {

/// Until the process has, no pointer leads to a GPU.
bool has_loaded_driver();

/// Whether all of that host memory is page-locked, in one piece.
bool is_pinned(const void *pointer, std::size_t bytes);

} // namespace ravel::jit
