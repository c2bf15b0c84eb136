#pragma once

#include <string_view>

namespace ptxsim {

/// What tests can vary. docs/simulator.md describes each one.
struct Options {
  long long driver_version = 13000;
  long long sm = 90;
  long long devices = 2;
  long long multiprocessors = 2;
  long long max_grid_x = 0x7fffffff;
  long long memory_limit = 4LL << 30;
  long long pool_support = 1;
  long long seed = 1;
  long long jit_failure = 0;
  long long strict_rounding = 0;
  long long instruction_limit = 10'000'000'000;
  long long shut_down = 0;
  long long capturing = 0;
  long long count_sectors = 0;

  /// The defaults above, except where a variable such as PTXSIM_DRIVER_VERSION is set.
  static Options from_environment();

  /// Returns false if there is no such option.
  bool set(std::string_view name, long long value);
};

} // namespace ptxsim
