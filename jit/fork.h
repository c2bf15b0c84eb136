#pragma once

#include <atomic>
#include <pthread.h>

namespace ravel::jit {

/// Tells whether this process was forked since `Resource` first asked. Neither a thread pool nor CUDA survives that.
template <class Resource> bool was_forked_since_first_use() {
  static std::atomic<bool> forked = false;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { forked = true; });
  return forked.load(std::memory_order_relaxed);
}

} // namespace ravel::jit
