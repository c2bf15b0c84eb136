#pragma once

// The arrays that scripts make from nothing.

#include <ravel/array.h>

namespace ravel::script {

/// The i64 from `begin` up to `end`.
Array integer_range(std::int64_t begin, std::int64_t end);

/// Floats in [0, 1), integers over their whole range, lists of 0 to 7 items and empty strings, the same for one seed.
Array random_array(Type element, std::int64_t count, std::uint64_t seed);

} // namespace ravel::script
