// Prints the name of the GPU, or why there is none. Scripts use the status to tell a skipped run from a passed one.

#include <ravel/device.h>

#include <cstdio>

int main() {
  constexpr int skipped = 77;
  std::string reason;
  const ravel::Device device = ravel::best_device(&reason);
  std::puts(device.is_gpu() ? device.name().c_str() : reason.c_str());
  return device.is_gpu() ? 0 : skipped;
}
