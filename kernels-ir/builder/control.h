#pragma once

#include "kernels-ir/builder/trace.h"

namespace ravel::ir {

/// Traces only the side taken if the condition is a constant, which lets helpers recurse on constants.
void branch(Trace &t, Id condition, Statements then, Statements otherwise);

void count_loop(Trace &t, Id begin, Id end, FunctionRef<void(Id)> body);

/// Contributes the iteration's own copies of the variables that the innermost parallel loop reduces.
void end_iteration(Trace &t);

} // namespace ravel::ir
