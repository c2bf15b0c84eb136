// Copies and fills in a stream.

#include "jit/cuda/pointers.h"
#include "jit/cuda/stream.h"

#include <algorithm>
#include <cstring>

namespace ravel::jit {
namespace {

using Current = CudaContext::Current;

ByteAccess reading(std::int64_t address, std::size_t bytes) {
  return {address, static_cast<std::int64_t>(bytes), false};
}
ByteAccess writing(std::int64_t address, std::size_t bytes) {
  return {address, static_cast<std::int64_t>(bytes), true};
}

/// Less than this is staged sooner than the driver is asked and waited for.
bool goes_directly(const void *host, std::size_t bytes) { return bytes >= (64 << 10) && is_pinned(host, bytes); }

} // namespace

std::shared_ptr<PinnedRing> CudaStream::borrow_ring() {
  const Current current(gpu_.context);
  return gpu_.rings.lend(gpu_.context, id_, [&](std::size_t bytes) {
    // Not `allocate`, which may wait to make room, and waiting needs a ring.
    if (std::shared_ptr<void> memory = gpu_.allocator.try_allocate(MemoryKind::pinned, bytes, lane_, host_memory()))
      return memory;
    throw Error(gpu_.allocator.no_room(MemoryKind::pinned, bytes, counters()));
  });
}

void CudaStream::zero(std::int64_t to, std::size_t bytes) {
  if (bytes == 0)
    return;
  submit({writing(to, bytes)}, [&] { driver().cuMemsetD8Async(to, 0, bytes, lane_.stream); });
  count(&Counters::fills, bytes);
}

void CudaStream::upload(std::int64_t to, const void *from, std::size_t bytes) {
  if (!goes_directly(from, bytes))
    return upload_pieces(to, bytes, largest_piece, [&](void *piece, std::size_t offset, std::size_t size) {
      std::memcpy(piece, static_cast<const char *>(from) + offset, size);
    });
  submit({writing(to, bytes)}, [&] {
    driver().cuMemcpyHtoDAsync_v2(to, from, bytes, lane_.stream);
    driver().cuStreamSynchronize(lane_.stream);
  });
  count(&Counters::uploads, bytes);
}

void CudaStream::download(void *to, std::int64_t from, std::size_t bytes) {
  if (!goes_directly(to, bytes))
    return download_pieces(from, bytes, largest_piece, [&](void *piece, std::size_t offset, std::size_t size) {
      std::memcpy(static_cast<char *>(to) + offset, piece, size);
    });
  submit({reading(from, bytes)}, [&] {
    driver().cuMemcpyDtoHAsync_v2(to, from, bytes, lane_.stream);
    driver().cuStreamSynchronize(lane_.stream);
  });
  count(&Counters::downloads, bytes);
}

void CudaStream::upload_pieces(std::int64_t to, std::size_t bytes, std::size_t piece_bytes, PieceWork pack) {
  if (bytes == 0)
    return;
  const std::shared_ptr<PinnedRing> ring = borrow_ring();
  for (std::size_t offset = 0; offset < bytes; offset += piece_bytes) {
    const std::size_t size = std::min(piece_bytes, bytes - offset);
    const PinnedRing::Piece piece = (Current(gpu_.context), ring->next(size));
    pack(piece.memory, offset, size);
    submit({writing(to + offset, size)}, [&] {
      driver().cuMemcpyHtoDAsync_v2(to + offset, piece.memory, size, lane_.stream);
      driver().cuEventRecord(piece.copied, lane_.stream);
    });
    count(&Counters::uploads, size);
  }
}

void CudaStream::download_pieces(std::int64_t from, std::size_t bytes, std::size_t piece_bytes, PieceWork unpack) {
  if (bytes == 0)
    return;
  const std::shared_ptr<PinnedRing> ring = borrow_ring();
  const auto size_at = [&](std::size_t offset) { return std::min(piece_bytes, bytes - offset); };
  const auto request = [&](std::size_t offset) {
    PinnedRing::Piece piece{};
    submit({reading(from + offset, size_at(offset))}, [&] {
      piece = ring->next(size_at(offset), offset > 0);
      driver().cuMemcpyDtoHAsync_v2(piece.memory, from + offset, size_at(offset), lane_.stream);
      driver().cuEventRecord(piece.copied, lane_.stream);
    });
    count(&Counters::downloads, size_at(offset));
    return piece;
  };
  PinnedRing::Piece coming = request(0);
  for (std::size_t offset = 0; offset < bytes; offset += piece_bytes) {
    const PinnedRing::Piece piece = coming;
    {
      const Current current(gpu_.context);
      if (offset + piece_bytes < bytes)
        coming = request(offset + piece_bytes);
      driver().cuEventSynchronize(piece.copied);
    }
    unpack(piece.memory, offset, size_at(offset));
  }
  ring->rewind();
}

void CudaStream::read_status(std::span<const StatusRead> reads) {
  const std::shared_ptr<PinnedRing> ring = borrow_ring();
  std::vector<StatusRead> requested; // from the ring
  std::size_t requested_bytes = 0;
  const auto collect = [&] {
    driver().cuStreamSynchronize(lane_.stream);
    for (const StatusRead &read : std::exchange(requested, {}))
      std::memcpy(read.to, pointer_at(read.from), read.bytes);
    requested_bytes = 0;
    ring->rewind();
  };
  // With no more than half a buffer outstanding, the ring cannot come round to it.
  constexpr std::size_t most = largest_piece / 2;
  queue_or_finish(lane_, [&] {
    for (const StatusRead &read : reads)
      for (std::size_t offset = 0; offset < read.bytes; offset += most) {
        const std::size_t size = std::min(most, read.bytes - offset);
        if (requested_bytes + size > most)
          collect();
        const PinnedRing::Piece piece = ring->next(size);
        driver().cuMemcpyDtoHAsync_v2(piece.memory, read.from + offset, size, lane_.stream);
        count(&Counters::status, size);
        requested.push_back({static_cast<char *>(read.to) + offset, address_of(piece.memory), size});
        requested_bytes += size + buffer_alignment;
      }
    collect();
  });
}

void CudaStream::copy_from(std::int64_t to, MemorySpace &source, std::int64_t from, std::size_t bytes) {
  if (bytes == 0)
    return;
  if (&source == &host_memory())
    return upload(to, pointer_at(from), bytes);
  if (&source.home() != &home())
    return copy_from_peer(to, static_cast<CudaStream &>(source), from, bytes);
  submit({writing(to, bytes), reading(from, bytes)},
         [&] { driver().cuMemcpyDtoDAsync_v2(to, from, bytes, lane_.stream); });
  count(&Counters::copies, bytes);
}

/// The copy runs in this stream. The source's stream waits for it, and so can count it as a read of its own.
void CudaStream::copy_from_peer(std::int64_t to, CudaStream &source, std::int64_t from, std::size_t bytes) {
  const auto hand_over = [](CudaStream &first, CudaStream &second) {
    const Current in_first(first.gpu_.context);
    const std::shared_ptr<void> event = first.gpu_.context.new_event();
    first.gpu_.timeline.mark(first.lane_, event.get());
    const Current in_second(second.gpu_.context);
    second.gpu_.timeline.follow(second.lane_, event.get(), {});
  };
  source.submit({reading(from, bytes)}, [&] {
    hand_over(source, *this);
    // Unlike a plain copy, this one works for pool memory, and between GPUs that cannot reach each other.
    submit({writing(to, bytes)}, [&] {
      driver().cuMemcpyPeerAsync(to, gpu_.context.handle, from, source.gpu_.context.handle, bytes, lane_.stream);
      hand_over(*this, source);
    });
  });
  count(&Counters::peer_copies, bytes);
}

} // namespace ravel::jit
