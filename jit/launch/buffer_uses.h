#pragma once

#include "jit/executable.h"
#include "kernels-ir/analysis/usage.h"
#include "lib/data.h"

#include <ravel/argument.h>

namespace ravel::jit {

/// What a kernel does to the buffers of its arguments, for those who keep track: GPU streams, and mirrors.
class BufferUses {
public:
  BufferUses(const Usage &usage, std::span<const Argument> arguments);

  template <class Visit> void for_each_on_device(std::span<const Argument> arguments, const Visit &visit) const {
    for (const auto &[argument, slot, writes] : on_device_) {
      const ArrayData &array = *arguments[argument].array();
      visit(ByteAccess{array.slots[slot], array.buffers[slot].bytes, writes});
    }
  }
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
