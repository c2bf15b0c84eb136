#pragma once

// Work that overlaps on a GPU, and working beside an application's own CUDA code. All of it works on the CPU too,
// where work has finished when its call returns.

#include <ravel/device.h>

#include <memory>
#include <memory_resource>

namespace ravel {

/// The same device with a stream of its own, which starts after the work that is queued on the plain device.
/// Arrays may be used on any stream of their GPU: Ravel orders the work that shares a buffer.
RAVEL_API Device new_stream(const Device &device);

/// The same GPU with its work going to the application's `CUstream` or `cudaStream_t`, which Ravel never destroys.
RAVEL_API Device on_stream(const Device &gpu, void *stream);

/// The GPU of the application's `CUcontext`, which must outlive the arrays, kernels and streams that are used with it.
RAVEL_API Device cuda_in_context(void *context);

/// The `CUstream` and `CUcontext` of a GPU, for the application's own calls; null for the CPU.
RAVEL_API void *native_stream(const Device &device);
RAVEL_API void *native_context(const Device &device);

/// A point in a stream. A failed check is thrown by the device's `wait`, not by an event.
class RAVEL_API Event {
public:
  /// After all the work that is in the device's stream now.
  explicit Event(const Device &device);

  bool is_done() const;
  void wait() const;
  /// Holds back the later work of `device` until this point is reached. For a GPU the host does not wait.
  void precede(const Device &device) const;
  /// The device's time between two events of one device. It waits for both.
  double seconds_since(const Event &start) const;

private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Page-locked host memory, which a GPU transfers without a staging copy: `std::pmr::vector<float> v(n, resource)`.
/// The CPU gives ordinary memory. These resources live until the process ends.
RAVEL_API std::pmr::memory_resource *pinned_memory(const Device &device);
/// Memory that both the host and the GPU can address, and that the driver moves between them.
RAVEL_API std::pmr::memory_resource *managed_memory(const Device &device);

} // namespace ravel
