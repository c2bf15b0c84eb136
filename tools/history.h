#pragma once

// The REPL's inputs from all runs, in a file that is only ever appended to, so that any number of REPLs can share it.
// History is a convenience: where the file cannot be read or written, nothing happens.

#include <string>
#include <string_view>
#include <vector>

namespace ravel::tools {

/// Oldest first.
std::vector<std::string> read_history();
void append_to_history(std::string_view entry);

} // namespace ravel::tools
