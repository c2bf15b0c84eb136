#pragma once

#include <ravel/argument.h>

#include <atomic>
#include <optional>
#include <vector>

namespace ravel::detail {

/// By node number, the leaves of a `Mirror` that kernels have written since they last moved.
class WriteMarks {
public:
  explicit WriteMarks(int nodes) : marks_(nodes) {}

  void set(int node, bool is_written = true) { marks_[node].store(is_written, std::memory_order_relaxed); }
  bool is_set(int node) const { return marks_[node].load(std::memory_order_relaxed); }

  /// A mirror is read-only as it is passed, so that no write can go unmarked. Kernels take this in its place.
  std::optional<Argument> writable;

private:
  std::vector<std::atomic<bool>> marks_;
};

/// What a kernel takes for an argument.
inline Argument for_kernel(const Argument &argument) {
  return argument.write_marks() && !argument.is_read_only() ? *argument.write_marks()->writable : argument;
}

} // namespace ravel::detail
