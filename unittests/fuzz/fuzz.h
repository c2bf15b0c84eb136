#pragma once

#include <ravel/error.h>

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string_view>

/// libFuzzer calls it with each input.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size); // NOLINT(*-identifier-naming)

namespace ravel::fuzz {

inline std::string_view as_text(const std::uint8_t *data, std::size_t size) {
  return {reinterpret_cast<const char *>(data), size};
}

inline void require(bool holds, std::string_view otherwise) {
  if (holds)
    return;
  std::cerr << otherwise << '\n';
  std::abort();
}

/// Whether `action` ended without an `Error`. An error that blames Ravel itself is a finding, as is any other
/// exception.
template <class Action> bool accepts(const Action &action) {
  try {
    action();
    return true;
  } catch (const Error &error) {
    require(error.fault() != Fault::internal, error.what());
    return false;
  }
}

} // namespace ravel::fuzz
