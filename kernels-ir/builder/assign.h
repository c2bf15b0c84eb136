#pragma once

#include "kernels-ir/builder/places.h"

namespace ravel::ir {

/// `place = value`, or with `combine`, `place = place <combine> value`. The value need not be settled.
void assign(Trace &t, const Term &place, const Term &value, std::optional<Code> combine = {});

/// Refuses a scalar in memory that the kernel may not write here.
void expect_writable(const Trace &t, const Term &leaf);

/// A variable of that type, which has not been assigned yet.
Term declare(Trace &t, Type type);

/// Refuses a variable that iterations of the innermost parallel loop or calls of a combiner would share.
Id own_variable(const Trace &t, Id variable);

} // namespace ravel::ir
