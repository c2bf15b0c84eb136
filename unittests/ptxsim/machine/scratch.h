#pragma once

#include "ptx/program.h"

namespace ptxsim {

/// Shared or local memory. Like a register it knows which of its bits are undefined, so values keep that on the way
/// through.
struct Scratch {
  std::vector<std::uint8_t> bytes, undefined;

  void reset(std::size_t size) {
    bytes.assign(size, poison_byte);
    undefined.assign(size, 0xff);
  }
};

} // namespace ptxsim
