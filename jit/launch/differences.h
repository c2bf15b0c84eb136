#pragma once

// Words for why a kernel was compiled again.

#include "jit/launch/variant.h"

namespace ravel::jit {

/// Such as "the CPU (AVX2)" or "CUDA sm_90".
std::string target_text(Target target);

/// One phrase for each argument that is passed differently.
std::vector<std::string> argument_differences(std::span<const std::string> parameters, std::span<const Passing> before,
                                              std::span<const Passing> now);

/// For two traces of one body with the same arguments. `verb` is such as "changed".
std::string capture_difference(const Function &before, const Function &now, std::string_view verb);

/// One phrase for each check or update of `function` that is judged differently.
std::vector<std::string> assumption_differences(const Function &function, const Assumptions &before,
                                                const Assumptions &now);

} // namespace ravel::jit
