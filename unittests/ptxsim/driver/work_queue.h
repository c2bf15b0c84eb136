#pragma once

#include "machine/global_memory.h"

#include <deque>
#include <functional>

namespace ptxsim {

/// A point in the order of work: for each stream, the number of the last piece that comes before it.
using Clock = std::map<CUstream, std::uint64_t>;

struct Work {
  std::string name;
  std::function<void(MemoryView &)> run;
  std::function<void()> if_dropped = {}; ///< Bookkeeping that must happen even if a fault cancels the work.
};

/// Holds the work of all streams, and runs a piece only when the host waits for something that depends on it.
class WorkQueue {
public:
  enum class Kind { legacy, blocking, non_blocking };
  using FaultHandler = std::function<void(int device, const Error &)>;

  WorkQueue(GlobalMemory &memory, FaultHandler on_fault) : memory_(memory), on_fault_(std::move(on_fault)) {}

  void create_stream(CUstream stream, int device, Kind kind);
  /// The work that is queued still runs.
  void destroy_stream(CUstream stream);
  void destroy_streams_of(int device);
  /// Refuses a stale handle.
  int device_of(CUstream stream) const;

  void enqueue(CUstream stream, Work work);
  void wait(CUstream stream, const Clock &clock);

  /// What must have run before the next work in the stream can.
  Clock end_of(CUstream stream) const;
  Clock end_of_device(int device) const;

  bool has_reached(const Clock &clock) const;
  bool is_idle() const;
  void run_until(const Clock &clock);
  void drop_work_of(int device);

  std::uint64_t pieces_enqueued() const { return last_number_; }

private:
  struct Finished {
    std::string name;
    std::vector<Footprint> footprints;
  };
  struct Piece {
    Work work;
    std::uint64_t number;
    Clock after;
    /// Work of other streams that happened to run first, though nothing ordered it before this.
    std::vector<std::shared_ptr<const Finished>> unordered;
  };
  struct Stream {
    int device;
    Kind kind;
    bool destroyed = false;
    Clock end;
    std::deque<Piece> pending;
  };

  bool is_pending(CUstream stream, std::uint64_t number) const;
  void merge(Clock &into, const Clock &other) const;
  void run_next(CUstream handle);
  void tell_unordered_work(CUstream handle, const Piece &piece, const MemoryView &view);
  static void check_conflicts(const Piece &piece, const MemoryView &view);

  GlobalMemory &memory_;
  FaultHandler on_fault_;
  std::map<CUstream, Stream> streams_;
  std::uint64_t last_number_ = 0;
};

} // namespace ptxsim
