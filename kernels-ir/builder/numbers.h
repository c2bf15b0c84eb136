#pragma once

// The type rules for scalars: literals, promotion, conversion and arithmetic.

#include "kernels-ir/builder/trace.h"

namespace ravel::ir {

Term scalar_term(const Trace &t, Id op);
Term literal_term(Trace &t, Scalar type, std::int64_t bits);

/// The type that two scalars meet in.
Scalar common_type(const Trace &t, const Term &a, const Term &b);
/// The type that the floats among some scalars meet in, if there are any but literals.
std::optional<Scalar> common_float(std::span<const Term> operands);
/// Any conversion. A literal must fit.
Id convert(Trace &t, const Term &value, Scalar type);
/// Whether a store may do it without a cast.
bool widens(Scalar from, Scalar to);
Id convert_for_store(Trace &t, const Term &value, Scalar type);

Term unary(Trace &t, Code code, const Term &x);
Term binary(Trace &t, Code code, const Term &a, const Term &b);
Term compare(Trace &t, Code code, const Term &a, const Term &b);
Term select(Trace &t, Id condition, const Term &a, const Term &b);
/// An operation that is defined for floats only, which takes integers as f64.
Term float_function(Trace &t, Code code, std::span<const Term> operands, Elementary which = {});

/// The `update` that does `place = place <code> value`, but for its first operand.
Op update_by(Trace &t, Code code, Scalar place, const Term &value);

} // namespace ravel::ir
