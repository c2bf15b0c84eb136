#pragma once

#include "jit/cuda/driver.h"

#include <ravel/detail/function_ref.h>
#include <ravel/device.h>

#include <memory>

namespace ravel::jit {

/// A context of the driver, which Ravel shares with the application, and what is known of its GPU.
class CudaContext {
public:
  CudaContext(CudaHandle context, int gpu, bool is_primary);

  /// Makes the context current on this thread, and restores the caller's afterwards. It throws in a forked child, so
  /// it comes before any lock, which a thread of the parent may have held.
  class Current {
  public:
    explicit Current(const CudaContext &context) : Current(context.handle) {}
    explicit Current(CudaHandle context);
    ~Current();
    Current(const Current &) = delete;
    Current &operator=(const Current &) = delete;

  private:
    CudaHandle outer_;
  };

  /// For destructors: does nothing where the driver cannot be used, and says whether `call` ended without an error.
  bool release(detail::FunctionRef<void()> call) const noexcept;

  int attribute(int which) const;
  /// The context is current.
  std::shared_ptr<void> new_event(unsigned flags = cu::event_without_timing) const;

  const CudaHandle handle;
  const int device;
  const std::string name;
  const Target target;
  const std::int64_t max_blocks;
};

/// The target of a GPU. It throws if the GPU or the driver is too old.
Target target_of(int device);

} // namespace ravel::jit
