#include "lib/memory.h"

#include <array>

namespace ravel {
namespace {

constexpr std::array tallies{&Counters::uploads,     &Counters::downloads, &Counters::copies,
                             &Counters::peer_copies, &Counters::fills,     &Counters::status,
                             &Counters::allocations, &Counters::reused,    &Counters::frees};

} // namespace

Counters detail::MemorySpace::counters() {
  Counters reading;
  for (Tally Counters::*const tally : tallies) {
    Tally &total = home().counters_.*tally;
    reading.*tally = {std::atomic_ref(total.calls).load(), std::atomic_ref(total.bytes).load()};
  }
  return reading;
}

Counters Counters::operator-(const Counters &earlier) const {
  Counters difference;
  for (Tally Counters::*const tally : tallies)
    difference.*tally = this->*tally - earlier.*tally;
  return difference;
}

Counters counters(const Device &device) { return device.memory().counters(); }
void trim_memory(const Device &device) { device.memory().trim(); }

std::string Device::name() const { return memory_->name(); }
void Device::wait() const { stream().wait(); }

} // namespace ravel
