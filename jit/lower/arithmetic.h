#pragma once

#include "jit/lower/hooks.h"

namespace ravel::jit {

/// A scalar for a width of 1, and otherwise a vector. A bool is i1.
llvm::Type *register_type(llvm::LLVMContext &context, Scalar type, int width = 1);

/// The constant that a word stands for.
llvm::Constant *constant_of(llvm::LLVMContext &context, Scalar type, std::int64_t word);

/// A pure operation, on scalars or on vectors of one length. `operand_type` is that of the last operand.
llvm::Value *arithmetic(Builder &b, const TargetHooks &hooks, Code code, Scalar type, Scalar operand_type,
                        llvm::ArrayRef<llvm::Value *> x);

} // namespace ravel::jit
