#pragma once

#include "machine/global_memory.h"
#include "ptx/special_registers.h"

namespace ptxsim {

/// Finds two threads that touch one byte of shared memory, at least one writing, with no barrier between them.
/// It compares the times of accesses, so it does not depend on the order in which the threads happen to run.
class RaceDetector {
public:
  explicit RaceDetector(std::size_t shared_bytes) : bytes_(shared_bytes) {}

  void pass_block_barrier() { ++block_phase_; }
  void pass_warp_barrier(unsigned thread) { ++warp_phases_[thread]; }

  void record(std::size_t byte, Access access, unsigned thread, const Instruction &instruction);

private:
  struct Visit {
    std::uint32_t block_phase = 0, warp_phase = 0;
    int line = 0;
    std::uint16_t thread = 0;
    bool strong = false;
  };
  /// Two readers are enough: a later writer can be only one of them.
  struct History {
    Visit write, read, other_read;
  };

  bool is_concurrent(const Visit &earlier, const Visit &now) const;
  void check(const Visit &earlier, std::string_view verb, const Visit &now, std::size_t offset) const;

  std::vector<History> bytes_;
  std::uint32_t block_phase_ = 1;
  std::array<std::uint32_t, 1024> warp_phases_{};
};

} // namespace ptxsim
