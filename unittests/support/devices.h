#pragma once

// Runs one test body on every target: each CPU vector width, scalar code, and CUDA.
// CUDA is whichever driver RAVEL_CUDA_DRIVER names, so the suite runs once on the simulator and once on a real GPU.

#include <ravel/ravel.h>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace ravel::test {

struct Platform {
  const char *name;
  bool is_gpu;
  Isa isa;
  Vectorize vectorize;
};

void PrintTo(const Platform &platform, std::ostream *out);

/// Use as `TEST_P(EveryDevice, Behaviour)`. It skips, and says why, where the machine lacks the device.
class EveryDevice : public testing::TestWithParam<Platform> {
protected:
  void SetUp() override;

  Device device() const { return *device_; }
  Options options() const { return {.vectorize = GetParam().vectorize}; }

  /// A kernel named "test", with this platform's options.
  template <class Body>
  Kernel kernel(std::vector<std::string> parameters, Body body, Location where = Here::current()) {
    return Kernel("test", std::move(parameters), std::move(body), options(), where);
  }

private:
  std::optional<Device> device_;
};

/// For tests of the GPU alone, on either driver.
class CudaDevice : public testing::Test {
protected:
  void SetUp() override;
};

/// For tests that count or inject something. They skip on a real driver.
class CudaSimulator : public CudaDevice {
protected:
  void SetUp() override;
  void TearDown() override;

  static long long counter(const char *name);
  static void set_option(const char *name, long long value);
  static void fail_call(const char *function, int nth, int code);
};

/// The error that `action` throws. The test fails if there is none, or if it is an internal one.
Error error_of(detail::FunctionRef<void()> action);

} // namespace ravel::test
