#pragma once

#include "bench/harness/bench.h"

#include <ravel/inspect.h>

namespace bench {

enum class Status : std::uint8_t { timed, right, wrong, skipped };

struct Outcome {
  const Contender *contender;
  Status status;
  ravel::Timing timing{};
};

void print_outcomes(const Case &work, std::span<const Outcome> outcomes);
/// A line for each outcome, with times in seconds per run.
void append_json(const Settings &settings, std::string_view group, const Case &work, std::span<const Outcome> outcomes);

} // namespace bench
