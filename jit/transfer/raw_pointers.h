#pragma once

#include "lib/data.h"

namespace ravel::jit {

/// Throws if an outermost span or view leads to a GPU's memory, where the host would crash. Paths start at `name`.
void expect_host_pointers(const detail::Data &data, std::string_view name);

} // namespace ravel::jit
