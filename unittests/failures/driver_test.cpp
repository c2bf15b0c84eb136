// Each call of the CUDA driver fails in turn.

#include "unittests/failures/workouts.h"
#include "unittests/process/fresh_process.h"
#include "unittests/support/driver_calls.h"

#include <ravel/memory.h>
#include <ravel/stream.h>

#include <set>

#include <dlfcn.h>

namespace ravel::test {
namespace {

using Calls = std::set<std::string>;

constexpr int invalid_value = 1;

const Calls every_call{
#define RAVEL_CUDA(name, ...) #name,
#include "jit/cuda/driver.def"
};

/// After one of these has failed, the process has no GPU.
const Calls starting_the_driver{"cuInit", "cuDriverGetVersion", "cuDeviceGetCount"};

/// Those that a process does not repeat once its kernels are loaded, unless memory runs out or has no pool.
const Calls first_use_only{"cuInit",
                           "cuDriverGetVersion",
                           "cuDeviceGetCount",
                           "cuDeviceGet",
                           "cuDeviceGetName",
                           "cuDeviceGetAttribute",
                           "cuDevicePrimaryCtxGetState",
                           "cuDevicePrimaryCtxRetain",
                           "cuCtxGetDevice",
                           "cuCtxGetId",
                           "cuLinkCreate_v2",
                           "cuLinkAddData_v2",
                           "cuLinkComplete",
                           "cuLinkDestroy",
                           "cuModuleLoadDataEx",
                           "cuModuleGetFunction",
                           "cuModuleUnload",
                           "cuOccupancyMaxPotentialBlockSize",
                           "cuMemGetInfo_v2",
                           "cuMemAlloc_v2",
                           "cuMemPoolCreate",
                           "cuMemPoolSetAttribute"};

class DriverFailure : public InjectedFailure {
protected:
  /// Whether `run` got as far as an `nth` call of that function. If it throws, the error must say why.
  bool fails_in(const std::string &call, int nth, const std::function<void()> &run) {
    SCOPED_TRACE(call + " " + std::to_string(nth));
    fail_call(call.c_str(), nth, invalid_value);
    try {
      run();
    } catch (const Error &error) {
      EXPECT_THAT(error.what(), testing::HasSubstr(starting_the_driver.contains(call) ? "does not start" : call));
    }
    const bool was_reached = counter("planned_failures") == 0;
    CudaSimulator::TearDown(); // cancels it otherwise
    if (void *left = nullptr; was_reached && call == "cuCtxPopCurrent_v2")
      call_driver(call.c_str(), &left);
    return was_reached;
  }
};

TEST_F(DriverFailure, OfAnyCallLeavesTheDeviceWorkingAndLeaksNothing) {
  Calls reached = first_use_only;
  for (const Workout &workout : workouts(cuda())) {
    SCOPED_TRACE(workout.name);
    const auto run_and_trim = [&] {
      workout.run();
      trim_memory(cuda());
    };
    const auto fail_each = [&](const std::string &call) {
      for (int nth = 1; !HasFailure() && fails_in(call, nth, run_and_trim); ++nth) {
        reached.insert(call);
        holdings();
        workout.run();
      }
    };
    workout.run();
    for (const std::string &call : every_call) {
      Holdings before = holdings();
      fail_each(call);
      const Holdings after = holdings();
      // What the driver refuses to take back stays with it.
      if (call == "cuMemFree_v2" || call == "cuMemFreeHost")
        before.device_allocations = after.device_allocations;
      if (call == "cuEventDestroy_v2" || call == "cuCtxPushCurrent_v2")
        before.events = after.events;
      EXPECT_EQ(after, before) << call;
    }
  }
  EXPECT_EQ(reached, every_call);
}

/// It makes no driver call, so that each forked child can be the first to.
class DriverFailureAtFirstUse : public DriverFailure {
protected:
  void SetUp() override {
    const char *driver = std::getenv("RAVEL_CUDA_DRIVER");
    void *library = driver ? dlopen(driver, RTLD_NOW) : nullptr;
    if (!library || !dlsym(library, "ptxsim_counter"))
      GTEST_SKIP() << "this test needs the simulator";
  }

  static void first_use() {
    std::vector<int> items{1, 2};
    Kernel("add", {"a"}, [](Value a) { grid_over(1, [&] { if_(global_index() == 0, [&] { a[1] += 1; }); }); })(cuda(),
                                                                                                               items);
    EXPECT_THAT(items, testing::ElementsAre(1, 3));
    void *context = nullptr;
    call_driver("cuCtxCreate_v2", &context, 0U, 1);
    if (context)
      cuda_in_context(context).wait();
    try {
      zeros(cuda(), Scalar::u8, {1L << 40});
    } catch (const Error &error) {
      if (error.fault() != Fault::out_of_memory)
        throw;
    }
  }

  bool fails_in_child(const std::string &call, int nth) {
    constexpr int not_reached = 2;
    const int status = status_of_child([&] {
      // An empty cache, or the driver would have nothing to assemble.
      const ScopedVariable cache("RAVEL_CACHE_DIR",
                                 std::getenv("RAVEL_CACHE_DIR") + ("/" + call) + std::to_string(nth));
      if (!fails_in(call, nth, first_use))
        std::_Exit(not_reached);
      starting_the_driver.contains(call) ? expect_working(best_device()) : first_use();
    });
    EXPECT_THAT(status, testing::AnyOf(0, W_EXITCODE(not_reached, 0))) << call << " " << nth;
    return status == 0;
  }
};

TEST_F(DriverFailureAtFirstUse, CanBeRetried) {
  in_fresh_process([this] {
    Calls reached;
    for (const std::string &call : first_use_only) {
      const ScopedVariable pools("PTXSIM_POOL_SUPPORT", call == "cuMemAlloc_v2" ? "0" : "1");
      CudaSimulator::TearDown(); // reads it
      for (int nth = 1; fails_in_child(call, nth); ++nth)
        reached.insert(call);
    }
    EXPECT_EQ(reached, first_use_only);
  });
}

} // namespace
} // namespace ravel::test
