#include "tools/progress.h"

#include "tools/terminal.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include <unistd.h>

namespace ravel::tools {
namespace {

constexpr std::chrono::milliseconds quiet_before_spinner(500);
constexpr std::chrono::milliseconds frame_time(100);

std::string bar(std::size_t done, std::size_t total) {
  constexpr std::size_t width = 24;
  return fmt::format("[{:<{}}] {:3}%", std::string(width * done / total, '#'), width, 100 * done / total);
}

/// Cuts the text so that it cannot wrap or break, since only the last row could then be erased.
std::string on_one_row(std::string text) {
  std::ranges::replace_if(text, [](unsigned char byte) { return std::iscntrl(byte) != 0; }, ' ');
  std::size_t size = std::min<std::size_t>(text.size(), terminal_width(stderr) - 1);
  while (size > 0 && (text[size] & 0xc0) == 0x80) // inside a UTF-8 character
    --size;
  return text.substr(0, size);
}

/// A job in the background would draw over its shell's prompt.
bool is_in_background() {
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != getpgrp();
}

} // namespace

void Progress::during(const std::function<void()> &work) {
  std::jthread animation;
  if (takes_escapes(stderr)) {
    const std::scoped_lock lock(mutex_);
    animation = std::jthread([this](const std::stop_token &stop) { animate(stop); });
    step_ = {};
    began_ = last_output_ = Clock::now();
    is_active_ = true;
  }
  work();
}

void Progress::update(std::size_t done, std::size_t total, std::string_view label) {
  const std::scoped_lock lock(mutex_);
  const bool has_ended = total > 0 && done >= total;
  step_ = has_ended ? Step{} : Step{done, total, std::string(label)};
  if (is_active_ && !is_drawn_ && step_.total > 0)
    draw();
}

std::unique_lock<std::mutex> Progress::hide() {
  std::unique_lock lock(mutex_);
  erase();
  last_output_ = Clock::now();
  return lock;
}

void Progress::animate(const std::stop_token &stop) {
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex_);
  while (!stopped.wait_for(lock, stop, frame_time, [&] { return stop.stop_requested(); }))
    if (is_drawn_ || Clock::now() - last_output_ >= quiet_before_spinner)
      draw();
  erase();
  is_active_ = false;
}

void Progress::draw() {
  if (is_in_background())
    return;
  constexpr std::string_view spinner = R"(|/-\)";
  const Clock::duration elapsed = Clock::now() - began_;
  std::string line = fmt::format("{} {:.1f} s  ", spinner[elapsed / frame_time % spinner.size()],
                                 std::chrono::duration<double>(elapsed).count());
  if (step_.total > 0)
    line += bar(step_.done, step_.total) + "  ";
  line += step_.label.empty() ? "running" : step_.label;
  send(stderr, fmt::format("\r{}\033[K", on_one_row(line)));
  is_drawn_ = true;
}

void Progress::erase() {
  if (is_drawn_)
    send(stderr, "\r\033[K");
  is_drawn_ = false;
}

} // namespace ravel::tools
