#pragma once

#include <ravel/error.h>

#include <iostream>

/// Runs a snippet, and ends what it printed with how it went, between two null characters, for run_snippets.py.
template <class Snippet> void report_outcome(Snippet snippet) {
  const char *outcome = "output";
  try {
    snippet();
  } catch (const ravel::Error &error) {
    outcome = "error";
    std::cout << error.what() << '\n';
  }
  std::cout << '\0' << outcome << '\0' << std::flush;
}
