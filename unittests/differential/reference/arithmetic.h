#pragma once

// The arithmetic of docs/semantics.md, written apart from the compiler's constant folder.

#include "kernels-ir/ir/ir.h"

namespace ravel::differential {

/// An integer extended by its own signedness, or the bits of a float.
using Bits = std::uint64_t;

/// Exact for every scalar of every type.
long double number_of(Scalar type, Bits bits);
/// As a cast from a float gives it.
Bits nearest(Scalar type, long double number);
/// The low bits that the type holds.
Bits wrapped(Scalar type, Bits bits);
/// Equal bits, or two NaNs.
bool agree(Scalar type, Bits a, Bits b);

/// A pure operation on operands of type `from`.
Bits compute(ir::Code code, Scalar to, Scalar from, std::span<const Bits> operands);

} // namespace ravel::differential
