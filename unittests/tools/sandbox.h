#pragma once

#include <filesystem>
#include <ostream>
#include <string>

namespace ravel::test {

/// A scratch folder that is the home and working directory of shell commands, in which `ravel` is the built command.
class Sandbox {
public:
  Sandbox();
  Sandbox(const Sandbox &) = delete;
  ~Sandbox();

  struct Outcome {
    int status;
    std::string out;
    std::string err;

    friend std::ostream &operator<<(std::ostream &stream, const Outcome &outcome) {
      return stream << "status " << outcome.status << ", output '" << outcome.out << "', errors '" << outcome.err
                    << "'";
    }
  };
  /// With no input, and with no terminal.
  Outcome run(const std::string &command) const;
  /// Replaces this process, which is a fresh fork, with a shell that runs the command.
  [[noreturn]] void become(const std::string &command) const;

  void write(const std::string &name, const std::string &text) const;
  std::string read(const std::string &name) const;

private:
  std::filesystem::path folder_;
};

/// As a shell has it: 128 more than the number of the signal, if one ended the process.
int wait_for_status(int process);

} // namespace ravel::test
