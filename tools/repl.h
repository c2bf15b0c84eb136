#pragma once

#include "tools/console.h"

#include <ravel/session.h>

namespace ravel::tools {

/// Reads inputs from the terminal and runs them, until Ctrl-D or `:quit`. Throws only if it cannot start.
void run_repl(SessionOptions options, Console &console);

} // namespace ravel::tools
