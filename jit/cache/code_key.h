#pragma once

#include "jit/cache/cache_folder.h"
#include "jit/lower/machine.h"
#include "jit/program.h"

namespace ravel::jit {

/// A hash of all that generated code depends on. Names, messages and places in the source are left out, since only
/// the host uses them.
Digest code_key(const Program &program, const Machine &machine, std::string_view form);

/// Of the machine code that `assembler`, a description of a driver and its GPU, makes from PTX.
Digest assembly_key(std::string_view ptx, std::string_view assembler);

} // namespace ravel::jit
