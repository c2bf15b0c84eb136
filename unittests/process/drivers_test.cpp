// Drivers that are missing, old or new. A process opens its driver once, so each case needs its own.

#include "unittests/process/fresh_process.h"
#include "unittests/support/driver_calls.h"

#include <dlfcn.h>
#include <glob.h>

namespace ravel::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

void expect_no_gpu(const testing::Matcher<std::string> &reason) {
  in_fresh_process([&] {
    const Error error = error_of([] { cuda(); });
    EXPECT_EQ(error.fault(), Fault::no_device);
    EXPECT_THAT(error.what(), reason);
    std::string why;
    const Device best = best_device(&why);
    EXPECT_FALSE(best.is_gpu());
    EXPECT_THAT(why, reason);
    expect_working(best);
    EXPECT_EQ(locate(&why).kind, MemoryKind::host);
  });
}

TEST(NoGpu, MissingDriver) {
  const ScopedVariable driver("RAVEL_CUDA_DRIVER", "libno-such-driver.so");
  expect_no_gpu(AllOf(HasSubstr("cannot be opened"), HasSubstr("libno-such-driver.so")));
}

TEST(NoGpu, LibraryThatIsNoDriver) {
  const ScopedVariable driver("RAVEL_CUDA_DRIVER", "libm.so.6");
  expect_no_gpu(HasSubstr("libm.so.6 has no cuInit"));
}

TEST(NoGpu, ToolkitsStubLibrary) {
  glob_t found{};
  const bool exists = glob("/usr/local/cuda*/lib*/stubs/libcuda.so", 0, nullptr, &found) == 0;
  const ScopedVariable driver("RAVEL_CUDA_DRIVER", exists ? found.gl_pathv[0] : "");
  globfree(&found);
  if (!exists)
    GTEST_SKIP() << "the CUDA toolkit is not installed";
  expect_no_gpu(HasSubstr("is a stub"));
}

/// Unlike CudaSimulator it makes no driver call, so that the variables that a test sets still take effect.
class SimulatedMachine : public testing::Test {
  void SetUp() override {
    const char *driver = std::getenv("RAVEL_CUDA_DRIVER");
    void *library = driver ? dlopen(driver, RTLD_NOW) : nullptr;
    if (!library || !dlsym(library, "ptxsim_counter"))
      GTEST_SKIP() << "this test needs the simulator";
  }
};

TEST_F(SimulatedMachine, DriverWithNoDevices) {
  const ScopedVariable devices("PTXSIM_DEVICES", "0");
  expect_no_gpu(HasSubstr("no CUDA device"));
}

TEST_F(SimulatedMachine, GpuThatIsTooOld) {
  const ScopedVariable sm("PTXSIM_SM", "70");
  expect_no_gpu(AllOf(HasSubstr("sm_70"), HasSubstr("sm_75")));
}

TEST_F(SimulatedMachine, DriverThatIsTooOld) {
  const ScopedVariable version("PTXSIM_DRIVER_VERSION", "9020");
  expect_no_gpu(AllOf(HasSubstr("supports CUDA 9.2"), HasSubstr("needs CUDA 10.0")));
}

TEST_F(SimulatedMachine, OlderDriverGetsOlderPtx) {
  const ScopedVariable version("PTXSIM_DRIVER_VERSION", "11000");
  in_fresh_process([] {
    EXPECT_EQ(cuda().target().sm, 80);
    expect_working(cuda());
  });
}

TEST_F(SimulatedMachine, GridLimitDoesNotShow) {
  const ScopedVariable limit("PTXSIM_MAX_GRID_X", "3");
  in_fresh_process([] {
    std::vector<int> items = counting(5'001);
    Kernel("increment", {"items"}, add_one)(cuda(), items);
    EXPECT_TRUE(items == counting(5'001, 1));
    EXPECT_EQ(Kernel("total", {"a"}, [](Value a) { return sum(a); })(cuda(), items).as<std::int64_t>(), 5'001 * 2'501);
  });
}

TEST_F(SimulatedMachine, WithoutPoolsADroppedBufferIsFreedAtTheNextWait) {
  const ScopedVariable pools("PTXSIM_POOL_SUPPORT", "0");
  in_fresh_process([] {
    const auto free_bytes = [] {
      std::array<std::size_t, 2> free_and_total{};
      call_driver("cuCtxSetCurrent", native_context(cuda()));
      call_driver("cuMemGetInfo_v2", &free_and_total[0], &free_and_total[1]);
      return free_and_total[0];
    };
    const Device stream = new_stream(cuda());
    Array result = zeros(cuda(), Scalar::i32, {1000});
    Kernel("assign", {"dest", "src"}, assign_items)(stream, result, to(cuda(), counting(1000)));
    EXPECT_FALSE(Event(stream).is_done());
    const std::size_t before = free_bytes();
    cuda().wait();
    EXPECT_GE(free_bytes(), before + 4000);
    EXPECT_EQ(result.as<std::vector<int>>(), counting(1000));
  });
}

TEST_F(SimulatedMachine, LocatingAPointerStartsNothingButSeesWhatTheApplicationStarted) {
  in_fresh_process([] {
    int count = 0;
    EXPECT_EQ(locate(&count).kind, MemoryKind::host);
    EXPECT_EQ(call_driver("cuDeviceGetCount", &count), 3) << "the driver is not initialized";
    void *context = nullptr;
    void *memory = nullptr;
    call_driver("cuInit", 0U);
    call_driver("cuCtxCreate_v2", &context, 0U, 1);
    call_driver("cuMemAlloc_v2", &memory, sizeof count);
    EXPECT_EQ(native_context(locate(memory).gpu.value()), context);
  });
}

TEST(NoGpu, LocatingAPointerLoadsNoDriver) {
  in_fresh_process([] {
    const char *driver = std::getenv("RAVEL_CUDA_DRIVER");
    EXPECT_EQ(locate(&driver).kind, MemoryKind::host);
    EXPECT_EQ(dlopen(driver ? driver : "libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), nullptr);
  });
}

TEST_F(SimulatedMachine, GpuNewerThanLlvmGetsPtxThatBothKnow) {
  const ScopedVariable sm("PTXSIM_SM", "130");
  in_fresh_process([] {
    EXPECT_EQ(cuda().target().sm, 90);
    expect_working(cuda());
  });
}

} // namespace
} // namespace ravel::test
