#pragma once

// From a program to machine code or PTX: one short LLVM pipeline for every target.

#include "jit/lower/hooks.h"
#include "jit/lower/output.h"

namespace ravel::jit {

struct Machine {
  std::string triple;
  std::string cpu;
  std::string features;

  auto operator<=>(const Machine &) const = default;
};

/// `complete` may add to the lowered module, before it is optimized.
std::string generate(const Program &program, const TargetHooks &hooks, const Machine &machine, Output output,
                     llvm::function_ref<void(llvm::Module &)> complete = {});

} // namespace ravel::jit
