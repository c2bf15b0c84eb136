#pragma once

// Complex numbers. The IR knows only their parts, so their arithmetic is written out here.
// Each function takes settled operands that are scalars or complex, at least one of them complex unless it says so.

#include "kernels-ir/builder/numbers.h"

namespace ravel::ir {

using Numbers = std::span<const Term>;

bool any_complex(Numbers values);

/// From two scalars. It is a literal if both are.
Term make_complex(Trace &t, const Term &re, const Term &im);
/// The two parts of a number, real or complex.
std::array<Term, 2> parts_of(Trace &t, const Term &number);

/// A scalar with an imaginary part of 0. Both parts keep its type until they are stored as a `type`.
Term as_complex(Trace &t, Type type, const Term &real);

/// Like `binary`, and for real operands too.
Term arithmetic(Trace &t, Code code, const Term &a, const Term &b);
/// A pure operation or an elementary function. It refuses those that have no meaning here, such as `<`.
Term complex_operation(Trace &t, Code code, Numbers operands, Elementary which = {});
[[noreturn]] void refuse_complex(const Trace &t, std::string_view operation);

} // namespace ravel::ir
