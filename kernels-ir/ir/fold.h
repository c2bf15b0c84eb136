#pragma once

// Pure operations on words, with the same results as generated code.

#include "kernels-ir/ir/ir.h"

namespace ravel::ir {

/// `operand_type` is that of the last operand. `code` is any pure operation that has operands.
std::int64_t fold(Code code, Scalar type, Scalar operand_type, std::span<const std::int64_t> words);

/// Text that reads back as the same word.
std::string number_text(Scalar type, std::int64_t word);

} // namespace ravel::ir
