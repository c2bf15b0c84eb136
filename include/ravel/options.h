#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>

namespace ravel {

/// How `a * b + c` and its kin are compiled.
enum class Floats : std::uint8_t {
  contracted, ///< a product that is added or subtracted is fused with that step, alike on every target
  strict,     ///< every operation rounds
  fast_math,  ///< contracted, and a target may also reassociate and approximate
};

enum class Vectorize : std::uint8_t { automatic, always, never };

struct Options {
  Floats floats = Floats::contracted;
  bool bounds_checks = true;
  /// On the CPU. `automatic` keeps a loop scalar where gathers or atomics would make vectors slower.
  Vectorize vectorize = Vectorize::automatic;
  /// If false, `const` parameters and `ravel::constant` arguments are plain run-time values.
  bool bake_constants = true;
  /// If false, its code is neither looked for in the disk cache nor stored there.
  bool disk_cache = true;
  /// Loops on the CPU watch this flag, and the launch throws `Fault::interrupted` once it is true. A signal handler
  /// may set it; only the caller clears it. It must outlive the kernel.
  const std::atomic<bool> *interrupt = nullptr;
  /// Receives each line that the kernel prints, on the launching thread. By default they go to standard output.
  std::function<void(const std::string &)> print{};
};

} // namespace ravel
