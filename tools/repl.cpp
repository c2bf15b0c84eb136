#include "tools/repl.h"

#include "tools/command_line.h"
#include "tools/history.h"
#include "tools/keyboard.h"
#include "tools/line_editor.h"

#include <fmt/format.h>

namespace ravel::tools {
namespace {

class Repl {
public:
  Repl(SessionOptions options, Console &console, std::FILE *screen)
      : console_(console), screen_(screen), session_(std::move(options)),
        editor_(screen, [this](std::string_view line) { return complete(line); }) {
    for (const std::string &entry : read_history())
      editor_.remember(entry);
    send(screen, name_and_version() + ". :help lists the commands, and Ctrl-D leaves.\n");
  }

  void run() {
    for (int number = 1; !session_.has_quit();) {
      const std::string name = fmt::format("[{}]", number);
      if (!read_input(name))
        return;
      input_.erase(input_.find_last_not_of(" \t\n") + 1);
      if (input_.empty())
        continue;
      if (editor_.remember(input_))
        append_to_history(input_);
      run_input(name);
      ++number;
    }
  }

private:
  /// Gathers lines in `input_` until they are complete, and leaves it empty after Ctrl-C. False for Ctrl-D.
  bool read_input(const std::string &name) {
    using enum LineEditor::Line::End;
    const std::string prompt = fmt::format("ravel {}>", name);
    const std::string continuation = fmt::format("{:>{}}", "...>", prompt.size());
    input_.clear();
    do {
      const LineEditor::Line line = editor_.read(input_.empty() ? prompt : continuation);
      if (line.end == ctrl_c) {
        input_.clear();
        return true;
      }
      // In the middle of an input, running it tells what is missing and keeps the variables.
      if (line.end == end_of_input)
        return !input_.empty();
      input_ += line.text + '\n';
      // A paste is one input, so that an `else` may follow its `}` on the next line.
    } while (editor_.is_pasting() || Session::is_incomplete(input_));
    return true;
  }

  void run_input(const std::string &name) {
    const bool succeeded = console_.attempt([&] { console_.with_progress([&] { session_.run(input_, name); }); });
    // The terminal has echoed a Ctrl-C that stopped nothing, and the prompt must start a row.
    if (ctrl_c_flag().exchange(false) && succeeded)
      send(screen_, "\n");
  }

  Session::Completions complete(std::string_view line) const {
    Session::Completions completions = session_.complete(input_ + std::string(line));
    completions.start -= input_.size();
    return completions;
  }

  Console &console_;
  std::FILE *screen_;
  Session session_;
  LineEditor editor_;
  std::string input_;
};

} // namespace

void run_repl(SessionOptions options, Console &console) {
  take_over_keyboard();
  options.interrupt = &ctrl_c_flag();
  // Where results are redirected, the prompts stay out of them.
  Repl(std::move(options), console, is_terminal(stdout) ? stdout : stderr).run();
}

} // namespace ravel::tools
