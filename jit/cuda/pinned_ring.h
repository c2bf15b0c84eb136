#pragma once

// The page-locked buffers that transfers pass through.

#include "jit/cuda/context.h"

#include <array>
#include <list>
#include <mutex>

namespace ravel::jit {

/// Two buffers of `largest_piece` bytes, so that the host works on one while the GPU copies the other. Small pieces
/// follow each other in one buffer, so that many small uploads need no wait. Its members need the context current.
class PinnedRing {
public:
  struct Piece {
    char *memory;
    CudaHandle copied; ///< the event to record after the copy
  };

  PinnedRing(const CudaContext &context, std::shared_ptr<void> memory);

  /// Waits until the GPU has finished with that much. A piece that is `apart` has another event than the one before.
  Piece next(std::size_t bytes, bool apart = false);
  /// Waits for all copies.
  void drain();
  /// The caller has waited for all copies.
  void rewind() { used_ = 0; }

private:
  std::shared_ptr<void> memory_;
  std::array<std::shared_ptr<void>, 2> events_;
  int half_ = 0;
  std::size_t used_ = 0;
};

/// Lends each transfer a ring of its own. It keeps a few, and gives a stream the one that it had before.
class PinnedRings {
public:
  using Allocate = detail::FunctionRef<std::shared_ptr<void>(std::size_t)>;

  /// The ring goes back when the pointer is dropped.
  std::shared_ptr<PinnedRing> lend(const CudaContext &context, std::uint64_t stream_id, Allocate allocate);

private:
  struct Spare {
    PinnedRing ring;
    std::uint64_t stream_id;
  };

  std::mutex mutex_;
  std::list<Spare> spares_; ///< the one that came back last is first
};

} // namespace ravel::jit
