// What goes through the CUDA driver, and when.

#include "unittests/support/driver_calls.h"
#include "unittests/support/samples.h"

namespace ravel::test {
namespace {

using testing::HasSubstr;

void step(Value p, Value dt) {
  parallel(p.size(), [&](Value i) {
    p[i]["pos"] += dt * p[i]["vel"];
    p[i]["energy"] = sum(p[i]["hits"]);
  });
}

void store_at(Value items, Value index) {
  parallel(items.size(), [&](Value i) { items[i + index] = 9; });
}

TEST_F(CudaSimulator, OnlyUsedLeavesGoUpAndOnlyWrittenOnesComeDown) {
  constexpr int count = 1024;
  std::vector<Body> bodies = make_bodies(count);
  const long long up = counter("htod_bytes");
  const long long down = counter("dtoh_bytes");
  Kernel("step", {"p", "dt"}, step)(cuda(), bodies, 0.5f);
  constexpr int vectors = 3 * 4 * count, hits = 4 * (count / 4 * 6), offsets = 8 * (count + 1), energy = 4 * count;
  // The margin is for padding to a cache line, and for the record of failures.
  EXPECT_NEAR(counter("htod_bytes") - up, 2 * vectors + hits + offsets, 64);
  EXPECT_NEAR(counter("dtoh_bytes") - down, vectors + energy, 64);
  EXPECT_EQ(bodies[3].energy, 9);
}

TEST_F(CudaSimulator, NothingComesBackAfterAFailure) {
  std::vector<int> items = counting(1000);
  const long long down = counter("dtoh_bytes");
  EXPECT_EQ(error_of([&] { Kernel("store", {"a", "k"}, store_at)(cuda(), items, 1); }).fault(), Fault::out_of_range);
  EXPECT_LT(counter("dtoh_bytes") - down, 100);
  EXPECT_EQ(items, counting(1000));
}

TEST_F(CudaSimulator, LaunchesOnDeviceArraysNeitherWaitNorCopy) {
  Array bodies = to(cuda(), make_bodies(37));
  const Kernel advance("step", {"p", "dt"}, step);
  const auto activity = [] {
    return std::array{counter("synchronizations"), counter("htod_calls"), counter("dtoh_calls"),
                      counter("instructions")};
  };
  const auto before = activity();
  for (int launch = 0; launch < 10; ++launch)
    advance(cuda(), bodies, 0.5f);
  EXPECT_EQ(activity(), before);
  EXPECT_EQ(bodies.as<std::vector<Body>>()[0].pos.x, 20);
}

TEST_F(CudaSimulator, PendingLaunchOutlivesItsKernelAndArrayAndThenAllIsFreed) {
  Array out = zeros(cuda(), Scalar::i32, {37});
  Kernel("increment", {"items"}, add_one)(cuda(), counting(1)); // what a stream keeps is made on first use
  cuda().wait();
  const auto held = [] { return std::array{counter("live_allocations"), counter("live_modules"), counter("faults")}; };
  const auto before = held();
  Kernel("assign", {"dest", "src"}, assign_items)(cuda(), out, to(cuda(), counting(37)));
  Kernel("increment", {"items"}, add_one)(cuda(), out);
  EXPECT_EQ(out.as<std::vector<int>>(), counting(37, 1));
  EXPECT_EQ(held(), before);
}

TEST_F(CudaDevice, FailureOfAnAsynchronousLaunchIsReportedOnceAtTheNextWaitOrRead) {
  Array items = to(cuda(), counting(4));
  const Kernel store("store", {"a", "k"}, store_at);
  const Kernel total("total", {"a"}, [](Value a) { return sum(a); });
  const std::function<void()> readers[] = {[] { cuda().wait(); }, [&] { items.as<std::vector<int>>(); },
                                           [&] { total(cuda(), items); }};
  for (const std::function<void()> &read : readers) {
    store(cuda(), items, 1);
    const Error error = error_of(read);
    EXPECT_EQ(error.kernel(), "store");
    EXPECT_EQ(error.diagnostics().front().index, 4);
    EXPECT_NO_THROW(read());
  }
}

TEST_F(CudaDevice, LaunchWaitsUnlessAllOfItsContainersAreOnTheDevice) {
  const Kernel check("check", {"a", "b"}, [](Value, Value) { assert_(false); });
  EXPECT_EQ(error_of([&] { check(cuda(), 1, 2); }).fault(), Fault::assertion);
  EXPECT_EQ(error_of([&] { check(cuda(), counting(1), 2); }).fault(), Fault::assertion);
  const Array resident = to(cuda(), counting(1));
  EXPECT_EQ(error_of([&] { check(cuda(), counting(1), resident); }).fault(), Fault::assertion);
}

TEST_F(CudaDevice, FailureSurvivesThousandsOfLaterLaunchesAndUnrelatedHostData) {
  Array items = to(cuda(), counting(1));
  const Kernel store("store", {"a", "k"}, store_at);
  store(cuda(), items, 1);
  for (int launch = 0; launch < 2100; ++launch)
    store(cuda(), items, 0);
  EXPECT_NO_THROW(store(cuda(), counting(1), 0));
  EXPECT_EQ(error_of([] { cuda().wait(); }).fault(), Fault::out_of_range);
}

TEST_F(CudaSimulator, ModuleThatDoesNotLoadGivesTheDriversLogAndCanBeRetried) {
  const Kernel increment("increment", {"items"}, add_one);
  std::vector<int> items{1};
  set_option("sm", 75);
  const Error error = error_of([&] { increment(cuda(), items); });
  EXPECT_EQ(error.fault(), Fault::driver);
  EXPECT_THAT(error.what(), testing::AllOf(HasSubstr("cuModuleLoadDataEx"), HasSubstr("sm_90")));
  set_option("sm", 90);
  increment(cuda(), items);
  EXPECT_EQ(items[0], 2);
}

TEST_F(CudaSimulator, OutOfMemoryIsAnErrorThatLeaksNothing) {
  Kernel("increment", {"items"}, add_one)(cuda(), counting(1));
  const long long held = counter("live_bytes");
  set_option("memory_limit", counters(cuda()).live_bytes() + 10'000);
  std::vector<Point> points(1000);
  EXPECT_THAT(error_of([&] { to(cuda(), points); }).what(), HasSubstr("out of memory"));
  EXPECT_THAT(error_of([&] { Kernel("increment", {"p"}, add_one)(cuda(), points); }).what(),
              HasSubstr("out of memory"));
  EXPECT_EQ(counter("live_bytes"), held);
}

TEST_F(CudaSimulator, DeviceWorksAfterAnyOneCallFails) {
  for (const char *call :
       {"cuMemAllocFromPoolAsync", "cuEventRecord", "cuEventSynchronize", "cuMemcpyHtoDAsync", "cuModuleGetFunction",
        "cuLaunchKernel", "cuStreamSynchronize", "cuMemcpyDtoHAsync", "cuCtxPushCurrent"}) {
    SCOPED_TRACE(call);
    const Kernel increment("increment", {"items"}, add_one);
    const Device gpu = cuda();
    std::vector<int> items{1};
    fail_call(call, 1, 1);
    EXPECT_THAT(error_of([&] { increment(gpu, items); }).what(), HasSubstr(call));
    increment(gpu, items);
    EXPECT_EQ(items[0], 2);
  }
}

TEST_F(CudaSimulator, OneKernelRunsOnTwoDevicesAndArraysMoveBetweenThem) {
  const Kernel increment("increment", {"items"}, add_one);
  Array first = to(cuda(0), counting(37));
  increment(cuda(0), first);
  Array second = to(cuda(1), first);
  increment(cuda(1), second);
  copy(second, first);
  EXPECT_EQ(first.as<std::vector<int>>(), counting(37, 2));
  EXPECT_EQ(error_of([] { cuda(2); }).fault(), Fault::no_device);
}

TEST_F(CudaSimulator, CallersContextIsRestoredEvenAfterAnError) {
  void *other = nullptr;
  ASSERT_EQ(call_driver("cuDevicePrimaryCtxRetain", &other, 1), 0);
  for (void *context : {other, static_cast<void *>(nullptr)}) {
    call_driver("cuCtxSetCurrent", context);
    Kernel("increment", {"items"}, add_one)(cuda(), to(cuda(), counting(3)));
    error_of([] { Kernel("store", {"a", "k"}, store_at)(cuda(), counting(3), 1); });
    void *current = &other;
    call_driver("cuCtxGetCurrent", &current);
    EXPECT_EQ(current, context);
  }
  call_driver("cuDevicePrimaryCtxRelease_v2", 1);
}

TEST_F(CudaSimulator, ApplicationsOwnDeviceMemoryIsWrapped) {
  void *context = nullptr;
  void *memory = nullptr;
  call_driver("cuDevicePrimaryCtxRetain", &context, 0);
  call_driver("cuCtxSetCurrent", context);
  ASSERT_EQ(call_driver("cuMemAlloc_v2", &memory, 5 * sizeof(int)), 0);
  Array all = wrap(Scalar::i32, Layout::aos(), {memory}, {5}, {.device = cuda()});
  Array even = wrap(Scalar::i32, Layout::aos(), {memory}, {3}, {.strides = {2}, .device = cuda()});
  copy(counting(5), all);
  Kernel("increment", {"items"}, add_one)(cuda(), even);
  EXPECT_THAT(all.as<std::vector<int>>(), testing::ElementsAre(1, 1, 3, 3, 5));
  EXPECT_EQ(error_of([&] {
              wrap(Scalar::i32, Layout::aos(), {static_cast<char *>(memory) + 1}, {1}, {.device = cuda()});
            }).fault(),
            Fault::bad_layout);
  call_driver("cuMemFree_v2", memory);
  call_driver("cuCtxSetCurrent", static_cast<void *>(nullptr));
  call_driver("cuDevicePrimaryCtxRelease_v2", 0);
}

TEST_F(CudaDevice, PackedLayoutIsRefusedOnTheDevice) {
  const Type record = Type::record({{"tag", Scalar::u8}, {"value", Scalar::f64}});
  const Error error = error_of([&] { zeros(cuda(), record, {2}, Layout::structure(9, {{0}, {1}})); });
  EXPECT_THAT(error.what(), HasSubstr("[].value  f64  is not aligned"));
}

TEST(CudaTarget, IsTheNewestKnownArchitectureThatTheGpuRuns) {
  EXPECT_EQ(Target::cuda(75).sm, 75);
  EXPECT_EQ(Target::cuda(88).sm, 87);
  EXPECT_EQ(Target::cuda(130).sm, 90);
  EXPECT_THAT(error_of([] { Target::cuda(70); }).what(), HasSubstr("sm_70 is older than sm_75"));
}

} // namespace
} // namespace ravel::test
