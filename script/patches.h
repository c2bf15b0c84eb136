#pragma once

#include "script/datum.h"

#include <ravel/copy.h>

namespace ravel::script {

/// One side of `copy_box`: an array, or a record of its `data` and whatever differs from the defaults.
Patch patch_of(const Datum &side);

} // namespace ravel::script
