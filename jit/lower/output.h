#pragma once

#include <cstdint>

namespace ravel::jit {

/// Assembly for a GPU is PTX.
enum class Output : std::uint8_t { llvm_ir, assembly, object };

} // namespace ravel::jit
