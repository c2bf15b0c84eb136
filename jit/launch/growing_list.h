#pragma once

#include <atomic>
#include <memory>
#include <utility>

namespace ravel::jit {

/// Items that never change or leave, so any thread may search them without a lock. Only one may add at a time.
template <class T> class GrowingList {
public:
  /// The newest item that passes the test, or null.
  template <class Test> const T *find(const Test &test) const {
    for (const Node *node = newest_.load(std::memory_order_acquire); node; node = node->older.get())
      if (test(node->item))
        return &node->item;
    return nullptr;
  }

  const T &add(T item) {
    auto node = std::make_unique<Node>(Node{std::move(item), nullptr});
    node->older = std::exchange(owned_, nullptr);
    owned_ = std::move(node);
    newest_.store(owned_.get(), std::memory_order_release);
    ++size_;
    return owned_->item;
  }

  std::size_t size() const { return size_.load(std::memory_order_relaxed); }
  /// Only for the thread that may add.
  const T &newest() const { return owned_->item; }

private:
  struct Node {
    T item;
    std::unique_ptr<Node> older;
  };

  std::atomic<const Node *> newest_ = nullptr;
  std::unique_ptr<Node> owned_;
  std::atomic<std::size_t> size_ = 0;
};

} // namespace ravel::jit
