#include "machine/race_detector.h"

namespace ptxsim {

bool RaceDetector::is_concurrent(const Visit &earlier, const Visit &now) const {
  if (earlier.block_phase != now.block_phase || earlier.thread == now.thread)
    return false;
  const bool same_warp = earlier.thread / warp_size == now.thread / warp_size;
  return !same_warp || earlier.warp_phase == warp_phases_[earlier.thread];
}

void RaceDetector::check(const Visit &earlier, std::string_view verb, const Visit &now, std::size_t offset) const {
  if (is_concurrent(earlier, now) && !(earlier.strong && now.strong))
    undefined_behaviour("race on byte {} of shared memory, which thread {} {} at line {} with no barrier since", offset,
                        earlier.thread, verb, earlier.line);
}

void RaceDetector::record(std::size_t byte, Access access, unsigned thread, const Instruction &instruction) {
  const Visit now{block_phase_, warp_phases_[thread], instruction.line, static_cast<std::uint16_t>(thread),
                  instruction.strong};

  History &history = bytes_[byte];
  check(history.write, "wrote", now, byte);
  if (access == Access::write) {
    check(history.read, "read", now, byte);
    check(history.other_read, "read", now, byte);
    history.write = now;
  } else {
    if (is_concurrent(history.read, now))
      history.other_read = history.read;
    history.read = now;
  }
}

} // namespace ptxsim
