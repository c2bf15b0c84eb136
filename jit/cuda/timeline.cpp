#include "jit/cuda/timeline.h"

#include "lib/diagnostics.h"

#include <algorithm>

namespace ravel::jit {
namespace {

Tick tick_of(const Clock &clock, const Lane *lane) {
  const auto found = clock.find(lane);
  return found == clock.end() ? 0 : found->second;
}

auto is_before(const Clock &clock) {
  return [&clock](const std::shared_ptr<InFlight> &launch) { return launch->tick <= tick_of(clock, launch->lane); };
}

void refuse_capture(CudaHandle stream) {
  int status = 0;
  driver().cuStreamIsCapturing(stream, &status);
  if (status != 0)
    fail(Fault::unsupported, "the stream is capturing a CUDA graph, which cannot hold Ravel's work",
         "end the capture first, or use another stream");
}

} // namespace

Timeline::Timeline(const CudaContext &context) : context_(context) {
  lanes_.push_back({.marker = context.new_event()});
  advance(home()); // so that `close` finds its entry in the clock, and needs no memory
  // A blocking stream, so that it is ordered after what the application did on the default one.
  driver().cuStreamCreate(&home().stream, 0);
}

Lane &Timeline::open(CudaHandle stream, bool is_borrowed) {
  if (is_borrowed)
    refuse_capture(stream);
  std::list<Lane> opened{{.stream = stream, .is_borrowed = is_borrowed, .marker = context_.new_event()}};
  const std::lock_guard lock(mutex_);
  // While it was alone, the home lane kept no log of its accesses.
  follow(opened.front(), home());
  lanes_.splice(lanes_.end(), opened);
  return lanes_.back();
}

void Timeline::close(Lane &lane) {
  const std::lock_guard lock(mutex_);
  advance(home());
  const auto inherit = [&] {
    follow(home(), lane);
    home().accesses.add(lane.accesses, now_);
  };
  if (!context_.release(inherit))
    context_.release([&] {
      lane.is_borrowed ? driver().cuEventSynchronize(lane.marker.get()) : driver().cuStreamSynchronize(lane.stream);
    });
  for (const Launches *launches : {&in_flight_, &failed_})
    for (const std::shared_ptr<InFlight> &launch : *launches)
      if (launch->lane == &lane)
        std::tie(launch->lane, launch->tick) = std::pair(&home(), now_);
  for (Lane &other : lanes_)
    other.clock.erase(&lane);
  lanes_.remove_if([&](const Lane &each) { return &each == &lane; });
}

void Timeline::prepare(Lane &lane, std::span<const ByteAccess> accesses) {
  if (lane.is_borrowed)
    refuse_capture(lane.stream);
  const std::lock_guard lock(mutex_);
  follow_conflicts(lane, accesses);
}

void Timeline::record(Lane &lane, std::span<const ByteAccess> accesses, std::shared_ptr<InFlight> launch) {
  queue_or_finish(lane, [&] {
    const std::lock_guard lock(mutex_);
    advance(lane);
    if (lanes_.size() > 1)
      for (const ByteAccess &access : accesses)
        lane.accesses.add(access, now_);
    if (launch) {
      launch->lane = &lane;
      launch->tick = now_;
      in_flight_.push_back(std::move(launch));
    }
    if (lane.is_borrowed)
      mark(lane);
  });
}

Clock Timeline::mark(Lane &lane, CudaHandle event) {
  prepare(lane, {});
  const std::lock_guard lock(mutex_);
  driver().cuEventRecord(event, lane.stream);
  return lane.clock;
}

void Timeline::follow(Lane &lane, CudaHandle event, const Clock &clock) {
  prepare(lane, {});
  const std::lock_guard lock(mutex_);
  driver().cuStreamWaitEvent(lane.stream, event, 0);
  merge(lane, clock);
}

void Timeline::follow_all_others(Lane &lane) {
  const std::lock_guard lock(mutex_);
  for (Lane &other : lanes_)
    if (&other != &lane)
      follow(lane, other);
}

void Timeline::free_in_order(std::int64_t address, std::int64_t bytes) {
  const ByteAccess whole{address, bytes, true};
  const std::lock_guard lock(mutex_);
  // Freeing on another stream would hold that one up, and the pool could not hand the memory straight back to this one.
  const auto user = std::ranges::find_if(
      lanes_, [&](const Lane &lane) { return !lane.is_borrowed && lane.accesses.conflict(whole) > lane.finished; });
  Lane &lane = user == lanes_.end() ? home() : *user;
  follow_conflicts(lane, {&whole, 1});
  driver().cuMemFreeAsync(address, lane.stream);
}

Clock Timeline::end_of(const Lane &lane) {
  const std::lock_guard lock(mutex_);
  return lane.clock;
}

Launches Timeline::launches_before(const Clock &clock) {
  const std::lock_guard lock(mutex_);
  Launches launches;
  std::ranges::copy_if(in_flight_, std::back_inserter(launches), is_before(clock));
  return launches;
}

void Timeline::reach(const Clock &clock) {
  const std::lock_guard lock(mutex_);
  for (Lane &lane : lanes_) {
    lane.finished = std::max(lane.finished, tick_of(clock, &lane));
    lane.accesses.forget_up_to(lane.finished);
  }
}

void Timeline::retire(const Launches &launches, std::span<const Failure> failures) {
  const std::lock_guard lock(mutex_);
  // Another thread may have retired some. What can throw comes before the list is changed.
  for (std::size_t i = 0; i < launches.size(); ++i)
    if (failures[i].check != 0 && std::ranges::find(in_flight_, launches[i]) != in_flight_.end())
      launches[i]->failure = launches[i]->program->explain(failures[i]);
  failed_.reserve(failed_.size() + lanes_.size());

  // Both lists are in the order of launching.
  auto kept = in_flight_.begin();
  auto next = kept;
  for (const std::shared_ptr<InFlight> &launch : launches) {
    const auto found = std::find(next, in_flight_.end(), launch);
    if (found == in_flight_.end())
      continue;
    kept = kept == next ? found : std::move(next, found, kept);
    next = found + 1;
    if (launch->failure && !launch->is_awaited &&
        std::ranges::none_of(failed_, [&](const auto &earlier) { return earlier->lane == launch->lane; }))
      failed_.push_back(launch);
  }
  in_flight_.erase(kept, next);
}

void Timeline::report_failures(const Clock &clock) {
  Launches reported; // dropped after the lock is released, since that may free memory
  const std::lock_guard lock(mutex_);
  std::ranges::copy_if(failed_, std::back_inserter(reported), is_before(clock));
  std::erase_if(failed_, is_before(clock));
  if (!reported.empty())
    throw Error(*reported.front()->failure);
}

bool Timeline::is_idle() {
  const std::lock_guard lock(mutex_);
  return std::ranges::all_of(lanes_, [](const Lane &lane) { return lane.finished >= tick_of(lane.clock, &lane); });
}

void Timeline::follow(Lane &lane, Lane &other) {
  if (!other.is_borrowed)
    mark(other);
  driver().cuStreamWaitEvent(lane.stream, other.marker.get(), 0);
  merge(lane, other.marked);
}

void Timeline::follow_conflicts(Lane &lane, std::span<const ByteAccess> accesses) {
  for (Lane &other : lanes_) {
    if (&other == &lane)
      continue;
    const Tick settled = std::max(other.finished, tick_of(lane.clock, &other));
    if (std::ranges::any_of(accesses,
                            [&](const ByteAccess &access) { return other.accesses.conflict(access) > settled; }))
      follow(lane, other);
  }
}

/// What `clock` says of a closed lane is left out, or is older than anything that a new lane at its address has done.
void Timeline::merge(Lane &lane, const Clock &clock) {
  for (const Lane &each : lanes_)
    lane.clock[&each] = std::max(lane.clock[&each], tick_of(clock, &each));
}

void Timeline::advance(Lane &lane) { lane.clock[&lane] = ++now_; }

void Timeline::mark(Lane &lane) {
  driver().cuEventRecord(lane.marker.get(), lane.stream);
  lane.marked = lane.clock;
}

} // namespace ravel::jit
