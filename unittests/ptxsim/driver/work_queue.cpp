#include "driver/work_queue.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace ptxsim {
namespace {

// A real driver also makes the host wait once a stream holds about this much.
constexpr std::size_t max_pending = 1024;

bool conflict(const Footprint &a, const Footprint &b) {
  return a.written.overlaps(b.written) || a.written.overlaps(b.read) || a.read.overlaps(b.written);
}

} // namespace

void WorkQueue::create_stream(CUstream stream, int device, Kind kind) {
  std::erase_if(streams_, [&](const auto &entry) { return entry.second.destroyed && entry.second.pending.empty(); });
  streams_.emplace(stream, Stream{device, kind, false, {}, {}});
}

void WorkQueue::destroy_stream(CUstream stream) {
  device_of(stream);
  streams_.at(stream).destroyed = true;
}

void WorkQueue::destroy_streams_of(int device) {
  drop_work_of(device);
  std::erase_if(streams_, [&](const auto &entry) { return entry.second.device == device; });
}

int WorkQueue::device_of(CUstream stream) const {
  const auto found = streams_.find(stream);
  if (found == streams_.end() || found->second.destroyed)
    fail(CUDA_ERROR_INVALID_HANDLE, "not a live stream");
  return found->second.device;
}

bool WorkQueue::is_pending(CUstream stream, std::uint64_t number) const {
  const auto found = streams_.find(stream);
  return found != streams_.end() && !found->second.pending.empty() && found->second.pending.front().number <= number;
}

/// Leaves out work that has run, so that clocks stay small.
void WorkQueue::merge(Clock &into, const Clock &other) const {
  for (const auto &[stream, number] : other)
    if (is_pending(stream, number))
      into[stream] = std::max(into[stream], number);
}

Clock WorkQueue::end_of(CUstream stream) const {
  const Stream &own = streams_.at(stream);
  Clock clock;
  for (const auto &[handle, other] : streams_) {
    const bool legacy_order =
        other.device == own.device && ((own.kind == Kind::legacy && other.kind == Kind::blocking) ||
                                       (own.kind == Kind::blocking && other.kind == Kind::legacy));
    if (handle == stream || legacy_order)
      merge(clock, other.end);
  }
  return clock;
}

Clock WorkQueue::end_of_device(int device) const {
  Clock clock;
  for (const auto &[handle, stream] : streams_)
    if (stream.device == device)
      merge(clock, stream.end);
  return clock;
}

void WorkQueue::enqueue(CUstream stream, Work work) {
  Stream &queue = streams_.at(stream);
  queue.end = end_of(stream);
  queue.end[stream] = ++last_number_;
  queue.pending.push_back({std::move(work), last_number_, queue.end, {}});
  if (queue.pending.size() > max_pending)
    run_until(Clock(queue.pending.front().after));
}

void WorkQueue::wait(CUstream stream, const Clock &clock) { merge(streams_.at(stream).end, clock); }

bool WorkQueue::has_reached(const Clock &clock) const {
  return std::ranges::none_of(clock, [&](const auto &entry) { return is_pending(entry.first, entry.second); });
}

bool WorkQueue::is_idle() const {
  return std::ranges::all_of(streams_, [](const auto &entry) { return entry.second.pending.empty(); });
}

void WorkQueue::run_until(const Clock &clock) {
  while (true) {
    // Work can depend only on earlier work, so the oldest piece is always free to run.
    std::optional<std::pair<std::uint64_t, CUstream>> oldest;
    for (const auto &[stream, number] : clock)
      if (is_pending(stream, number)) {
        const std::pair front{streams_.at(stream).pending.front().number, stream};
        oldest = std::min(front, oldest.value_or(front));
      }
    if (!oldest)
      return;
    run_next(oldest->second);
  }
}

void WorkQueue::run_next(CUstream handle) {
  Stream &stream = streams_.at(handle);
  const Piece piece = std::move(stream.pending.front());
  stream.pending.pop_front();
  MemoryView view(memory_, stream.device);
  try {
    piece.work.run(view);
    check_conflicts(piece, view);
    tell_unordered_work(handle, piece, view);
  } catch (const Error &error) {
    if (piece.work.if_dropped)
      piece.work.if_dropped();
    on_fault_(stream.device, Error(error.code, fmt::format("{}: {}", piece.work.name, error.what())));
  }
}

void WorkQueue::check_conflicts(const Piece &piece, const MemoryView &view) {
  if (piece.unordered.empty())
    return;
  for (const Footprint &own : view.footprints())
    for (const auto &other : piece.unordered)
      if (std::ranges::any_of(other->footprints, [&](const Footprint &theirs) { return conflict(own, theirs); }))
        undefined_behaviour("uses the same memory as {} on another stream, with no order between them", other->name);
}

void WorkQueue::tell_unordered_work(CUstream handle, const Piece &piece, const MemoryView &view) {
  std::shared_ptr<const Finished> finished;
  for (auto &[other_handle, other] : streams_) {
    if (other_handle == handle)
      continue;
    for (Piece &waiting : other.pending) {
      if (const auto known = waiting.after.find(handle); known != waiting.after.end() && known->second >= piece.number)
        break;
      if (!finished)
        finished = std::make_shared<Finished>(Finished{piece.work.name, view.footprints()});
      waiting.unordered.push_back(finished);
    }
  }
}

void WorkQueue::drop_work_of(int device) {
  for (auto &[handle, stream] : streams_)
    if (stream.device == device)
      for (const Piece &piece : std::exchange(stream.pending, {}))
        if (piece.work.if_dropped)
          piece.work.if_dropped();
}

} // namespace ptxsim
