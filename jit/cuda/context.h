#pragma once

#include "jit/cuda/driver.h"
#include "jit/program.h"
#include "lib/memory.h"

#include <mutex>

namespace ravel::jit {

/// One GPU: its primary context, which Ravel shares with the application, and one stream that orders all work.
class CudaContext final : public MemorySpace {
public:
  static CudaContext &of(int ordinal);

  std::string name() const override { return name_; }
  std::shared_ptr<void> allocate(std::size_t bytes) override;
  void upload(std::int64_t to, const void *from, std::size_t bytes) override;
  void download(void *to, std::int64_t from, std::size_t bytes) override;
  void wait() override;
  void wait_for(std::int64_t, std::size_t) override { wait(); }
  Device device() override { return {*this, target_, 0}; }
  void trim() override {}
  void zero(std::int64_t to, std::size_t bytes) override;
  void copy_from(std::int64_t to, MemorySpace &source, std::int64_t from, std::size_t bytes) override;
  void upload_pieces(std::int64_t to, std::size_t bytes, std::size_t piece_bytes, PieceWork pack) override;
  void download_pieces(std::int64_t from, std::size_t bytes, std::size_t piece_bytes, PieceWork unpack) override;

  /// Makes the context current on this thread, and restores the caller's afterwards.
  class Current {
  public:
    explicit Current(const CudaContext &context);
    ~Current();
    Current(const Current &) = delete;
    Current &operator=(const Current &) = delete;
  };

  /// For destructors: does nothing where the driver cannot be used, and ignores its errors.
  void release(FunctionRef<void()> call) const noexcept;

  Target target() const { return target_; }
  CudaHandle stream() const { return stream_; }
  std::int64_t max_blocks() const;

  /// A launch whose work may still be in the stream.
  struct InFlight {
    std::shared_ptr<const void> code;
    std::shared_ptr<const Program> program;
    std::vector<std::int64_t> spilled_inputs; ///< the source of a copy
  };

  // A launch holds this lock throughout, and the members below need it.
  std::mutex mutex;

  /// Registers a launch, and gives the address of its own failure record.
  std::int64_t begin_launch(InFlight launch);
  const InFlight &latest_launch() const { return in_flight_.back(); }
  /// Memory for a launch's frame, partial results and spilled inputs. The stream's order lets all launches share it.
  std::int64_t scratch(std::int64_t bytes);
  /// Waits, and throws the failure of the latest launch. With `and_earlier`, an earlier launch's comes first.
  void finish_launch(bool and_earlier);

private:
  explicit CudaContext(int ordinal);
  /// Waits for the stream and gives the failure of each launch that was in flight.
  std::vector<std::optional<Error>> retire();
  void keep_first(std::span<const std::optional<Error>> failures);

  int device_ = 0;
  CudaHandle context_ = nullptr;
  CudaHandle stream_ = nullptr;
  std::string name_;
  Target target_;
  std::shared_ptr<void> failures_;
  std::shared_ptr<void> scratch_;
  std::int64_t scratch_bytes_ = 0;
  std::vector<InFlight> in_flight_;
  std::optional<Error> unreported_;
};

} // namespace ravel::jit
