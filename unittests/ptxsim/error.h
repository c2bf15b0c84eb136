#pragma once

#include "api.h"

#include <fmt/format.h>

#include <stdexcept>
#include <string>

namespace ptxsim {

/// Every failure inside the simulator. The driver entry point that catches it returns its code.
struct Error : std::runtime_error {
  explicit Error(CUresult code, const std::string &text = {}) : std::runtime_error(text), code(code) {}
  CUresult code;
};

template <class... Args>
[[noreturn]] void fail(CUresult code, fmt::format_string<const Args &...> format, const Args &...args) {
  throw Error(code, fmt::vformat(format, fmt::make_format_args(args...)));
}

/// Refuses PTX that is malformed, or that uses a form the simulator does not implement.
template <class... Args> [[noreturn]] void reject(fmt::format_string<const Args &...> format, const Args &...args) {
  throw Error(CUDA_ERROR_INVALID_PTX, fmt::vformat(format, fmt::make_format_args(args...)));
}

/// Stops work whose outcome on hardware is undefined, although hardware might not report it.
template <class... Args>
[[noreturn]] void undefined_behaviour(fmt::format_string<const Args &...> format, const Args &...args) {
  throw Error(CUDA_ERROR_LAUNCH_FAILED, fmt::vformat(format, fmt::make_format_args(args...)));
}

} // namespace ptxsim
