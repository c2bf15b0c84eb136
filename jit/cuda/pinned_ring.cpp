#include "jit/cuda/pinned_ring.h"

#include "lib/memory.h"
#include "lib/scalar.h"

#include <algorithm>

namespace ravel::jit {

using namespace detail;

namespace {

constexpr std::size_t most_spare_rings = 4;

} // namespace

PinnedRing::PinnedRing(const CudaContext &context, std::shared_ptr<void> memory)
    : memory_(std::move(memory)), events_{context.new_event(), context.new_event()} {}

PinnedRing::Piece PinnedRing::next(std::size_t bytes, bool apart) {
  if (used_ + bytes > largest_piece || (apart && used_ > 0)) {
    driver().cuEventSynchronize(events_[1 - half_].get());
    half_ = 1 - half_;
    used_ = 0;
  }
  char *memory = static_cast<char *>(memory_.get()) + half_ * largest_piece + used_;
  used_ += round_up(static_cast<std::int64_t>(bytes), buffer_alignment);
  return {memory, events_[half_].get()};
}

void PinnedRing::drain() {
  for (const std::shared_ptr<void> &event : events_)
    driver().cuEventSynchronize(event.get());
  rewind();
}

std::shared_ptr<PinnedRing> PinnedRings::lend(const CudaContext &context, std::uint64_t stream_id, Allocate allocate) {
  const auto held = std::make_shared<std::list<Spare>>();
  {
    const std::lock_guard lock(mutex_);
    auto found = std::ranges::find(spares_, stream_id, &Spare::stream_id);
    if (found == spares_.end() && spares_.size() == most_spare_rings)
      --found;
    if (found != spares_.end())
      held->splice(held->end(), spares_, found);
  }
  if (held->empty())
    held->push_back({{context, allocate(2 * largest_piece)}, stream_id});
  Spare &spare = held->front();
  // An event that is recorded on one stream says nothing of copies on another.
  if (std::exchange(spare.stream_id, stream_id) != stream_id)
    spare.ring.drain();
  return {&spare.ring, [this, held](PinnedRing *) {
            const std::lock_guard lock(mutex_);
            spares_.splice(spares_.begin(), *held);
            if (spares_.size() > most_spare_rings)
              held->splice(held->end(), spares_, std::prev(spares_.end()));
          }};
}

} // namespace ravel::jit
