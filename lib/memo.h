#pragma once

#include <map>
#include <mutex>
#include <shared_mutex>

namespace ravel::detail {

/// What has been worked out for types and layouts. Like them, an entry is never dropped. Threads may share it.
template <class Key, class Value> class Memo {
public:
  template <class Make> const Value &get(const Key &key, const Make &make) {
    {
      const std::shared_lock lock(mutex_);
      if (const auto found = known_.find(key); found != known_.end())
        return found->second;
    }
    Value made = make();
    const std::lock_guard lock(mutex_);
    return known_.try_emplace(key, std::move(made)).first->second;
  }

private:
  std::shared_mutex mutex_;
  std::map<Key, Value> known_;
};

} // namespace ravel::detail
