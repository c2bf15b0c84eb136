#pragma once

// Finding the GPU behind a number or a handle, and setting it up on first use.

#include "jit/cuda/stream.h"

namespace ravel::jit {

/// In its primary context.
Gpu &gpu_numbered(int ordinal);
Gpu &gpu_in_context(CudaHandle context);
/// Those that `gpu_numbered` has set up. It does not start the driver.
std::vector<Gpu *> open_gpus();
/// Null if the pool is not one of Ravel's.
Gpu *gpu_with_pool(CudaHandle pool);

} // namespace ravel::jit
