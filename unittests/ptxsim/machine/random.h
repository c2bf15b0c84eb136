#pragma once

#include <cstdint>

namespace ptxsim {

/// A linear congruential generator: unlike the standard distributions, it gives one sequence on every platform.
class Random {
public:
  explicit Random(std::uint64_t seed) : state_(seed * 0x9e3779b97f4a7c15) {}

  std::uint32_t below(std::uint32_t limit) {
    state_ = state_ * 6364136223846793005 + 1442695040888963407;
    return (state_ >> 32) * limit >> 32;
  }

private:
  std::uint64_t state_;
};

} // namespace ptxsim
