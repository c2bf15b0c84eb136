#include "jit/launch/last_launch.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>

namespace ravel::jit {
namespace {

struct Entry {
  std::uint64_t serial;
  const Variant *variant;
  std::array<std::int64_t, 16> inputs;
  std::array<std::uint8_t, 16> observations;
};

Entry &entry_of(std::uint64_t serial) {
  static thread_local std::array<Entry, 32> entries{};
  return entries[serial % entries.size()];
}

std::uint64_t new_serial() {
  static std::atomic<std::uint64_t> count = 0;
  return ++count;
}

} // namespace

LastLaunch::LastLaunch() : serial_(new_serial()) {}

const Variant *LastLaunch::variant_for(const Facts &facts) const {
  // With a predicate it is a loop, which is quicker than memcmp on a few words.
  const auto same = [](const auto &now, const auto &then) {
    return std::equal(now.begin(), now.end(), then.begin(), std::equal_to());
  };
  const Entry &entry = entry_of(serial_);
  return entry.serial == serial_ && same(facts.inputs, entry.inputs) && same(facts.observations, entry.observations)
             ? entry.variant
             : nullptr;
}

void LastLaunch::remember(const Facts &facts, const Variant &variant) const {
  Entry &entry = entry_of(serial_);
  if (facts.inputs.size() > entry.inputs.size() || facts.observations.size() > entry.observations.size())
    return;
  entry.serial = serial_;
  entry.variant = &variant;
  std::ranges::copy(facts.inputs, entry.inputs.begin());
  std::ranges::copy(facts.observations, entry.observations.begin());
}

} // namespace ravel::jit
