#pragma once

#include "jit/lower/hooks.h"

namespace ravel::jit {

/// Ravel's own f32 `exp`, `log`, `erf`, `cosh`, `sin` and `cos`, which are far shorter than libclc's. Null for any
/// other function.
llvm::Value *single_precision(Builder &b, std::string_view name, llvm::Value *x);

} // namespace ravel::jit
