#pragma once

#include "lib/data.h"

#include <ravel/error.h>

#include <optional>

namespace ravel::jit {

/// Whether it is an outermost span or view.
bool is_raw_pointer(const detail::LayoutNode &node);

/// Throws if one of those leads to a GPU's memory, where the host would crash. Paths start at `name`.
void expect_host_pointers(const detail::Data &data, std::string_view name);

/// The same fault for one of them, without its path. Asking the driver takes longer than a launch, so each thread
/// remembers the last few addresses that were the host's.
std::optional<Diagnostic> find_device_pointer(const detail::Data &data, const detail::LayoutNode &node);

} // namespace ravel::jit
