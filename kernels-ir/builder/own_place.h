#pragma once

#include "kernels-ir/builder/trace.h"

namespace ravel::ir {

/// Whether the indices of a reference show, without a launch, that no other iteration of any parallel loop reaches it.
bool is_evidently_own(const Trace &t, Id reference);

} // namespace ravel::ir
