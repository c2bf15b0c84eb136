#pragma once

#include "jit/lower/output.h"
#include "jit/program.h"

#include <memory>

namespace ravel::jit {

using Words = std::span<std::int64_t>;

/// Some bytes of a GPU's memory that an operation reads, and perhaps writes.
struct ByteAccess {
  std::int64_t address;
  std::int64_t bytes;
  bool writes;
};

struct Launch {
  const Device &device;
  Words words; ///< with the inputs filled in
  /// The caller is about to read what the kernel wrote, or its result.
  bool waits;
  /// What it uses of device arrays.
  std::span<const ByteAccess> device_buffers;
  /// In any one sequence of the arguments, over all its rows. Only a GPU is told.
  std::int64_t most_items;
};

/// A program compiled for its target.
class Executable {
public:
  virtual ~Executable() = default;

  /// Does now what the first run on that device would have to.
  virtual void load(Device /*device*/) const {}
  /// The same on each device of its target that the process already uses. It reports no error: a run will.
  virtual void load_ahead() const {}
  /// Gives the leaves of the result, and throws if a check fails.
  virtual std::vector<std::int64_t> run(const Launch &launch) const = 0;
  /// Compiles it again, for reading.
  virtual std::string text(Output output) const = 0;
};

using BlockSize = std::array<std::int64_t, 3>;

/// How one target runs the tasks of one launch. A task reads the words as they are when it is started.
class TaskRunner {
public:
  virtual ~TaskRunner() = default;

  virtual void run_serial(int task) = 0;
  /// Before a loop over several axes runs, for each but the first. The length is above 0.
  virtual void note_extent(Id /*extent*/, std::int64_t /*length*/) {}
  /// Runs the combining task too, if the loop has one.
  virtual void run_parallel(int task, const LoopShape &shape, std::int64_t units) = 0;
  /// Only on a target whose threads form blocks themselves. `threads` starts with x.
  virtual void run_grid(int /*task*/, std::int64_t /*blocks*/, const BlockSize & /*threads*/) {}
  /// After all tasks so far.
  virtual std::span<const std::int64_t> frame() = 0;
  /// Whether a failure has been seen yet. It does not wait.
  virtual bool has_failed() const = 0;
};

/// Runs the host's part of a kernel: the control flow around its parallel loops. It stops early at a failure.
std::vector<std::int64_t> run_schedule(const Program &program, Words words, TaskRunner &runner);

} // namespace ravel::jit
