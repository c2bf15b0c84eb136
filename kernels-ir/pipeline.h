#pragma once

// The order of the passes.

#include "kernels-ir/passes/passes.h"

#include <ravel/device.h>

namespace ravel::ir {

/// What the builder made, in the form that is printed and compared.
Function tidy(const Function &traced);

/// The form that a launch reasons about. It still has references, and no layout or target.
Function prepare(const Function &tidied);

/// The form that is lowered.
Function specialize(const Function &prepared, const Assumptions &assumptions, const Placement &placement, Target target,
                    const Options &options);

/// A specialized function in the form that a GPU runs. It has the same inputs and the same loops on the host.
Function tune_for_gpu(const Function &specialized);

} // namespace ravel::ir
