#pragma once

#include "lib/data.h"

#include <deque>

namespace ravel::jit {

/// A copy of the arguments of a call, byte for byte and with its pointers redirected. So it has their layouts, their
/// alignment within cache lines, their memory spaces and their overlaps. Opaque leaves are left unusable.
class DataCopy {
public:
  /// The arguments have passed a kernel's checks, and need not outlive the copy.
  DataCopy(std::span<const Argument> originals, bool can_restore);
  DataCopy(const DataCopy &) = delete;
  DataCopy &operator=(const DataCopy &) = delete;

  std::span<const Argument> arguments() const { return arguments_; }
  /// Undoes what launches have written.
  void restore() const;

  /// All of the copy that is in one memory space.
  struct Arena {
    detail::MemorySpace *space;
    std::int64_t bytes = 0;
    std::shared_ptr<void> memory{};
    std::shared_ptr<void> image{}; ///< its first contents, on the host
  };

private:
  std::vector<Arena> arenas_;
  std::deque<detail::ArrayData> arrays_;
  std::vector<Argument> arguments_;
};

} // namespace ravel::jit
