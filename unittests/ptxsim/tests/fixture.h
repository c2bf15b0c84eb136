#pragma once

#include "api.h"
#include "control.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#define EXPECT_OK(call) EXPECT_EQ(call, CUDA_SUCCESS) << ptxsim_last_fault()

inline constexpr CUstream default_stream{};

struct Shape {
  unsigned blocks = 1, threads = 1, shared_bytes = 0;
};

/// Gives each test a fresh context on device 0, and default options.
class Simulator : public testing::Test {
protected:
  void SetUp() override;
  void TearDown() override;

  /// Wraps instructions in a kernel `k` with registers %p, %h, %r and %rd, 64 bytes of shared memory `tile`,
  /// its one parameter in %data, and the thread's index in %thread.
  static std::string kernel_with(const std::string &body, const std::string &bounds = "");

  CUresult try_load(const std::string &ptx);
  CUfunction load(const std::string &ptx, const char *name = "k");
  CUfunction function(const char *name) const;
  static CUresult launch(CUfunction kernel, CUdeviceptr data, Shape shape = {}, CUstream stream = default_stream);

  /// Runs instructions over `words`, a device copy of which is %data, and returns the result of the sync.
  CUresult run(const std::string &body, Shape shape = {});

  /// Succeeds if `result` is `code` and the last fault mentions `text`. Clears the fault.
  static testing::AssertionResult faults(CUresult result, int code, const std::string &text);

  static CUdeviceptr allocate(std::size_t size);
  static CUstream new_stream(unsigned flags = CU_STREAM_NON_BLOCKING);

  template <class T> static CUdeviceptr upload(const std::vector<T> &values) {
    const CUdeviceptr address = allocate(values.size() * sizeof(T));
    EXPECT_OK(cuMemcpyHtoDAsync_v2(address, values.data(), values.size() * sizeof(T), default_stream));
    return address;
  }

  template <class T> static std::vector<T> download(CUdeviceptr address, std::size_t count) {
    std::vector<T> values(count);
    EXPECT_OK(cuMemcpyDtoHAsync_v2(values.data(), address, count * sizeof(T), default_stream));
    EXPECT_OK(cuStreamSynchronize(default_stream));
    return values;
  }

  template <class T> static std::vector<T> transform(CUfunction kernel, const std::vector<T> &values, Shape shape) {
    const CUdeviceptr data = upload(values);
    EXPECT_OK(launch(kernel, data, shape));
    return download<T>(data, values.size());
  }

  CUcontext context{};
  CUmodule module{};
  std::string error_log;
  std::vector<std::uint32_t> words = std::vector<std::uint32_t>(64);
};
