#pragma once

#include <ravel/detail/function_ref.h>
#include <ravel/memory.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace ravel::detail {

/// The most that one piece of a transfer holds. A transfer has two pinned buffers of this size.
constexpr std::size_t largest_piece = 4 << 20;

/// Fills or reads the `bytes` at `piece`, which stand for those at `offset` of the whole transfer.
using PieceWork = FunctionRef<void(void *piece, std::size_t offset, std::size_t bytes)>;

/// The memory of the host or of one GPU, and the stream of work on it. Each further stream of a GPU is one more of
/// these, with the same `home`. An operation comes after all earlier ones that touch its bytes, on any stream.
class MemorySpace {
public:
  virtual ~MemorySpace() = default;

  virtual std::string name() const = 0;
  /// What a buffer records, and what tells one memory from another. It lives until the process ends.
  virtual MemorySpace &home() { return *this; }
  /// Runs kernels on this memory, in this stream.
  virtual Device device() = 0;

  /// Not cleared. The pointer is an address in this space. Dropping it never waits, and is safe with work pending.
  virtual std::shared_ptr<void> allocate(std::size_t bytes) = 0;
  /// Gives back what is kept for reuse.
  virtual void trim() = 0;

  // Nothing but a download needs to have finished on return, and the host's memory is the caller's again by then.

  virtual void zero(std::int64_t to, std::size_t bytes) = 0;
  virtual void upload(std::int64_t to, const void *from, std::size_t bytes) = 0;
  virtual void download(void *to, std::int64_t from, std::size_t bytes) = 0;
  /// From any space, this one too. The two ranges do not overlap.
  virtual void copy_from(std::int64_t to, MemorySpace &source, std::int64_t from, std::size_t bytes) = 0;

  // These two call back in order, on this thread and with no lock held, while the neighbouring piece is in flight.
  // All pieces but the last have `piece_bytes`, which is at most `largest_piece`. The host's pieces are its memory.

  virtual void upload_pieces(std::int64_t to, std::size_t bytes, std::size_t piece_bytes, PieceWork pack) = 0;
  virtual void download_pieces(std::int64_t from, std::size_t bytes, std::size_t piece_bytes, PieceWork unpack) = 0;

  /// Waits for this stream, or for all of them if this is their home, and throws if a launch failed.
  virtual void wait() = 0;
  /// To call before reading: the same, but it waits for other streams only where they write these bytes.
  virtual void wait_for(std::int64_t address, std::size_t bytes) = 0;

  void count(Tally Counters::*tally, std::size_t bytes) {
    Tally &total = home().counters_.*tally;
    std::atomic_ref(total.calls).fetch_add(1, std::memory_order_relaxed);
    std::atomic_ref(total.bytes).fetch_add(static_cast<std::int64_t>(bytes), std::memory_order_relaxed);
  }
  Counters counters();

private:
  Counters counters_;
};

MemorySpace &host_memory();

/// Every buffer that Ravel allocates starts on a cache line.
constexpr std::int64_t buffer_alignment = 64;

} // namespace ravel::detail
