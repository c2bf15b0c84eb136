#pragma once

#include <ravel/detail/export.h>

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

namespace ravel {

/// The vector instructions of an x86-64 target: this machine's own, or those of x86-64-v4, v3 or v2.
enum class Isa : std::uint8_t { native, avx512, avx2, sse };

/// What to generate code for. Naming a target needs no device.
struct Target {
  Isa isa = Isa::native;
  int sm = 0; ///< the compute capability, such as 90; 0 for a CPU

  static constexpr Target cpu(Isa isa = Isa::native) { return {.isa = isa}; }
  /// Throws for a GPU older than sm_75.
  RAVEL_API static Target cuda(int sm);

  constexpr bool is_gpu() const { return sm != 0; }
  bool operator==(const Target &) const = default;
};

namespace detail {
class MemorySpace;
}

/// Where kernels run and arrays live, and on a GPU the stream that takes the work. A cheap handle, which threads may
/// share.
class RAVEL_API Device {
public:
  Device(detail::MemorySpace &memory, Target target, int threads, std::shared_ptr<detail::MemorySpace> stream = {})
      : memory_(&memory), stream_(std::move(stream)), target_(target), threads_(threads) {}

  Target target() const { return target_; }
  bool is_gpu() const { return target_.is_gpu(); }
  /// Such as "cpu" or "cuda:0 (NVIDIA H100)".
  std::string name() const;
  /// The most CPU threads that a launch uses; 0 for all.
  int threads() const { return threads_; }
  /// Waits for asynchronous launches, and throws if a check failed in any of them. A device that names a stream waits
  /// for that one, and a plain GPU for all of its streams.
  void wait() const;

  /// The same for all streams of one GPU.
  detail::MemorySpace &memory() const { return *memory_; }
  /// That memory, with its operations going to this device's stream.
  detail::MemorySpace &stream() const { return stream_ ? *stream_ : *memory_; }

private:
  detail::MemorySpace *memory_;
  std::shared_ptr<detail::MemorySpace> stream_;
  Target target_;
  int threads_;
};

struct CpuOptions {
  int threads = 0; ///< 0 for all
  Isa isa = Isa::native;
};

/// Throws if this machine lacks the instructions of `options.isa`.
RAVEL_API Device cpu(CpuOptions options = {});
/// Throws, with the reason, if there is no such GPU.
RAVEL_API Device cuda(int ordinal = 0);
/// 0 where there is no usable driver.
RAVEL_API int cuda_device_count();
/// The first GPU, or else the CPU, in which case `why_not_gpu` receives the reason.
RAVEL_API Device best_device(std::string *why_not_gpu = nullptr);

} // namespace ravel
