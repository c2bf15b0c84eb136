#pragma once

#include "tools/progress.h"
#include "tools/terminal.h"

#include <ravel/session.h>

namespace ravel::tools {

/// All that the command says: results on standard output; errors, warnings and progress on standard error. Nothing is
/// buffered, so they stay in order where both streams meet, and a script that is killed has lost no result.
class Console {
public:
  Console();
  ~Console();

  /// The options, with a session's results and progress led here.
  SessionOptions connect(SessionOptions options);
  /// Runs the work. If it throws, reports that and returns false.
  bool attempt(const std::function<void()> &work);
  void with_progress(const std::function<void()> &work) { progress_.during(work); }

  /// Throws if standard output does not take it.
  void print(std::string_view result);
  void report_error(std::string_view message);

private:
  void report(std::string_view kind, Colour colour, std::string_view message);

  Progress progress_;
};

} // namespace ravel::tools
