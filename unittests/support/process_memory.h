#pragma once

#include <algorithm>
#include <fstream>
#include <iterator>
#include <string>

namespace ravel::test {

/// A line of /proc/self/status, such as "VmRSS:".
inline double megabytes(std::string_view name) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != name) {
  }
  double kilobytes = 0;
  status >> kilobytes;
  return kilobytes / 1024;
}

inline std::ptrdiff_t mappings() {
  std::ifstream maps("/proc/self/maps");
  return std::count(std::istreambuf_iterator(maps), {}, '\n');
}

} // namespace ravel::test
