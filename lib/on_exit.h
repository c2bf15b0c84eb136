#pragma once

#include <utility>

namespace ravel::detail {

/// Runs an action when its scope ends, by an exception too. The action must not throw.
template <class Action> class OnExit {
public:
  explicit OnExit(Action action) : action_(std::move(action)) {}
  OnExit(const OnExit &) = delete;
  OnExit &operator=(const OnExit &) = delete;
  ~OnExit() { action_(); }

private:
  Action action_;
};

} // namespace ravel::detail
