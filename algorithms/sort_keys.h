#pragma once

#include <ravel/value.h>

namespace ravel::algorithms {

/// A plain value as u32 words that compare from left to right as the value does, with NaN and null last.
/// Equal values give equal words: so do both zeros, and all NaNs.
std::vector<Value> ordered_words(const Value &key);

} // namespace ravel::algorithms
