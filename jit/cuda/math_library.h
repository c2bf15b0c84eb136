#pragma once

namespace llvm {
class Module;
}

namespace ravel::jit {

/// Replaces calls of libclc's functions by their bodies, so that the PTX refers to nothing outside itself.
void inline_math_library(llvm::Module &module);

} // namespace ravel::jit
