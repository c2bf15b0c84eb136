#pragma once

// What a device's memory has been used for, memory that speeds up transfers, and where a pointer leads.

#include <ravel/device.h>

#include <cstdint>
#include <optional>

namespace ravel {

struct Tally {
  std::int64_t calls = 0;
  std::int64_t bytes = 0;

  Tally operator-(const Tally &earlier) const { return {calls - earlier.calls, bytes - earlier.bytes}; }
  bool operator==(const Tally &) const = default;
};

/// Totals since the process began, over all streams and threads. Subtract an earlier reading to measure some work.
struct Counters {
  Tally uploads;     ///< from the host to this GPU
  Tally downloads;   ///< from this GPU to the host
  Tally copies;      ///< of plain bytes, within this memory
  Tally peer_copies; ///< from another GPU to this one
  Tally fills;       ///< with zeros
  Tally status;      ///< downloads of kernels' results and failed checks, which `downloads` leaves out
  Tally allocations; ///< buffers that Ravel made
  Tally reused;      ///< those of the host's allocations that were served by a buffer dropped earlier
  Tally frees;

  std::int64_t live_bytes() const { return allocations.bytes - frees.bytes; }
  RAVEL_API Counters operator-(const Counters &earlier) const;
  bool operator==(const Counters &) const = default;
};

RAVEL_API Counters counters(const Device &device);

/// Gives the memory that Ravel keeps for reuse back to the system or the driver. It waits for a GPU.
RAVEL_API void trim_memory(const Device &device);

enum class MemoryKind : std::uint8_t { host, pinned, managed, device };

struct Residence {
  MemoryKind kind = MemoryKind::host;
  /// The GPU that holds device memory, or on which managed memory was allocated.
  std::optional<Device> gpu{};
};

/// Where a pointer leads. It never starts CUDA: in a process that has not, everything is host memory.
RAVEL_API Residence locate(const void *pointer);

} // namespace ravel
