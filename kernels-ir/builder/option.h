#pragma once

// An option's parts are the bool that says whether it has a value, and the value, which means nothing in a null.

#include "kernels-ir/builder/places.h"

namespace ravel::ir {

constexpr const char *unwrap_advice = "unwrap it with value(x) or value_or(x, fallback), or test it with is_null(x)";

/// The type of `null`, which has not met the type of a value yet.
Type null_type();

Term presence(Trace &t, const Term &option);
Term payload(Trace &t, const Term &option);
/// The bool as it is stored, for code that only moves options. `is_null` refuses a value that may hide further nulls.
Value stored_presence(const Operand &option);

/// `value` as an option that is nested as deep as `option`: itself, or an option that holds it.
Term as_option(Trace &t, const Term &value, Type option);
/// Makes settled values, of which at least one is an option, options with the same parts.
void meet_as_options(Trace &t, std::span<Term> values);

/// Fails when the kernel runs unless `condition` holds, and names the path of `option`.
void check_option(Trace &t, const Term &option, Id condition, std::string message);

} // namespace ravel::ir
