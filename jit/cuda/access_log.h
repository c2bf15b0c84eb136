#pragma once

#include "jit/executable.h"

#include <map>

namespace ravel::jit {

/// Numbers the operations of one context in the order in which they were queued, from 1.
using Tick = std::int64_t;

/// Which bytes the unfinished work of one stream reads and writes.
class AccessLog {
public:
  /// `tick` is no earlier than any that was added before.
  void add(const ByteAccess &access, Tick tick);
  /// Everything in `other`, as done at `tick`.
  void add(const AccessLog &other, Tick tick);
  /// The last operation that `access` must come after, or 0.
  Tick conflict(const ByteAccess &access) const;
  void forget_up_to(Tick finished);

private:
  struct Range {
    std::int64_t end;
    Tick touched;
    Tick written;
  };

  void split_at(std::int64_t address);

  std::map<std::int64_t, Range> ranges_; ///< by their first byte; they do not overlap
};

} // namespace ravel::jit
