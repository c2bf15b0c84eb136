// The members of <ravel/stream.h>.

#include "jit/cuda/gpus.h"
#include "lib/diagnostics.h"

#include <ravel/stream.h>

#include <fmt/format.h>

#include <chrono>

namespace ravel {

using namespace jit;

namespace {

using Current = CudaContext::Current;

Gpu &gpu_of(const Device &device) { return CudaStream::of(device).gpu(); }

Device open_stream(Gpu &gpu, CudaHandle stream, bool is_borrowed) {
  return std::make_shared<CudaStream>(gpu, stream, is_borrowed)->device();
}

class DriverMemory final : public std::pmr::memory_resource {
public:
  DriverMemory(Gpu &gpu, MemoryKind kind) : gpu_(gpu), kind_(kind) {}

  static std::pmr::memory_resource *of(const Device &device, MemoryKind kind) {
    if (!device.is_gpu())
      return std::pmr::new_delete_resource();
    driver();
    static auto *const mutex = new std::mutex;
    static auto *const resources = new std::map<std::pair<Gpu *, MemoryKind>, DriverMemory>;
    const std::lock_guard lock(*mutex);
    return &resources->try_emplace({&gpu_of(device), kind}, gpu_of(device), kind).first->second;
  }

private:
  void *do_allocate(std::size_t bytes, std::size_t alignment) override {
    const std::size_t slack = alignment > buffer_alignment ? alignment : 0;
    std::shared_ptr<void> block = gpu_.home.allocate(kind_, std::max(bytes, bytes + slack));
    void *pointer = pointer_at(round_up(address_of(block.get()), static_cast<std::int64_t>(alignment)));
    const std::lock_guard lock(mutex_);
    blocks_.emplace(pointer, std::move(block));
    return pointer;
  }

  void do_deallocate(void *pointer, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    if (!may_call_driver())
      return;
    const std::lock_guard lock(mutex_);
    blocks_.erase(pointer);
  }

  bool do_is_equal(const memory_resource &other) const noexcept override { return this == &other; }

  Gpu &gpu_;
  MemoryKind kind_;
  std::mutex mutex_;
  std::map<void *, std::shared_ptr<void>> blocks_;
};

} // namespace

Device new_stream(const Device &device) {
  if (!device.is_gpu())
    return device;
  const Current current(gpu_of(device).context);
  CudaHandle stream = nullptr;
  driver().cuStreamCreate(&stream, 0);
  try {
    return open_stream(gpu_of(device), stream, false);
  } catch (...) {
    driver().cuStreamDestroy_v2.unchecked(stream);
    throw;
  }
}

Device on_stream(const Device &gpu, void *stream) {
  if (!gpu.is_gpu())
    fail(Fault::no_device, "the CPU cannot use a CUDA stream", "pass the GPU that the stream belongs to");
  if (address_of(stream) == cu::per_thread_stream)
    fail(Fault::unsupported, "the per-thread stream is another stream on each thread, and a Device names one",
         "create a stream and pass that");
  const Current current(gpu_of(gpu).context);
  CudaHandle context = nullptr;
  driver().cuStreamGetCtx(stream, &context);
  if (context != gpu_of(gpu).context.handle)
    fail(Fault::memory_space, fmt::format("the stream belongs to another context than {}", gpu.name()),
         "pass the GPU that the stream was created on; ravel::cuda_in_context gives that of any context");
  return open_stream(gpu_of(gpu), stream, true);
}

Device cuda_in_context(void *context) {
  if (!context)
    fail(Fault::no_device, "the CUDA context is null", "ravel::cuda() uses a GPU's primary context");
  return gpu_in_context(context).home.device();
}

void *native_stream(const Device &device) { return device.is_gpu() ? CudaStream::of(device).lane().stream : nullptr; }
void *native_context(const Device &device) { return device.is_gpu() ? gpu_of(device).context.handle : nullptr; }

std::pmr::memory_resource *pinned_memory(const Device &device) { return DriverMemory::of(device, MemoryKind::pinned); }
std::pmr::memory_resource *managed_memory(const Device &device) {
  return DriverMemory::of(device, MemoryKind::managed);
}

struct Event::State {
  std::chrono::steady_clock::time_point host_time = std::chrono::steady_clock::now();
  Gpu *gpu = nullptr;
  std::shared_ptr<void> event;
  Clock clock;
};

Event::Event(const Device &device) {
  const auto state = std::make_shared<State>();
  if (device.is_gpu()) {
    state->gpu = &gpu_of(device);
    const Current current(state->gpu->context);
    state->event = state->gpu->context.new_event(0);
    state->clock = state->gpu->timeline.mark(CudaStream::of(device).lane(), state->event.get());
  }
  state_ = state;
}

bool Event::is_done() const {
  if (!state_->gpu)
    return true;
  const Current current(state_->gpu->context);
  return driver().cuEventQuery.succeeds_unless(cu::not_ready, state_->event.get());
}

void Event::wait() const {
  if (!state_->gpu)
    return;
  const Current current(state_->gpu->context);
  driver().cuEventSynchronize(state_->event.get());
  state_->gpu->timeline.reach(state_->clock);
}

void Event::precede(const Device &device) const {
  if (!state_->gpu || !device.is_gpu())
    return wait();
  Gpu &gpu = gpu_of(device);
  const Current current(gpu.context);
  gpu.timeline.follow(CudaStream::of(device).lane(), state_->event.get(),
                      &gpu == state_->gpu ? state_->clock : Clock());
}

double Event::seconds_since(const Event &start) const {
  if (state_->gpu != start.state_->gpu)
    fail(Fault::memory_space, "the two events are of different devices, which share no clock");
  if (!state_->gpu)
    return std::chrono::duration<double>(state_->host_time - start.state_->host_time).count();
  start.wait();
  wait();
  const Current current(state_->gpu->context);
  float milliseconds = 0;
  driver().cuEventElapsedTime(&milliseconds, start.state_->event.get(), state_->event.get());
  return milliseconds / 1000.0;
}

} // namespace ravel
