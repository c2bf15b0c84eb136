#include "tools/history.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include <fcntl.h>
#include <unistd.h>

namespace ravel::tools {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view first_line = "> ";
constexpr std::string_view further_line = ". ";

/// Empty if there is no home for it.
fs::path history_path() {
  // The XDG specification has relative paths ignored.
  if (const char *state = std::getenv("XDG_STATE_HOME"); state && *state == '/')
    return fs::path(state) / "ravel/history";
  if (const char *home = std::getenv("HOME"); home && *home)
    return fs::path(home) / ".local/state/ravel/history";
  return {};
}

} // namespace

std::vector<std::string> read_history() {
  std::vector<std::string> entries;
  std::ifstream file(history_path());
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(first_line))
      entries.push_back(line.substr(first_line.size()));
    else if (line.starts_with(further_line) && !entries.empty())
      entries.back() += '\n' + line.substr(further_line.size());
  }
  return entries;
}

void append_to_history(std::string_view entry) {
  // The line break comes first, so that an entry which a full disk cut short cannot run into this one.
  std::string record = '\n' + std::string(first_line);
  for (const char byte : entry) {
    record += byte;
    if (byte == '\n')
      record += further_line;
  }

  const fs::path path = history_path();
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  const int file = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0)
    return;
  // One call, which the system does not interleave with another process's.
  [[maybe_unused]] const ssize_t written = write(file, record.data(), record.size());
  close(file);
}

} // namespace ravel::tools
