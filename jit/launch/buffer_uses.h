#pragma once

#include "jit/executable.h"
#include "kernels-ir/analysis/usage.h"

#include <ravel/argument.h>

namespace ravel::jit {

/// What a kernel does to the buffers of its arguments, for those who keep track: GPU streams, and mirrors.
class BufferUses {
public:
  BufferUses(const Usage &usage, std::span<const Argument> arguments);

  std::pmr::vector<ByteAccess> on_device(std::span<const Argument> arguments, std::pmr::memory_resource *memory) const;
  /// Tells each mirror among the arguments which of its leaves the kernel writes.
  void mark_writes(std::span<const Argument> arguments) const;

private:
  struct Use {
    int argument;
    int slot;
    bool writes;
  };

  std::vector<Use> on_device_;
  std::vector<Path> written_;
};

} // namespace ravel::jit
