#pragma once

#include "jit/lower/machine.h"
#include "jit/program.h"

#include <ravel/detail/function_ref.h>

namespace ravel::jit {

/// An object file or PTX. It holds no address of this process.
struct Compilation {
  std::string code;
  bool is_from_disk = false;
};

/// What any process has stored for this program and machine, or else what `generate` gives, which is then stored.
/// `form` tells apart the ways in which a target compiles one program.
Compilation find_or_generate(const Program &program, const Machine &machine, FunctionRef<std::string()> generate,
                             std::string_view form = {});

} // namespace ravel::jit
