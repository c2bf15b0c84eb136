#pragma once

#include "jit/cuda/allocator.h"
#include "jit/cuda/pinned_ring.h"

namespace ravel::jit {

struct Gpu;

/// One stream of a GPU, and all that can be queued in it.
class CudaStream final : public MemorySpace, public std::enable_shared_from_this<CudaStream> {
public:
  CudaStream(Gpu &gpu, Lane &lane);
  /// Opens a lane for the stream.
  CudaStream(Gpu &gpu, CudaHandle stream, bool is_borrowed);
  ~CudaStream() override;

  static CudaStream &of(const Device &gpu) { return static_cast<CudaStream &>(gpu.stream()); }

  Gpu &gpu() const { return gpu_; }
  Lane &lane() const { return lane_; }

  std::string name() const override;
  MemorySpace &home() override;
  Device device() override;
  std::shared_ptr<void> allocate(std::size_t bytes) override { return allocate(MemoryKind::device, bytes); }
  std::shared_ptr<void> allocate(MemoryKind kind, std::size_t bytes);
  void trim() override;
  void wait() override;
  void wait_for(std::int64_t address, std::size_t bytes) override;

  // Sharing memory with another library, on the home stream.

  /// Makes all streams see these bytes as this one does now.
  void take_in(const ByteAccess &bytes) {
    submit({bytes}, [] {});
  }
  /// Waits for all streams, and keeps their failures for the next `wait`. It is for destructors.
  void give_back() noexcept;
  /// Holds another library's stream back until the work of all streams is done. It throws if a launch failed.
  void hand_over(CudaHandle stream);

  // In transfers.cpp.

  void zero(std::int64_t to, std::size_t bytes) override;
  void upload(std::int64_t to, const void *from, std::size_t bytes) override;
  void download(void *to, std::int64_t from, std::size_t bytes) override;
  void copy_from(std::int64_t to, MemorySpace &source, std::int64_t from, std::size_t bytes) override;
  void upload_pieces(std::int64_t to, std::size_t bytes, std::size_t piece_bytes, PieceWork pack) override;
  void download_pieces(std::int64_t from, std::size_t bytes, std::size_t piece_bytes, PieceWork unpack) override;

  struct StatusRead {
    void *to;
    std::int64_t from;
    std::size_t bytes;
  };
  /// Fetches what launches left for the host, with one wait. They come before this in the stream's order.
  void read_status(std::span<const StatusRead> reads);

  // A launch holds this lock throughout and has the context current, and the members below need both.
  std::mutex launching;

  /// Gives the launch a record for its failure.
  void admit(InFlight &launch);
  enum class ScratchUse : std::uint8_t {
    launch,    ///< its frame, partial results and spilled inputs
    huge_rows, ///< of one task
  };
  /// The stream's order lets all launches share this memory.
  std::int64_t scratch(ScratchUse use, std::int64_t bytes);

  /// Waits, collects the failures of the launches that this shows to be finished, and gives the point reached.
  Clock synchronize();

private:
  bool is_home() const;
  void finish_all_streams();
  /// Queues one operation, after all others that it conflicts with.
  void submit(std::initializer_list<ByteAccess> accesses, FunctionRef<void()> enqueue);
  std::shared_ptr<PinnedRing> borrow_ring();
  void copy_from_peer(std::int64_t to, CudaStream &source, std::int64_t from, std::size_t bytes);

  Gpu &gpu_;
  Lane &lane_;
  const std::uint64_t id_;
  std::shared_ptr<void> records_;
  std::int64_t records_used_ = 0;
  std::array<std::pair<std::shared_ptr<void>, std::int64_t>, 2> scratch_{}; ///< by use, with its size
};

/// All that Ravel keeps for one context. It is never destroyed, because at exit the driver may be gone first.
struct Gpu {
  /// The context is current.
  Gpu(CudaHandle handle, int device, bool is_primary) : context(handle, device, is_primary) {}

  const CudaContext context;
  Timeline timeline{context};
  Allocator allocator{context, timeline};
  PinnedRings rings;
  CudaStream home{*this, timeline.home()};
};

} // namespace ravel::jit
