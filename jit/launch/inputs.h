#pragma once

#include "kernels-ir/ir/ir.h"
#include "lib/data.h"

namespace ravel::jit {

/// Reads one word for each input from the arguments.
void read_inputs(std::span<const ir::Input> inputs, std::span<const detail::Data> arguments,
                 std::span<std::int64_t> words);

} // namespace ravel::jit
