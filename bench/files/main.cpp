// Loads one file, and prints what that took as a line of JSON. compare.py runs it beside its peers.

#include <ravel/files.h>

#include <fmt/format.h>

#include <chrono>
#include <ctime>
#include <fstream>

namespace {

/// `getrusage` would count the memory of the parent that started this process too.
std::int64_t peak_bytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  std::int64_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024;
}

} // namespace

int main(int argc, char **argv) {
  if (argc != 2) {
    fmt::print(stderr, "usage: ravel-bench-files FILE\n");
    return 2;
  }
  try {
    const auto start = std::chrono::steady_clock::now();
    const std::clock_t cpu_start = std::clock();
    const ravel::Array array = ravel::load(argv[1]);
    const double cpu = static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC;
    const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
    fmt::print("{{\"wall\": {}, \"cpu\": {}, \"peak_bytes\": {}, \"items\": {}}}\n", wall.count(), cpu, peak_bytes(),
               array.size());
  } catch (const ravel::Error &error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
