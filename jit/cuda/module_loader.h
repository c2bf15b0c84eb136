#pragma once

#include "jit/cuda/context.h"

namespace ravel::jit {

/// Loads PTX into the context, which is current. With `disk_cache`, the driver's machine code for it is kept there.
CudaHandle load_module(const CudaContext &context, const std::string &ptx, bool disk_cache);

} // namespace ravel::jit
