#pragma once

#include "script/datum.h"

namespace ravel::script {

/// A value for people to read, in lines of about `width` columns: arrays as tables, with long ones elided.
std::string display(const Datum &value, int width);

} // namespace ravel::script
