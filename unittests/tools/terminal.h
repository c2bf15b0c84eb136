#pragma once

#include "unittests/tools/sandbox.h"

#include <chrono>
#include <string_view>

namespace ravel::test {

/// A shell command on a pseudo-terminal of 80 columns. Each wait throws, with all that was shown, if it is in vain.
class Terminal {
public:
  explicit Terminal(const Sandbox &sandbox, const std::string &command = "exec ravel");
  Terminal(const Terminal &) = delete;
  ~Terminal();

  void type(std::string_view keys) const;
  /// Waits until the text is shown, and returns all that was shown since the last wait, up to its end.
  std::string expect(std::string_view text);
  /// Waits for the REPL's next numbered prompt, and returns what came before it.
  std::string expect_prompt();
  /// Types the keys and Enter at a prompt, and returns their echo and the answer.
  std::string enter(std::string_view keys);
  /// Waits for the command to end.
  int exit_status();

  void resize(unsigned short columns) const;
  const std::string &transcript() const { return transcript_; }

private:
  /// False once the command has closed the terminal.
  bool receive(std::string_view awaited);

  int master_ = -1;
  int process_ = 0;
  std::string transcript_;
  std::size_t consumed_ = 0;
  std::chrono::steady_clock::time_point deadline_;
};

} // namespace ravel::test
