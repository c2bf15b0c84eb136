#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace ravel::detail {

/// The memory of the host or of one GPU. Spaces live until the process ends.
class MemorySpace {
public:
  virtual ~MemorySpace() = default;

  virtual std::string name() const = 0;
  /// Not cleared. The pointer is an address in this space, and dropping it frees the memory.
  virtual std::shared_ptr<void> allocate(std::size_t bytes) = 0;
  /// Both copies are ordered after earlier launches, and have finished when they return.
  virtual void upload(std::int64_t to, const void *from, std::size_t bytes) = 0;
  virtual void download(void *to, std::int64_t from, std::size_t bytes) = 0;
  /// Waits for asynchronous launches, and throws if one of them failed.
  virtual void wait() = 0;
};

MemorySpace &host_memory();

/// Every buffer that Ravel allocates starts on a cache line.
constexpr std::int64_t buffer_alignment = 64;

} // namespace ravel::detail
