#include "jit/cuda/access_log.h"

#include <algorithm>

namespace ravel::jit {

void AccessLog::split_at(std::int64_t address) {
  const auto next = ranges_.lower_bound(address);
  if (next == ranges_.begin())
    return;
  if (Range &range = std::prev(next)->second; range.end > address) {
    ranges_.emplace_hint(next, address, range);
    range.end = address;
  }
}

void AccessLog::add(const ByteAccess &access, Tick tick) {
  const std::int64_t end = access.address + access.bytes;
  split_at(access.address);
  split_at(end);
  auto next = ranges_.lower_bound(access.address);
  for (std::int64_t at = access.address; at < end; at = (next++)->second.end) {
    if (next == ranges_.end() || next->first > at)
      next = ranges_.emplace_hint(next, at, Range{next == ranges_.end() ? end : std::min(end, next->first), 0, 0});
    next->second.touched = tick;
    if (access.writes)
      next->second.written = tick;
  }
}

void AccessLog::add(const AccessLog &other, Tick tick) {
  for (const auto &[begin, range] : other.ranges_)
    add({begin, range.end - begin, range.written != 0}, tick);
}

Tick AccessLog::conflict(const ByteAccess &access) const {
  Tick last = 0;
  for (auto next = ranges_.lower_bound(access.address + access.bytes); access.bytes > 0 && next != ranges_.begin();) {
    const Range &range = (--next)->second;
    if (range.end <= access.address)
      break;
    last = std::max(last, access.writes ? range.touched : range.written);
  }
  return last;
}

void AccessLog::forget_up_to(Tick finished) {
  std::erase_if(ranges_, [&](const auto &entry) { return entry.second.touched <= finished; });
}

} // namespace ravel::jit
