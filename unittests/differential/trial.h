#pragma once

#include "unittests/differential/generator/random_case.h"

namespace ravel::differential {

enum class Verdict : std::uint8_t {
  agrees,
  fails_alike, ///< a check fails, as it does in the interpreter
  refused,     ///< an array is passed twice, and the launch cannot prove that harmless
  skipped,     ///< the machine lacks the platform
  // The rest are faults.
  differs,
  wrong_error,
  crashes,
};

struct Finding {
  Verdict verdict;
  std::string reason{};
};

/// Runs a case in the interpreter and on its platform, and compares the two.
Finding run_trial(const Case &test);

} // namespace ravel::differential
