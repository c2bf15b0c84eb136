#include "tools/console.h"

#include <ravel/error.h>

#include <fmt/format.h>

#include <cerrno>
#include <system_error>

namespace ravel::tools {

Console::Console() {
  on_warning([this](const std::string &message) { report("warning:", Colour::yellow, message); });
}

Console::~Console() { on_warning({}); }

SessionOptions Console::connect(SessionOptions options) {
  options.output = std::bind_front(&Console::print, this);
  options.progress = std::bind_front(&Progress::update, &progress_);
  if (is_terminal(stdout))
    options.display_width = [] { return terminal_width(stdout); };
  return options;
}

bool Console::attempt(const std::function<void()> &work) {
  try {
    work();
    return true;
  } catch (const std::bad_alloc &) {
    report_error("out of memory");
  } catch (const std::exception &error) {
    report_error(error.what());
  }
  return false;
}

void Console::print(std::string_view result) {
  const std::unique_lock hidden = progress_.hide();
  if (!send(stdout, result))
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
}

void Console::report_error(std::string_view message) { report("error:", Colour::red, message); }

void Console::report(std::string_view kind, Colour colour, std::string_view message) {
  // The library's own messages already say what they are.
  if (message.starts_with(kind))
    message = message.substr(std::min(kind.size() + 1, message.size()));
  const std::unique_lock hidden = progress_.hide();
  send(stderr, fmt::format("{} {}\n", paint(stderr, colour, kind), message));
}

} // namespace ravel::tools
