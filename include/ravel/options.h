#pragma once

#include <cstdint>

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
};

} // namespace ravel
