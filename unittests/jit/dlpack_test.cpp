// DLPack in both directions. The simulator faults on any two uses of memory that nothing orders.
// python/tests checks the structs' layout against NumPy's.

#include "jit/exchange/dlpack_abi.h"
#include "unittests/support/driver_calls.h"
#include "unittests/support/samples.h"

#include <ravel/dlpack.h>

namespace ravel::test {
namespace {

using dlpack::Code;
using dlpack::Memory;
using testing::ElementsAre;
using testing::HasSubstr;
using Ints = std::vector<int>;

const Kernel &increment() {
  static const Kernel kernel("increment", {"items"}, add_one);
  return kernel;
}

/// Another library's tensor of i32.
struct Producer {
  Producer(void *data, Ints::size_type count, dlpack::Place place = {Memory::cpu, 0})
      : shape{static_cast<std::int64_t>(count)} {
    managed.tensor = {data, place, 1, {Code::signed_int, 32, 1}, shape, nullptr, 0};
  }

  Array lend() { return from_dlpack(reinterpret_cast<DLManagedTensorVersioned *>(&managed)); }

  std::int64_t shape[2];
  int deletions = 0;
  std::function<void()> on_delete = [] {};
  dlpack::Versioned managed{1,
                            0,
                            this,
                            [](dlpack::Versioned *self) {
                              auto &producer = *static_cast<Producer *>(self->context);
                              ++producer.deletions;
                              producer.on_delete();
                            },
                            0,
                            {}};
};

using Lent = std::unique_ptr<dlpack::Versioned, void (*)(dlpack::Versioned *)>;

Lent borrow(const Array &array, DLPackStream stream = DLPackStream::legacy_default) {
  auto *const managed = reinterpret_cast<dlpack::Versioned *>(to_dlpack(array, stream));
  return {managed, managed->deleter};
}

TEST(DLPack, ATensorIsUsedInPlaceUntilItsLastViewIsGone) {
  Ints items = counting(4);
  Producer producer(items.data(), 4);
  std::optional<Array> tail = producer.lend().slice(2, 4);
  increment()(cpu(), *tail);
  EXPECT_THAT(items, ElementsAre(0, 1, 3, 4));
  EXPECT_EQ(producer.deletions, 0);
  tail.reset();
  EXPECT_EQ(producer.deletions, 1);
}

TEST(DLPack, StridesAndTheByteOffsetAreFollowed) {
  Ints items = counting(12);
  std::int64_t strides[] = {-1, 4};
  Producer producer(items.data(), 2);
  producer.shape[1] = 3;
  producer.managed.tensor.rank = 2;
  producer.managed.tensor.strides = strides;
  producer.managed.tensor.byte_offset = 2 * sizeof(int);
  EXPECT_EQ(to_json(producer.lend()), "[[2,6,10],[1,5,9]]");
  producer.managed.tensor.rank = 0;
  EXPECT_EQ(to_json(producer.lend()), "[2]");
}

TEST(DLPack, WhatItsOwnerKeepsFromChangeIsReadOnly) {
  Ints items = counting(4);
  Producer producer(items.data(), 4);
  dlpack::Unversioned old{producer.managed.tensor, nullptr, nullptr};
  std::vector<Array> arrays{from_dlpack(reinterpret_cast<DLManagedTensor *>(&old))};
  for (const std::uint64_t flag : {dlpack::read_only_flag, dlpack::copied_flag}) {
    producer.managed.flags = flag;
    arrays.push_back(producer.lend());
  }
  for (Array &array : arrays) {
    EXPECT_EQ(error_of([&] { increment()(cpu(), array); }).fault(), Fault::read_only);
    EXPECT_EQ(borrow(array)->flags, dlpack::read_only_flag);
    EXPECT_EQ(error_of([&] { to_unversioned_dlpack(array); }).fault(), Fault::read_only);
  }
  EXPECT_EQ(items, counting(4));
  increment()(cpu(), from_dlpack(reinterpret_cast<DLManagedTensor *>(&old), true));
  EXPECT_EQ(items, counting(4, 1));
}

TEST(DLPack, ARefusedTensorStaysTheCallers) {
  static std::int64_t huge = INT64_MIN;
  const std::pair<void (*)(Producer &), const char *> faults[] = {
      {[](Producer &p) { p.managed.major = 2; }, "DLPack 2.0"},
      {[](Producer &p) { p.managed.tensor.rank = -1; }, "-1 axes"},
      {[](Producer &p) { p.managed.tensor.rank = 33; }, "33 axes"},
      {[](Producer &p) { p.managed.tensor.shape = nullptr; }, "no shape"},
      {[](Producer &p) { p.shape[0] = -4; }, "-4"},
      {[](Producer &p) { p.shape[0] = INT64_MAX; }, "2^62"},
      {[](Producer &p) { p.managed.tensor.strides = &huge; }, "2^62"},
      {[](Producer &p) { p.managed.tensor.data = nullptr; }, "null pointer"},
      {[](Producer &p) { p.managed.tensor.dtype.lanes = 4; }, "4 lanes"},
      {[](Producer &p) { p.managed.tensor.dtype.bits = 4; }, "4 bits"},
      {[](Producer &p) { p.managed.tensor.place.memory = Memory{10}; }, "device type 10"}};
  for (const auto &[spoil, cause] : faults) {
    Ints items(4);
    Producer producer(items.data(), 4);
    spoil(producer);
    EXPECT_THAT(error_of([&] { producer.lend(); }).what(), HasSubstr(cause));
    EXPECT_EQ(producer.deletions, 0);
  }
}

TEST(DLPack, AnExportKeepsTheMemoryUntilItIsDeleted) {
  const std::int64_t before = counters(cpu()).live_bytes();
  Lent lent = borrow(to(cpu(), counting(6)).reshape({2, 3}).transpose());
  EXPECT_THAT(std::vector(lent->tensor.shape, lent->tensor.shape + 2), ElementsAre(3, 2));
  EXPECT_THAT(std::vector(lent->tensor.strides, lent->tensor.strides + 2), ElementsAre(1, 3));
  EXPECT_EQ(static_cast<int *>(lent->tensor.data)[5], 5);
  EXPECT_GT(counters(cpu()).live_bytes(), before);
  lent.reset();
  EXPECT_EQ(counters(cpu()).live_bytes(), before);
}

TEST(DLPack, AFieldAndItsFixedArraysBecomeAxes) {
  const Type type = parse_type("{id: i32, pos: f32[3]}");
  for (const auto &[layout, stride] : {std::pair(Layout::aos(), 4), std::pair(Layout::soa(), 3)}) {
    const Array records = zeros(cpu(), type, {5}, layout);
    const Lent lent = borrow(records.field("pos").slice(1, 5));
    ASSERT_EQ(lent->tensor.rank, 2);
    EXPECT_THAT(std::vector(lent->tensor.strides, lent->tensor.strides + 2), ElementsAre(stride, 1));
    static_cast<float *>(lent->tensor.data)[stride + 2] = 7;
    EXPECT_EQ(records[2]["pos"][2].as<float>(), 7);
    EXPECT_EQ(error_of([&] { borrow(records); }).fault(), Fault::type);
  }
  EXPECT_EQ(error_of([&] { borrow(zeros(cpu(), type, {9}, Layout::aosoa(4)).field("id")); }).fault(),
            Fault::bad_layout);
}

/// A stream of another library, which nothing orders with Ravel's.
class CudaDLPack : public CudaDevice {
protected:
  void SetUp() override {
    CudaDevice::SetUp();
    if (IsSkipped())
      return;
    ASSERT_EQ(call_driver("cuCtxPushCurrent_v2", native_context(cuda())), 0);
    ASSERT_EQ(call_driver("cuStreamCreate", &stream, 1), 0);
  }
  void TearDown() override {
    if (!stream)
      return;
    EXPECT_EQ(call_driver("cuStreamSynchronize", stream), 0);
    call_driver("cuStreamDestroy_v2", stream);
    call_driver("cuCtxPopCurrent_v2", &stream);
  }

