#pragma once

#include <atomic>
#include <vector>

namespace ravel::detail {

/// By node number, the leaves of a `Mirror` that have been written on its device since they last moved.
class WriteMarks {
public:
  explicit WriteMarks(int nodes) : marks_(nodes) {}

  void set(int node, bool is_written = true) { marks_[node].store(is_written, std::memory_order_relaxed); }
  bool is_set(int node) const { return marks_[node].load(std::memory_order_relaxed); }

private:
  std::vector<std::atomic<bool>> marks_;
};

} // namespace ravel::detail
