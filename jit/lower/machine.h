#pragma once

#include <string>

namespace ravel::jit {

/// A processor, as LLVM names it.
struct Machine {
  std::string triple;
  std::string cpu;
  std::string features;

  auto operator<=>(const Machine &) const = default;
};

} // namespace ravel::jit
