#pragma once

// A scan on a GPU. Each warp takes the same number of items, wherever rows begin and end.

#include "algorithms/scan_items.h"

namespace ravel::algorithms {

/// Scans the call's list into `values`, and gives what `finish_scan` does. It starts anew at each item that `heads`
/// marks, which the first must be.
Result scan_in_warps(Call &call, Form form, const Function &combiner, const Argument &initial, const Array *heads,
                     const Array &values);

} // namespace ravel::algorithms
