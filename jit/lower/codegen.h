#pragma once

// From a program to machine code or PTX: one short LLVM pipeline for every target.

#include "jit/lower/hooks.h"
#include "jit/lower/machine.h"
#include "jit/lower/output.h"

namespace ravel::jit {

/// `complete` may add to the lowered module, before it is optimized.
std::string generate(const Program &program, const TargetHooks &hooks, const Machine &machine, Output output,
                     llvm::function_ref<void(llvm::Module &)> complete = {});

} // namespace ravel::jit
