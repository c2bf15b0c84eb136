// The `ravel` command.

#include "tools/command_line.h"
#include "tools/console.h"
#include "tools/repl.h"

#include <cerrno>
#include <csignal>
#include <system_error>

namespace ravel::tools {
namespace {

enum ExitStatus { success = 0, failure = 1, wrong_command_line = 2 };

std::string read_standard_input() {
  std::string text;
  char chunk[BUFSIZ];
  while (!std::feof(stdin) && !std::ferror(stdin))
    text.append(chunk, std::fread(chunk, 1, sizeof chunk, stdin));
  if (std::ferror(stdin))
    throw std::system_error(errno, std::generic_category(), "cannot read standard input");
  return text;
}

void carry_out(const Request &request, Console &console) {
  using enum Request::Action;
  const SessionOptions options = console.connect(request.session);
  const auto run = [&](const std::string &text, const char *name) {
    console.with_progress([&] { Session(options).run(text, name); });
  };
  switch (request.action) {
  case start_repl: return run_repl(options, console);
  case run_file: return console.with_progress([&] { Session(options).run_file(request.operand); });
  case run_text: return run(request.operand, "<-e>");
  case run_standard_input: return run(read_standard_input(), "<stdin>");
  case print: return console.print(request.operand);
  }
}

ExitStatus run_command(int argc, const char *const *argv) {
  // A closed pipe or a limit on file sizes then fails the write, which is reported like any other error.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  Console console;
  try {
    const Request request = parse_command_line(argc, argv);
    return console.attempt([&] { carry_out(request, console); }) ? success : failure;
  } catch (const UsageError &error) {
    console.report_error(std::string(error.what()) + "\n  ravel --help lists the options");
    return wrong_command_line;
  }
}

} // namespace
} // namespace ravel::tools

int main(int argc, char **argv) { return ravel::tools::run_command(argc, argv); }
