#include "tools/keyboard.h"

#include <cerrno>
#include <clocale>
#include <csignal>
#include <cwchar>
#include <iterator>

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

namespace ravel::tools {
namespace {

std::atomic<bool> ctrl_c;
std::atomic<bool> window_resized;
std::atomic<bool> resumed;

/// Ends a wait for input, even if the signal came just before the wait began, or went to another thread.
int wake_up = -1;

void on_signal(int number) {
  const int interrupted_errno = errno;
  (number == SIGINT ? ctrl_c : number == SIGWINCH ? window_resized : resumed) = true;
  eventfd_write(wake_up, 1);
  errno = interrupted_errno;
}

/// False if a signal came first.
bool wait_for_input() {
  pollfd sources[] = {{wake_up, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};
  eventfd_t signals = 0;
  return poll(sources, std::size(sources), -1) > 0 && eventfd_read(wake_up, &signals) != 0;
}

} // namespace

void take_over_keyboard() {
  // Scripts are UTF-8, whatever the locale says.
  if (!std::setlocale(LC_CTYPE, "C.UTF-8"))
    std::setlocale(LC_CTYPE, "");

  wake_up = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGINT, SIGWINCH, SIGCONT})
    sigaction(number, &action, nullptr);
}

std::atomic<bool> &ctrl_c_flag() { return ctrl_c; }

Key read_key() {
  constexpr auto invalid = static_cast<std::size_t>(-1);
  constexpr auto unfinished = static_cast<std::size_t>(-2);
  for (std::mbstate_t decoder{};;) {
    if (ctrl_c)
      return {Key::Kind::ctrl_c};
    if (window_resized.exchange(false))
      return {Key::Kind::window_resized};
    if (resumed.exchange(false))
      return {Key::Kind::resumed};
    if (!wait_for_input())
      continue;

    char byte = 0;
    if (read(STDIN_FILENO, &byte, 1) != 1)
      return {Key::Kind::end_of_input};
    wchar_t decoded = 0;
    std::size_t status = std::mbrtowc(&decoded, &byte, 1, &decoder);
    if (status == invalid) {
      // What came before it is dropped, but this byte may begin a good character.
      decoder = {};
      status = std::mbrtowc(&decoded, &byte, 1, &decoder);
    }
    if (status != invalid && status != unfinished)
      return {Key::Kind::character, decoded};
  }
}

} // namespace ravel::tools
