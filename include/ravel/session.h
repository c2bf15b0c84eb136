#pragma once

// Runs scripts in the kernel language. The `ravel` command is this and a terminal.

#include <ravel/device.h>

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace ravel {

namespace script {
class Interpreter;
}

struct SessionOptions {
  std::string device = "auto"; ///< or "cpu", "cuda", "cuda:N"
  int threads = 0;             ///< on the CPU; 0 for all
  int sm = 0;                  ///< the target of `:ptx`; 0 for the GPU's own, or sm_90 if there is none
  /// Receives all results, in whole lines. By default they go to standard output.
  std::function<void(std::string_view)> output{};
  /// With this set, values are shown as elided tables of the width that it gives, and otherwise as JSON.
  std::function<int()> display_width{};
  /// Called during long work. `done == total` ends it, and a total of 0 is work of unknown length.
  std::function<void(std::size_t done, std::size_t total, std::string_view label)> progress{};
  /// Setting it stops a script's loop or a CPU kernel with `Fault::interrupted`. The caller clears it.
  const std::atomic<bool> *interrupt = nullptr;
};

/// Variables and definitions that last from one run to the next, whether or not a run fails. For one thread at a time.
class RAVEL_API Session {
public:
  /// Throws if it is told to use a device that is not there.
  explicit Session(SessionOptions options = {});
  ~Session();

  /// Parses all of `text`, and then runs it up to the first error, which it throws. Messages call the text `file`.
  void run(std::string text, std::string file);
  void run_file(const std::string &path);
  /// Whether the last run ended in `:quit`.
  bool has_quit() const;

  /// Whether more lines could complete the text, as after an open bracket or an operator.
  static bool is_incomplete(std::string text);

  struct Completions {
    std::size_t start; ///< where the word that they replace begins in the text
    std::vector<std::string> words;
  };
  /// The names, fields or commands that could finish the text before the cursor, in order. It runs nothing.
  Completions complete(std::string_view before_cursor) const;

private:
  std::unique_ptr<script::Interpreter> interpreter_;
};

} // namespace ravel
