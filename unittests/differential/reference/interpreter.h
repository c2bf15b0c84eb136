#pragma once

#include "unittests/differential/reference/datum.h"

#include <set>

namespace ravel::differential {

struct Outcome {
  std::vector<Bits> result;
  /// The kind and line of each failed check that a launch might report.
  std::set<std::pair<Fault, unsigned>> failures;
  /// The other threads of a block go on past barriers with what a failed one left, and may fail anywhere.
  bool failed_in_grid = false;
};

/// Runs the IR as the builder left it, one iteration after another. It changes the arguments in place.
Outcome interpret(const ir::Function &function, const std::vector<Datum *> &arguments);

} // namespace ravel::differential
