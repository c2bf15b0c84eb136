#pragma once

// Short uses of the library for a failure to land in. Each checks its results if it finishes, and what must be
// unchanged if it does not.

#include "unittests/support/samples.h"

namespace ravel::test {

struct Workout {
  const char *name;
  /// Only its first run generates code.
  std::function<void()> run;
};

/// What is allocated, in the library and in the driver.
struct Holdings {
  std::int64_t objects, host_bytes, device_allocations, modules, events;
  bool operator==(const Holdings &) const = default;
};

void PrintTo(const Holdings &held, std::ostream *out);

class InjectedFailure : public CudaSimulator {
protected:
  static std::vector<Workout> workouts(const Device &device);
  /// It first waits for both GPUs, and has them give back what they keep for reuse.
  static Holdings holdings();

private:
  static void launch_on_host_data(const Kernel &add, const Device &device);
  static void launch_on_array(const Kernel &add, const Device &device);
};

} // namespace ravel::test
