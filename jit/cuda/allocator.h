#pragma once

#include "jit/cuda/timeline.h"
#include "lib/memory.h"

namespace ravel::jit {

/// The memory of one context. Its members need the context to be current. Dropping a block never waits.
class Allocator {
public:
  Allocator(const CudaContext &context, Timeline &timeline);

  /// Null if there is no room. Device memory may be used only after the work that is in `lane` now.
  std::shared_ptr<void> try_allocate(MemoryKind kind, std::size_t bytes, Lane &lane, MemorySpace &counted_in);
  Diagnostic no_room(MemoryKind kind, std::size_t bytes, const Counters &counters) const;

  /// Whether so much is waiting for `free_dropped` that it is worth waiting for the GPU.
  bool is_hoarding();
  /// Frees what could not be freed in stream order, if no stream has work left.
  void free_dropped();
  void trim_pool() const;
  CudaHandle pool() const { return pool_; }

private:
  struct Block {
    MemoryKind kind;
    DeviceAddress address;
    std::size_t bytes;
  };

  /// A list of one block, so that dropping it needs no memory.
  struct Owner {
    Allocator &allocator;
    MemorySpace &counted_in;
    std::size_t counted_bytes;
    std::list<Block> block;

    ~Owner();
  };

  void drop(std::list<Block> &one);

  const CudaContext &context_;
  Timeline &timeline_;
  CudaHandle pool_ = nullptr; ///< null if the driver or the GPU has no pools
  std::mutex mutex_;
  std::list<Block> dropped_;
  std::size_t dropped_bytes_ = 0;
};

} // namespace ravel::jit
