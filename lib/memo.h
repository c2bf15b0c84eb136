#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <shared_mutex>

namespace ravel::detail {

/// What has been worked out for types and layouts. Like them, an entry is never dropped. Threads may share it.
template <class Key, class Value> class Memo {
public:
  template <class Make> const Value &get(const Key &key, const Make &make) {
    // Most calls repeat the last one, and need no lock.
    const Entry *entry = latest_.load(std::memory_order_acquire);
    if (!entry || entry->first != key)
      latest_.store(entry = &find_or_add(key, make), std::memory_order_release);
    return entry->second;
  }

private:
  using Entry = std::pair<const Key, Value>;

  template <class Make> const Entry &find_or_add(const Key &key, const Make &make) {
    {
      const std::shared_lock lock(mutex_);
      if (const auto found = known_.find(key); found != known_.end())
        return *found;
    }
    Value made = make();
    const std::lock_guard lock(mutex_);
    return *known_.try_emplace(key, std::move(made)).first;
  }

  std::atomic<const Entry *> latest_ = nullptr;
  std::shared_mutex mutex_;
  std::map<Key, Value> known_;
};

} // namespace ravel::detail
