// A stream's lifetime, its memory, and waiting for it.

#include "jit/cuda/stream.h"

#include <algorithm>

namespace ravel::jit {
namespace {

/// A stream waits after this many launches, unless they have finished, to use their records again.
constexpr std::int64_t record_count = 1024;
constexpr std::int64_t record_bytes = sizeof(Failure);

std::atomic<std::uint64_t> streams_made = 0;

} // namespace

using Current = CudaContext::Current;

CudaStream::CudaStream(Gpu &gpu, Lane &lane) : gpu_(gpu), lane_(lane), id_(++streams_made) {}

CudaStream::CudaStream(Gpu &gpu, CudaHandle stream, bool is_borrowed)
    : CudaStream(gpu, gpu.timeline.open(stream, is_borrowed)) {}

CudaStream::~CudaStream() {
  if (is_home() || !may_call_driver())
    return;
  CudaHandle owned = lane_.is_borrowed ? nullptr : lane_.stream;
  gpu_.timeline.close(lane_);
  if (owned)
    gpu_.context.release([&] { driver().cuStreamDestroy_v2(owned); });
}

bool CudaStream::is_home() const { return this == &gpu_.home; }
std::string CudaStream::name() const { return gpu_.context.name; }
MemorySpace &CudaStream::home() { return gpu_.home; }
Device CudaStream::device() { return {gpu_.home, gpu_.context.target, 0, weak_from_this().lock()}; }

std::shared_ptr<void> CudaStream::allocate(MemoryKind kind, std::size_t bytes) {
  const Current current(gpu_.context);
  if (gpu_.allocator.is_hoarding())
    finish_all_streams();
  gpu_.timeline.prepare(lane_, {});
  MemorySpace &counted_in = kind == MemoryKind::pinned ? host_memory() : home();
  if (std::shared_ptr<void> memory = gpu_.allocator.try_allocate(kind, bytes, lane_, counted_in))
    return memory;
  trim();
  if (std::shared_ptr<void> memory = gpu_.allocator.try_allocate(kind, bytes, lane_, counted_in))
    return memory;
  throw Error(gpu_.allocator.no_room(kind, bytes, counters()));
}

void CudaStream::finish_all_streams() {
  gpu_.timeline.follow_all_others(gpu_.home.lane_);
  gpu_.home.synchronize();
}

void CudaStream::trim() {
  const Current current(gpu_.context);
  finish_all_streams();
  // The launches that this retired may have held memory, and the pool gives back only what it has seen freed.
  driver().cuStreamSynchronize(gpu_.home.lane_.stream);
  gpu_.allocator.trim_pool();
}

void CudaStream::wait() {
  const Current current(gpu_.context);
  if (is_home())
    gpu_.timeline.follow_all_others(lane_);
  wait_for(0, 0);
}

void CudaStream::wait_for(std::int64_t address, std::size_t bytes) {
  const Current current(gpu_.context);
  const ByteAccess read{address, static_cast<std::int64_t>(bytes), false};
  gpu_.timeline.prepare(lane_, {&read, 1});
  gpu_.timeline.report_failures(synchronize());
}

void CudaStream::give_back() noexcept {
  gpu_.context.release([&] { finish_all_streams(); });
}

void CudaStream::hand_over(CudaHandle stream) {
  const Current current(gpu_.context);
  gpu_.timeline.follow_all_others(lane_);
  const Clock clock = gpu_.timeline.end_of(lane_);
  // Only the host can tell whether a check failed, and the other library must not get what such a launch left.
  if (std::ranges::any_of(gpu_.timeline.launches_before(clock), &InFlight::may_have_failed))
    return wait();
  gpu_.timeline.report_failures(clock);
  const std::shared_ptr<void> event = gpu_.context.new_event();
  gpu_.timeline.mark(lane_, event.get());
  driver().cuStreamWaitEvent(stream, event.get(), 0);
}

Clock CudaStream::synchronize() {
  Clock clock = gpu_.timeline.end_of(lane_);
  const Launches launches = gpu_.timeline.launches_before(clock);
  std::vector<Failure> failures(launches.size());
  std::vector<StatusRead> reads;
  // Launches that follow each other in a stream have their records side by side, and those are read at once.
  for (std::size_t first = 0, last = 0; first < launches.size(); first = last) {
    bool any = false;
    for (; last < launches.size() && launches[last]->records == launches[first]->records &&
           launches[last]->record == launches[first]->record + static_cast<std::int64_t>(last - first) * record_bytes;
         ++last)
      any |= launches[last]->may_have_failed;
    if (any)
      reads.push_back({&failures[first], launches[first]->record, (last - first) * record_bytes});
  }
  if (reads.empty())
    driver().cuStreamSynchronize(lane_.stream);
  else
    read_status(reads);
  gpu_.timeline.reach(clock);
  gpu_.timeline.retire(launches, failures);
  gpu_.allocator.free_dropped();
  return clock;
}

void CudaStream::admit(InFlight &launch) {
  if (!records_) {
    records_ = allocate(record_count * record_bytes);
    records_used_ = record_count;
  }
  if (records_used_ == record_count) {
    if (std::ranges::count(gpu_.timeline.launches_before(gpu_.timeline.end_of(lane_)), records_, &InFlight::records) >
        0)
      synchronize();
    driver().cuMemsetD8Async(address_of(records_.get()), 0, record_count * record_bytes, lane_.stream);
    records_used_ = 0;
  }
  launch.records = records_;
  launch.record = address_of(records_.get()) + records_used_++ * record_bytes;
}

std::int64_t CudaStream::scratch(ScratchUse use, std::int64_t bytes) {
  auto &[memory, size] = scratch_[static_cast<int>(use)];
  if (bytes > size) {
    // Launches do not log their use of it, so the old one's free is ordered here.
    submit({{address_of(memory.get()), size, true}}, [] {});
    memory = allocate(2 * bytes);
    size = 2 * bytes;
  }
  return address_of(memory.get());
}

void CudaStream::submit(std::initializer_list<ByteAccess> accesses, FunctionRef<void()> enqueue) {
  const Current current(gpu_.context);
  gpu_.timeline.prepare(lane_, accesses);
  queue_or_finish(lane_, enqueue);
  gpu_.timeline.record(lane_, accesses);
}

} // namespace ravel::jit