  Ints read_in_stream(const void *from, std::size_t count) const {
    Ints items(count);
    EXPECT_EQ(call_driver("cuMemcpyDtoHAsync_v2", items.data(), from, count * sizeof(int), stream), 0);
    EXPECT_EQ(call_driver("cuStreamSynchronize", stream), 0);
    return items;
  }
  DLPackStream handle() const { return DLPackStream{reinterpret_cast<std::intptr_t>(stream)}; }

  void *stream = nullptr;
};

TEST_F(CudaDLPack, TheConsumersStreamComesAfterAllOfRavels) {
  Array items = to(cuda(), counting(100));
  increment()(new_stream(cuda()), items);
  const Lent lent = borrow(items, handle());
  EXPECT_EQ(lent->tensor.place.memory, Memory::cuda);
  EXPECT_EQ(read_in_stream(lent->tensor.data, 100), counting(100, 1));
}

TEST_F(CudaDLPack, WhatAFailedLaunchLeftIsNotHandedOver) {
  const Kernel scatter("scatter", {"a"}, [](Value a) { parallel(a.size(), [&](Value i) { a[a[i] + 1] += 0; }); });
  Array items = to(cuda(), counting(4));
  scatter(cuda(), items);
  EXPECT_EQ(error_of([&] { borrow(items, handle()); }).fault(), Fault::out_of_range);
}

TEST_F(CudaDLPack, AnImportFollowsItsProducerAndOutlastsItsLaunches) {
  const Device earlier = new_stream(cuda());
  void *memory = nullptr;
  void *ready = nullptr;
  ASSERT_EQ(call_driver("cuMemAlloc_v2", &memory, 100 * sizeof(int)), 0);
  ASSERT_EQ(call_driver("cuMemsetD8Async", memory, 0, 100 * sizeof(int), stream), 0);
  ASSERT_EQ(call_driver("cuEventCreate", &ready, 0), 0);
  call_driver("cuEventRecord", ready, stream);
  call_driver("cuStreamWaitEvent", native_stream(cuda()), ready, 0);

  Producer producer(memory, 100, {Memory::cuda, 0});
  producer.on_delete = [&] {
    EXPECT_EQ(read_in_stream(memory, 100), Ints(100, 1));
    call_driver("cuMemFree_v2", memory);
  };
  increment()(earlier, producer.lend());
  EXPECT_EQ(producer.deletions, 1);
  cuda().wait();
  call_driver("cuEventDestroy_v2", ready);
}

} // namespace
} // namespace ravel::test
