#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

namespace ravel::tools {

/// One line on standard error, if that is a terminal, which shows that work goes on: a spinner, and a bar if the work
/// has a known length. A thread of its own draws it, since a kernel reports nothing while it runs.
class Progress {
public:
  /// Shows the line while the work runs, and erases it however the work ends.
  void during(const std::function<void()> &work);
  /// As `SessionOptions::progress`.
  void update(std::size_t done, std::size_t total, std::string_view label);
  /// Erases the line, and keeps it away while the result lives and for a moment after.
  [[nodiscard]] std::unique_lock<std::mutex> hide();

private:
  using Clock = std::chrono::steady_clock;

  struct Step {
    std::size_t done = 0;
    std::size_t total = 0;
    std::string label;
  };

  void animate(const std::stop_token &stop);
  void draw();
  void erase();

  std::mutex mutex_; ///< guards all below, and the terminal
  Step step_;
  Clock::time_point began_;
  Clock::time_point last_output_;
  bool is_active_ = false;
  bool is_drawn_ = false;
};

} // namespace ravel::tools
