#include "tools/terminal.h"

#include <fmt/format.h>

#include <cstdlib>

#include <sys/ioctl.h>
#include <unistd.h>

namespace ravel::tools {
namespace {

std::string_view environment(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

} // namespace

bool is_terminal(std::FILE *stream) { return isatty(fileno(stream)) == 1; }

bool takes_escapes(std::FILE *stream) {
  const std::string_view kind = environment("TERM");
  return is_terminal(stream) && !kind.empty() && kind != "dumb";
}

int terminal_width(std::FILE *stream) {
  constexpr int if_unknown = 80;
  winsize size{};
  return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : if_unknown;
}

std::string paint(std::FILE *stream, Colour colour, std::string_view text, std::string_view mark) {
  if (!takes_escapes(stream) || !environment("NO_COLOR").empty())
    return std::string(text);
  return fmt::format("{0}\033[1;{1}m{0}{2}{0}\033[0m{0}", mark, static_cast<int>(colour), text);
}

bool send(std::FILE *stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
}

} // namespace ravel::tools
