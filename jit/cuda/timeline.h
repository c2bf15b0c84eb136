#pragma once

// The order of work among the streams of one context, and what has to live until that work has finished.

#include "jit/cuda/access_log.h"
#include "jit/cuda/context.h"

#include <list>
#include <mutex>

namespace ravel::jit {

struct Lane;

/// A point in the order of work: for each stream, its last operation that comes before it.
using Clock = std::map<const Lane *, Tick>;

/// One stream, as the timeline sees it.
struct Lane {
  CudaHandle stream = nullptr;
  /// The application may destroy its own stream whenever it is not passing it to Ravel. So such a lane is marked after
  /// each operation, and others never touch its handle.
  bool is_borrowed = false;
  std::shared_ptr<void> marker{}; ///< an event that other lanes wait for
  Clock marked{};                 ///< what the marker stands for
  Clock clock{};                  ///< what comes before its next operation
  Tick finished = 0;
  AccessLog accesses{};
};

/// Calls `queue`, and waits for the stream if that throws, since nothing keeps track of the work that it did queue.
inline void queue_or_finish(const Lane &lane, FunctionRef<void()> queue) try { queue(); } catch (...) {
  driver().cuStreamSynchronize.unchecked(lane.stream);
  throw;
}

/// A launch whose work may still be in a stream.
struct InFlight {
  std::shared_ptr<const void> code;
  std::shared_ptr<const Program> program;
  std::shared_ptr<void> records{}; ///< the buffer that holds its record of a failure
  std::int64_t record = 0;         ///< the address of that record
  bool may_have_failed = false;    ///< the record is still to be read
  bool is_awaited = false;         ///< whoever launched it takes its failure
  std::optional<Error> failure{};
  const Lane *lane = nullptr;
  Tick tick = 0;
};

using Launches = std::vector<std::shared_ptr<InFlight>>;

/// Its members need the context to be current. None waits for the GPU unless it fails, and threads may call them at
/// once.
class Timeline {
public:
  explicit Timeline(const CudaContext &context);

  Lane &home() { return lanes_.front(); }
  /// A further lane, which starts after the home lane's work.
  Lane &open(CudaHandle stream, bool is_borrowed);
  /// The home lane waits for it, and inherits its unfinished work.
  void close(Lane &lane);

  // An operation is `prepare`, then calls of the driver, then `record`.

  /// Makes the lane wait for the work of others that these accesses conflict with.
  void prepare(Lane &lane, std::span<const ByteAccess> accesses);
  void record(Lane &lane, std::span<const ByteAccess> accesses, std::shared_ptr<InFlight> launch = {});

  /// Records an event, and gives the point that it stands for.
  Clock mark(Lane &lane, CudaHandle event);
  /// Makes the lane wait for such an event. One of another context has an empty clock.
  void follow(Lane &lane, CudaHandle event, const Clock &clock);
  void follow_all_others(Lane &lane);
  /// Frees pool memory after its last use, on the stream that used it where that can be done.
  void free_in_order(std::int64_t address, std::int64_t bytes);

  Clock end_of(const Lane &lane);
  Launches launches_before(const Clock &clock);
  /// The host has waited for that point.
  void reach(const Clock &clock);
  /// Takes finished launches off the list, with the failure of each.
  void retire(const Launches &launches, std::span<const Failure> failures);
  /// Throws the first failure before that point that nobody has heard of, and forgets the others before it.
  void report_failures(const Clock &clock);
  bool is_idle();

private:
  void follow(Lane &lane, Lane &other);
  void follow_conflicts(Lane &lane, std::span<const ByteAccess> accesses);
  void merge(Lane &lane, const Clock &clock);
  void advance(Lane &lane);
  static void mark(Lane &lane);

  const CudaContext &context_;
  std::mutex mutex_;
  std::list<Lane> lanes_;
  Tick now_ = 0;
  Launches in_flight_;
  Launches failed_; ///< at most one for each lane, in order
};

} // namespace ravel::jit
