#pragma once

// The CUDA driver, opened at run time, so that Ravel builds and runs without any part of CUDA.

#include <cstddef>
#include <string>

namespace ravel::jit {

using CudaHandle = void *;
using DeviceAddress = unsigned long long;

/// The constants of cuda.h that Ravel uses.
namespace cu {
constexpr int attribute_max_grid_x = 5;
constexpr int attribute_major = 75;
constexpr int attribute_minor = 76;
constexpr int jit_error_log = 5;
constexpr int jit_error_log_size = 6;
} // namespace cu

[[noreturn]] void fail_call(const char *function, int code, const std::string &detail = {});

template <class... Parameters> struct DriverCall {
  const char *name;
  int (*unchecked)(Parameters...) = nullptr;

  void operator()(Parameters... arguments) const {
    if (const int code = unchecked(arguments...); code != 0)
      fail_call(name, code);
  }
};

struct Driver {
#define RAVEL_CUDA(name, ...) DriverCall<__VA_ARGS__> name{#name};
#include "jit/cuda/driver.def"

  int version = 0;
  int device_count = 0;
};

/// Opens and initializes the driver on first use. It throws, with the reason, if this process cannot use one.
const Driver &driver();

/// False in a child that was forked after the driver was opened, which must not make any call, even to free.
bool may_call_driver();
bool has_opened_driver();

} // namespace ravel::jit
