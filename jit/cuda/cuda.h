#pragma once

#include "jit/cache/disk_cache.h"
#include "jit/executable.h"

namespace ravel::jit {

constexpr int block_size = 256;

/// A task's one parameter is its words. Beyond 4 KiB of them, the first input's word holds the address of the inputs.
inline bool spills_inputs(const Program &program) { return program.word_count() > 4096 / 8; }

Compilation ptx_for(const Program &program);
std::shared_ptr<const Executable> cuda_executable(std::shared_ptr<const Program> program, std::string ptx);

std::string generate_for_cuda(const Program &program, Output output);

} // namespace ravel::jit
