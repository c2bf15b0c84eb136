// Contexts, memory, the order of work, and the control interface.
#include "tests/fixture.h"

#include <cstdlib>
#include <numeric>
#include <thread>

namespace {

using Driver = Simulator;
using DriverDeathTest = Simulator;

TEST(Startup, NothingWorksBeforeInit) {
  GTEST_FLAG_SET(death_test_style, "threadsafe"); // Runs the statement in a new process.
  int count = 0;
  EXPECT_EXIT(std::_Exit(cuDeviceGetCount(&count)), testing::ExitedWithCode(3), "");
}

TEST_F(DriverDeathTest, AForkedChildCannotUseTheDriver) {
  GTEST_FLAG_SET(death_test_style, "fast");
  EXPECT_EXIT(std::_Exit(cuInit(0)), testing::ExitedWithCode(3), "");
}

TEST_F(DriverDeathTest, TheHostCannotReadDeviceMemory) {
  const auto *device_memory = reinterpret_cast<volatile int *>(allocate(4));
  EXPECT_DEATH(std::printf("%d", *device_memory), "");
}

TEST_F(Driver, EachThreadHasItsOwnCurrentContext) {
  std::thread([&] {
    EXPECT_EQ(cuCtxSynchronize(), 201);
    EXPECT_OK(cuCtxPushCurrent_v2(context));
    EXPECT_OK(cuCtxSynchronize());
  }).join();
}

TEST_F(Driver, ManyThreadsMayLaunchAtOnce) {
  const CUfunction kernel = load(kernel_with("red.global.add.u32 [%data], 1;"));
  const CUdeviceptr total = upload(words);
  std::vector<std::jthread> threads(4);
  for (std::jthread &thread : threads)
    thread = std::jthread([&] {
      EXPECT_OK(cuCtxSetCurrent(context));
      for (int i = 0; i < 1000; ++i)
        EXPECT_OK(launch(kernel, total));
    });
  threads.clear();
  EXPECT_EQ(download<int>(total, 1)[0], 4000);
}

TEST_F(Driver, AFaultIsStickyUntilCleared) {
  EXPECT_EQ(run("ld.global.b32 %r0, [0];"), 700);
  CUdeviceptr address = 0;
  EXPECT_TRUE(faults(cuMemAlloc_v2(&address, 4), 700, "kernel k"));
  EXPECT_OK(cuMemAlloc_v2(&address, 4));
}

TEST_F(Driver, FreshMemoryAndUnfinishedCopiesArePoisoned) {
  EXPECT_EQ(download<int>(allocate(4), 1)[0], -1);
  int value = 0;
  EXPECT_OK(cuMemcpyDtoHAsync_v2(&value, upload<int>({7}), 4, default_stream));
  EXPECT_EQ(value, -1);
  EXPECT_EQ(cuStreamQuery(default_stream), 600);
  EXPECT_OK(cuStreamQuery(default_stream));
  EXPECT_EQ(value, 7);
}

TEST_F(Driver, APinnedSourceIsReadLate) {
  void *pinned = nullptr;
  ASSERT_EQ(cuMemHostAlloc(&pinned, 4, 0), CUDA_SUCCESS);
  const CUdeviceptr data = allocate(4);
  *static_cast<int *>(pinned) = 1;
  EXPECT_OK(cuMemcpyHtoDAsync_v2(data, pinned, 4, default_stream));
  *static_cast<int *>(pinned) = 2;
  EXPECT_EQ(download<int>(data, 1)[0], 2);
}

TEST_F(Driver, AFreeMustWaitForTheWorkThatUsesTheMemory) {
  CUdeviceptr data = upload(words);
  EXPECT_OK(cuMemFreeAsync(data, default_stream));
  EXPECT_OK(cuCtxSynchronize());
  EXPECT_TRUE(faults(cuMemFree_v2(data), 1, "not the start of a live allocation"));
  data = upload(words);
  EXPECT_OK(cuMemFree_v2(data));
  EXPECT_TRUE(faults(cuCtxSynchronize(), 700, "freed"));
}

TEST_F(Driver, TwoStreamsNeedAnOrderToShareMemory) {
  const CUstream first = new_stream(), second = new_stream();
  const CUdeviceptr data = allocate(8);
  CUevent event{};
  EXPECT_OK(cuEventCreate(&event, 0));
  EXPECT_OK(cuMemsetD32Async(data, 1, 1, first));
  EXPECT_OK(cuMemsetD32Async(data + 4, 1, 1, second));
  EXPECT_OK(cuEventRecord(event, first));
  EXPECT_OK(cuStreamWaitEvent(second, event, 0));
  EXPECT_OK(cuMemsetD32Async(data, 2, 1, second));
  EXPECT_OK(cuStreamSynchronize(second));

  EXPECT_OK(cuMemsetD32Async(data, 3, 1, first));
  EXPECT_OK(cuMemsetD32Async(data, 4, 1, second));
  EXPECT_OK(cuStreamSynchronize(second));
  EXPECT_TRUE(faults(cuStreamSynchronize(first), 719, "no order between them"));
}

TEST_F(Driver, TheLegacyStreamWaitsOnlyForBlockingStreams) {
  const CUdeviceptr data = allocate(8);
  EXPECT_OK(cuMemsetD32Async(data, 1, 1, new_stream(0)));
  EXPECT_OK(cuMemsetD32Async(data + 4, 2, 1, new_stream()));
  EXPECT_EQ(download<int>(data, 2), (std::vector{1, -1}));
  EXPECT_TRUE(faults(cuCtxSynchronize(), 719, "no order between them"));
}

TEST_F(Driver, PoolMemoryIsUsableOnlyInStreamOrder) {
  CUdeviceptr data = 0;
  EXPECT_OK(cuMemAllocAsync(&data, 4, new_stream()));
  EXPECT_OK(cuMemsetD8Async(data, 0, 4, default_stream));
  EXPECT_TRUE(faults(cuStreamSynchronize(default_stream), 700, "before the stream that allocates it"));
}

TEST_F(Driver, AQueuedFreeMakesRoomUnderTheMemoryLimit) {
  ptxsim_set_option("memory_limit", 100);
  const CUmemPoolProps properties{1, 0, 1, 0};
  CUmemoryPool pool{};
  CUdeviceptr data = 0, more = 0;
  EXPECT_OK(cuMemPoolCreate(&pool, &properties));
  EXPECT_OK(cuMemAllocFromPoolAsync(&data, 60, pool, default_stream));
  EXPECT_EQ(cuMemAllocFromPoolAsync(&more, 60, pool, default_stream), 2);
  EXPECT_OK(cuMemFreeAsync(data, default_stream));
  EXPECT_EQ(ptxsim_counter("live_allocations"), 0);
  EXPECT_OK(cuMemAllocFromPoolAsync(&more, 60, pool, default_stream));
  EXPECT_OK(cuMemPoolDestroy(pool));
}

TEST_F(Driver, BadArgumentsAreRefused) {
  CUdeviceptr data = 0;
  EXPECT_EQ(cuMemAlloc_v2(&data, 0), 1);
  data = allocate(8);
  EXPECT_TRUE(faults(cuMemcpyHtoDAsync_v2(data, words.data(), 9, default_stream), 1, "not within"));
  EXPECT_TRUE(faults(cuMemcpyDtoDAsync_v2(data, data + 2, 4, default_stream), 1, "overlap"));
  EXPECT_TRUE(faults(cuMemsetD32Async(data + 2, 0, 1, default_stream), 1, "not aligned"));
  const CUstream stream = new_stream();
  EXPECT_OK(cuStreamDestroy_v2(stream));
  EXPECT_EQ(cuStreamSynchronize(stream), 400);
}

TEST_F(Driver, PitchedCopies) {
  std::iota(words.begin(), words.end(), 0);
  const CUdeviceptr data = allocate(16);
  CUDA_MEMCPY2D plane{{4, 1, CU_MEMORYTYPE_HOST, words.data(), 0, nullptr, 16},
                      {0, 0, CU_MEMORYTYPE_DEVICE, nullptr, data, nullptr, 8},
                      8,
                      2};
  EXPECT_OK(cuMemcpy2DAsync_v2(&plane, default_stream));
  EXPECT_EQ(download<int>(data, 4), (std::vector{5, 6, 9, 10}));
  const CUDA_MEMCPY3D box{{4, 0, 1, 0, CU_MEMORYTYPE_HOST, words.data(), 0, nullptr, nullptr, 16, 4},
                          {0, 0, 0, 0, CU_MEMORYTYPE_DEVICE, nullptr, data, nullptr, nullptr, 4, 2},
                          4,
                          2,
                          2};
  EXPECT_OK(cuMemcpy3DAsync_v2(&box, default_stream));
  EXPECT_EQ(download<int>(data, 4), (std::vector{17, 21, 33, 37}));
  plane.source.pitch = 8;
  EXPECT_TRUE(faults(cuMemcpy2DAsync_v2(&plane, default_stream), 1, "pitch"));
}

TEST_F(Driver, AnUnknownPointerHasZeroAttributes) {
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  int type = -1;
  void *value = &type;
  EXPECT_OK(cuPointerGetAttributes(1, &attribute, &value, allocate(8) + 7));
  EXPECT_EQ(type, CU_MEMORYTYPE_DEVICE);
  EXPECT_OK(cuPointerGetAttributes(1, &attribute, &value, reinterpret_cast<CUdeviceptr>(&type)));
  EXPECT_EQ(type, 0);
}

TEST_F(Driver, FailuresCanBeArranged) {
  CUdeviceptr data = 0;
  ptxsim_fail_call("cuMemAlloc", 2, 999);
  EXPECT_OK(cuMemAlloc_v2(&data, 4));
  EXPECT_EQ(cuMemAlloc_v2(&data, 4), 999);
  EXPECT_OK(cuMemAlloc_v2(&data, 4));
  ptxsim_set_option("pool_support", 0);
  EXPECT_EQ(cuMemAllocAsync(&data, 4, default_stream), 801);
  ptxsim_set_option("shut_down", 1);
  EXPECT_EQ(cuMemFree_v2(data), 4);
  EXPECT_EQ(ptxsim_set_option("no_such_option", 1), -1);
}

TEST_F(Driver, CountersFollowTheWork) {
  const long long bytes = ptxsim_counter("htod_bytes"), instructions = ptxsim_counter("instructions");
  EXPECT_OK(run("", {2, 5}));
  EXPECT_EQ(ptxsim_counter("htod_bytes") - bytes, 256);
  EXPECT_EQ(ptxsim_counter("instructions") - instructions, 30);
  EXPECT_EQ(ptxsim_counter("live_bytes"), 256);
  EXPECT_EQ(ptxsim_counter("no_such_counter"), -1);
}

} // namespace
