#pragma once

// The parts of the group `soak`. Each case states its figures, and fails if a guarantee does not hold.

#include "bench/harness/bench.h"

#include <ravel/detail/function_ref.h>

namespace bench::soak {

struct Finding {
  bool holds;
  std::string figures;
};

/// Runs a case once, if the filter wants it.
void examine(Bench &bench, const std::string &name, ravel::detail::FunctionRef<Finding()> work);

/// The CPU, and a GPU or the simulator if there is one.
std::vector<ravel::Device> devices(const Bench &bench);

void check_endurance(Bench &bench);
void check_scale(Bench &bench);
void check_accuracy(Bench &bench);
void check_limits(Bench &bench);

} // namespace bench::soak
