#pragma once

// Reaching into nested data, reading it, and working on it field by field.

#include "kernels-ir/builder/complex.h"

namespace ravel::ir {

/// Part `position` of a record, tuple, fixed array or option.
Term part(Trace &t, const Term &whole, std::int64_t position);
Term field(Trace &t, const Term &whole, std::string_view name);
/// Applies one index, which is checked unless the caller knows that it is in range.
Term element(Trace &t, const Term &array, Id index, bool checked = true);
/// An element, or a member of a tuple.
Term subscript(Trace &t, const Term &whole, const Term &index);
Id extent(Trace &t, const Term &array, int axis);
/// The part of `other` that goes with part `position` of a value of type `model`: by name for records.
Term matching_part(Trace &t, const Term &other, Type model, std::int64_t position);
void expect_same_parts(const Trace &t, Type a, Type b);

/// Reads every plain leaf now. Lists and opaque leaves stay references.
Term settle(Trace &t, const Term &place);
/// A scalar, or a stand-in for an opaque leaf, whose use is recorded.
Term settle_scalar(Trace &t, const Term &place, std::string_view role);
Id as_index(Trace &t, const Term &value, std::string_view role);
Id as_condition(Trace &t, const Term &value);

/// A record, tuple, fixed array or option like `model`, of other parts.
Term aggregate_like(Type model, std::vector<Term> parts);
/// Applies `leaf` to matching scalars of settled values. A scalar goes with every part of an aggregate.
Term map_leaves(Trace &t, std::span<const Term> values, FunctionRef<Term(std::span<const Term>)> leaf);
/// The same, but a complex number stays whole, like a scalar.
Term map_numbers(Trace &t, Numbers values, FunctionRef<Term(Numbers)> number);
/// The same for values of which one is chosen: one that meets an option or a complex number becomes one.
/// The first `conditions` values only choose.
Term map_alternatives(Trace &t, std::span<const Term> values, FunctionRef<Term(std::span<const Term>)> leaf,
                      std::size_t conditions = 0);
/// Gives literals their own types, and refuses what is not plain. `role` completes "a list cannot be ...".
Term harden(Trace &t, const Term &value, std::string_view role);
/// Converts a settled value to a plain type by `conversion`. With `broadcast`, one number fills every part.
Term convert_leaves(Trace &t, const Term &value, Type type, FunctionRef<Id(const Term &, Scalar)> conversion,
                    bool broadcast = false);
/// A value of a plain type from one operation for each leaf.
Term build(Trace &t, Type type, FunctionRef<Id(Scalar)> leaf, Term::Form form = Term::Form::scalar);
std::vector<Id> leaves_of(const Term &value);

/// The variable that stands for this one here: inside a loop that reduces it, the iteration's own copy.
Id resolve_variable(const Trace &t, Id variable);

} // namespace ravel::ir
