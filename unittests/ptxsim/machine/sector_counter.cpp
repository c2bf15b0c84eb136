#include "machine/sector_counter.h"

#include "ptx/special_registers.h"

#include <algorithm>

namespace ptxsim {

void SectorCounter::record(unsigned thread, const void *instruction, std::uint64_t address) {
  constexpr std::uint64_t sector_bytes = 32;
  History &history = histories_[thread];
  requests_.push_back({thread / warp_size, history.meetings, history.runs[instruction]++,
                       reinterpret_cast<std::uintptr_t>(instruction), address / sector_bytes});
}

void SectorCounter::meet(unsigned thread) {
  ++histories_[thread].meetings;
  histories_[thread].runs.clear();
}

std::uint64_t SectorCounter::finish_block() {
  std::ranges::sort(requests_);
  const std::uint64_t count = std::unique(requests_.begin(), requests_.end()) - requests_.begin();
  requests_.clear();
  std::ranges::fill(histories_, History{});
  return count;
}

} // namespace ptxsim
