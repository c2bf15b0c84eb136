// Entry points that order work and wait for it.
#include "driver/driver.h"

using namespace ptxsim;

namespace {

void synchronize(Driver &driver, const Clock &clock, int device) {
  ++driver.counters.synchronizations;
  driver.queue.run_until(clock);
  driver.check_sticky_error(device);
}

/// Pending work is first reported as not ready and is run by the next query, so a polling loop sees both answers.
template <class Handle> void poll(Driver &driver, Handle handle, const Clock &clock, int device) {
  const auto key = static_cast<std::uintptr_t>(handle);
  if (!driver.queue.has_reached(clock) && driver.polled.insert(key).second)
    throw Error(CUDA_ERROR_NOT_READY);
  driver.polled.erase(key);
  driver.queue.run_until(clock);
  driver.check_sticky_error(device);
}

std::uint64_t time_of(Driver &driver, CUevent handle) {
  const Event &event = lookup(driver.events, handle);
  if (!event.timed || !event.time)
    fail(CUDA_ERROR_INVALID_HANDLE, "the event has timing disabled or was never recorded");
  if (!driver.queue.has_reached(event.clock))
    throw Error(CUDA_ERROR_NOT_READY);
  return *event.time;
}

} // namespace

CUresult cuCtxSynchronize() {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    const int device = driver.current_device();
    synchronize(driver, driver.queue.end_of_device(device), device);
  });
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    require(flags <= CU_STREAM_NON_BLOCKING, "unknown flags");
    deref(stream) = driver.new_handle<CUstream>();
    driver.queue.create_stream(*stream, driver.current_device(),
                               flags == 0 ? WorkQueue::Kind::blocking : WorkQueue::Kind::non_blocking);
  });
}

CUresult cuStreamDestroy_v2(CUstream stream) {
  return enter(__func__, Needs::context, [&](Driver &driver) { driver.queue.destroy_stream(stream); });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
  return enter(__func__, Needs::context,
               [&](Driver &driver) { deref(context) = context_of(driver.queue.device_of(driver.resolve(stream))); });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    stream = driver.resolve(stream);
    synchronize(driver, driver.queue.end_of(stream), driver.queue.device_of(stream));
  });
}

CUresult cuStreamQuery(CUstream stream) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    stream = driver.resolve(stream);
    poll(driver, stream, driver.queue.end_of(stream), driver.queue.device_of(stream));
  });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    require(flags == 0, "the flags must be 0");
    driver.queue.wait(driver.resolve(stream), lookup(driver.events, event).clock);
  });
}

CUresult cuStreamIsCapturing(CUstream stream, int *status) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    driver.resolve(stream);
    deref(status) = driver.options.capturing != 0;
  });
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    constexpr unsigned blocking_sync = 1;
    require((flags & ~(blocking_sync | CU_EVENT_DISABLE_TIMING)) == 0, "unknown flags");
    CUevent &result = deref(event);
    result = driver.add(driver.events, Event{driver.current_device(), !(flags & CU_EVENT_DISABLE_TIMING), {}, {}});
  });
}

CUresult cuEventDestroy_v2(CUevent event) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    lookup(driver.events, event);
    driver.events.erase(event);
  });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    Event &recorded = lookup(driver.events, event);
    stream = driver.resolve(stream);
    if (recorded.device != driver.queue.device_of(stream))
      fail(CUDA_ERROR_INVALID_HANDLE, "the event and the stream belong to different contexts");
    recorded.clock = driver.queue.end_of(stream);
    recorded.time = driver.queue.pieces_enqueued();
  });
}

CUresult cuEventQuery(CUevent event) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    const Event &awaited = lookup(driver.events, event);
    poll(driver, event, awaited.clock, awaited.device);
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    const Event &awaited = lookup(driver.events, event);
    synchronize(driver, awaited.clock, awaited.device);
  });
}

// The simulator is never timed: each piece of work counts as one millisecond.
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  return enter(__func__, Needs::context, [&](Driver &driver) {
    deref(milliseconds) = static_cast<float>(static_cast<std::int64_t>(time_of(driver, end) - time_of(driver, start)));
  });
}
