#pragma once

#include <ravel/session.h>

#include <stdexcept>
#include <string>

namespace ravel::tools {

/// What the command line asks for.
struct Request {
  enum class Action { start_repl, run_file, run_text, run_standard_input, print };

  Action action = Action::start_repl;
  std::string operand; ///< the path, the script, or what to print
  SessionOptions session;
};

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Throws `UsageError`.
Request parse_command_line(int argc, const char *const *argv);

/// Such as "ravel 1.2.3".
std::string name_and_version();

} // namespace ravel::tools
