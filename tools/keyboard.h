#pragma once

// The terminal's input: characters, and the signals that stand for keys or for changes to the window.

#include <atomic>

namespace ravel::tools {

/// From now on Ctrl-C sets `ctrl_c_flag()` instead of ending the process, and the C library's characters are UTF-8.
void take_over_keyboard();

/// Whoever acts on it clears it.
std::atomic<bool> &ctrl_c_flag();

struct Key {
  enum class Kind { character, ctrl_c, window_resized, resumed, end_of_input };

  Kind kind;
  wchar_t character = 0;
};

/// Waits for the next key. It is `ctrl_c` for as long as the flag is set.
Key read_key();

} // namespace ravel::tools
