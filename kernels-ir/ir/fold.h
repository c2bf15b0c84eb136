#pragma once

// Pure operations on words, with the same results as generated code.

#include "kernels-ir/ir/ir.h"

namespace ravel::ir {

/// `operand_type` is that of the last operand. `code` is any pure operation that has operands.
std::int64_t fold(Code code, Scalar type, Scalar operand_type, std::span<const std::int64_t> words);

/// Combining with it changes no bit, so starting from it is the same as starting from the first element.
std::int64_t identity_of(Code combine, Scalar type);

/// Text that reads back as the same word.
std::string number_text(Scalar type, std::int64_t word);

} // namespace ravel::ir
