#include "unittests/support/devices.h"

#include "unittests/ptxsim/control.h"

#include <cstdlib>
#include <dlfcn.h>

namespace ravel::test {
namespace {

/// Null on a real driver.
template <class Function> Function *simulator_function(const char *name) {
  const char *file = std::getenv("RAVEL_CUDA_DRIVER");
  void *library = file ? dlopen(file, RTLD_NOW | RTLD_NOLOAD) : nullptr;
  return library ? reinterpret_cast<Function *>(dlsym(library, name)) : nullptr;
}

#define SIMULATOR(function) simulator_function<decltype(function)>(#function)

// The narrower targets are forced to vectorize, so that gathers and masks run even where scalar code would be chosen.
constexpr Platform platforms[] = {
    {"Cpu", false, Isa::native, Vectorize::automatic}, {"Avx512", false, Isa::avx512, Vectorize::always},
    {"Avx2", false, Isa::avx2, Vectorize::always},     {"Sse", false, Isa::sse, Vectorize::always},
    {"Scalar", false, Isa::native, Vectorize::never},  {"Cuda", true, Isa::native, Vectorize::automatic}};

} // namespace

INSTANTIATE_TEST_SUITE_P(On, EveryDevice, testing::ValuesIn(platforms), testing::PrintToStringParamName());

void PrintTo(const Platform &platform, std::ostream *out) { *out << platform.name; }

void EveryDevice::SetUp() {
  try {
    device_ = GetParam().is_gpu ? cuda() : cpu({.isa = GetParam().isa});
  } catch (const Error &error) {
    GTEST_SKIP() << error.diagnostics().front().reason;
  }
}

void CudaDevice::SetUp() {
  if (std::string reason; !best_device(&reason).is_gpu())
    GTEST_SKIP() << reason;
}

void CudaSimulator::SetUp() {
  CudaDevice::SetUp();
  if (!IsSkipped() && !SIMULATOR(ptxsim_counter))
    GTEST_SKIP() << "this test needs the simulator";
}

void CudaSimulator::TearDown() {
  if (const auto reset = SIMULATOR(ptxsim_reset_options))
    reset();
}

long long CudaSimulator::counter(const char *name) { return SIMULATOR(ptxsim_counter)(name); }
void CudaSimulator::set_option(const char *name, long long value) {
  ASSERT_EQ(SIMULATOR(ptxsim_set_option)(name, value), 0);
}
void CudaSimulator::fail_call(const char *function, int nth, int code) {
  SIMULATOR(ptxsim_fail_call)(function, nth, code);
}

Error error_of(detail::FunctionRef<void()> action) {
  try {
    action();
  } catch (const Error &error) {
    EXPECT_NE(error.fault(), Fault::internal) << error.what();
    return error;
  }
  ADD_FAILURE() << "no error was thrown";
  return Error(Diagnostic{});
}

} // namespace ravel::test
