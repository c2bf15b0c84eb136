#pragma once

// The CUDA driver, opened at run time, so that Ravel builds and runs without any part of CUDA.

#include <array>
#include <cstddef>
#include <string>

namespace ravel::jit {

using CudaHandle = void *;
using DeviceAddress = unsigned long long;

/// The constants of cuda.h that Ravel uses.
namespace cu {
constexpr int attribute_max_grid_x = 5;
constexpr int attribute_multiprocessors = 16;
constexpr int attribute_threads_of_multiprocessor = 39;
constexpr int attribute_major = 75;
constexpr int attribute_minor = 76;
constexpr int attribute_pools = 115;
constexpr int jit_error_log = 5;
constexpr int jit_error_log_size = 6;
constexpr int jit_line_info = 13;
constexpr int jit_input_ptx = 1;
constexpr int out_of_memory = 2;
constexpr int not_ready = 600;
constexpr int per_thread_stream = 2;
constexpr unsigned event_without_timing = 2;
constexpr unsigned pinned_for_all_contexts = 1;
constexpr unsigned managed_for_all_streams = 1;
constexpr int pool_release_threshold = 4;
constexpr int pointer_context = 1;
constexpr int pointer_type = 2;
constexpr int pointer_is_managed = 8;
constexpr int pointer_ordinal = 9;
constexpr int pointer_range_start = 11;
constexpr int pointer_range_size = 12;
constexpr int pointer_pool = 17;
constexpr unsigned memory_on_host = 1;
constexpr unsigned memory_on_device = 2;

/// For plain memory on one GPU.
struct PoolProperties {
  int allocation_type = 1;
  int handle_types = 0;
  int location_type = 1;
  int device = 0;
  std::array<std::size_t, 9> unused{};
};
} // namespace cu

[[noreturn]] void fail_call(const char *function, int code, const std::string &detail = {});

template <class... Parameters> struct DriverCall {
  const char *name;
  int (*unchecked)(Parameters...) = nullptr; ///< null if the driver is older than the call

  void operator()(Parameters... arguments) const { succeeds_unless(0, arguments...); }

  /// False for that one code, and any other error is thrown.
  bool succeeds_unless(int expected, Parameters... arguments) const {
    const int code = unchecked(arguments...);
    if (code != 0 && code != expected)
      fail_call(name, code);
    return code == 0;
  }
};

struct Driver {
#define RAVEL_CUDA(name, since, ...) DriverCall<__VA_ARGS__> name{#name};
#include "jit/cuda/driver.def"

  int version = 0;
  int device_count = 0;
};

/// Opens and initializes the driver on first use. It throws, with the reason, if this process cannot use one.
const Driver &driver();

/// False in a child that was forked after the driver was opened, which must not make any call, even to free.
bool may_call_driver();

using PointerQuery = decltype(Driver::cuPointerGetAttributes);

/// Its `unchecked` is null unless Ravel or the application has loaded the driver. It loads and starts nothing.
PointerQuery pointer_query_if_loaded();

} // namespace ravel::jit
