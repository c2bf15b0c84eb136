#pragma once

// A 16-bit float is held as its bits and computed in f32. That has more than twice its digits, so the result of
// `+ - * /` or `sqrt` may be rounded a second time without harm. Conversions and `fma` need more care.

#include "jit/lower/hooks.h"

namespace ravel::jit {

/// Exact.
llvm::Value *half_to_f32(Builder &b, const TargetHooks &hooks, Scalar half, llvm::Value *bits);

/// The nearest half to a number of any other type but a half.
llvm::Value *round_to_half(Builder &b, const TargetHooks &hooks, Scalar half, Scalar from, llvm::Value *x);

/// Of three halves in f32: an f32 that rounds to the same half as the exact result does.
llvm::Value *fma_of_halves(Builder &b, llvm::ArrayRef<llvm::Value *> x);

} // namespace ravel::jit
