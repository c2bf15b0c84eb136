// Allocation, transfers of plain bytes, and their counters.

#include "lib/memory.h"
#include "unittests/support/samples.h"

#include <cstring>
#include <functional>
#include <set>

namespace ravel::test {
namespace {

using detail::largest_piece;
using detail::MemorySpace;
using testing::AllOf;
using testing::HasSubstr;
using Ints = std::vector<int>;

std::int64_t address_of(const std::shared_ptr<void> &memory) { return reinterpret_cast<std::int64_t>(memory.get()); }

TEST_P(EveryDevice, BytesSurviveFillsCopiesAndTransfersInPieces) {
  MemorySpace &space = device().memory();
  for (const std::size_t count : {std::size_t{0}, std::size_t{3}, largest_piece / 4, 3 * largest_piece / 4 + 1}) {
    const std::size_t bytes = 4 * count;
    Ints expected = counting(count, 1);
    const std::shared_ptr<void> first = space.allocate(bytes);
    const std::shared_ptr<void> second = space.allocate(bytes);
    space.upload(address_of(first), expected.data(), bytes);
    space.copy_from(address_of(second), space, address_of(first), bytes);
    space.zero(address_of(second), count / 2 * 4);
    std::fill_n(expected.begin(), count / 2, 0);
    for (const std::size_t piece_bytes : {largest_piece, std::size_t{100'000}}) {
      Ints result(count);
      space.download_pieces(address_of(second), bytes, piece_bytes, [&](void *piece, std::size_t at, std::size_t size) {
        std::memcpy(&result[at / 4], piece, size);
      });
      EXPECT_TRUE(result == expected) << count;
    }
  }
}

TEST_F(CudaSimulator, EachPieceIsWorkedOnWhileItsNeighbourIsInFlightAndStagingIsBounded) {
  MemorySpace &space = cuda().memory();
  constexpr std::size_t bytes = 6 * largest_piece;
  const std::shared_ptr<void> memory = space.allocate(bytes);
  space.upload(address_of(memory), "x", 1);
  const Counters host = counters(cpu());
  const long long requested = counter("dtoh_calls");
  std::set<void *> buffers;
  space.upload_pieces(address_of(memory), bytes, largest_piece, [&](void *piece, std::size_t at, std::size_t) {
    buffers.insert(piece);
    if (at > 0) {
      EXPECT_FALSE(Event(cuda()).is_done());
    }
  });
  space.download_pieces(address_of(memory), bytes, largest_piece, [&](void *piece, std::size_t at, std::size_t) {
    buffers.insert(piece);
    EXPECT_EQ(counter("dtoh_calls") - requested, std::min<long long>(at / largest_piece + 2, 6));
  });
  EXPECT_EQ(buffers.size(), 2);
  EXPECT_EQ((counters(cpu()) - host).allocations, Tally());
}

TEST_F(CudaSimulator, CountersAgreeWithWhatTheDriverWasAsked) {
  const auto driver_saw = [] {
    return std::array{Tally{counter("htod_calls"), counter("htod_bytes")},
                      Tally{counter("dtoh_calls"), counter("dtoh_bytes")}};
  };
  const auto [up, down] = driver_saw();
  const Counters before = counters(cuda());
  std::vector<Body> bodies = make_bodies(100);
  const Kernel total("total", {"b"}, [](Value b) { return b[3]["energy"] + b[99]["pos"]["x"]; });
  EXPECT_EQ(total(new_stream(cuda()), bodies).as<float>(), 98);
  copy(to(cuda(), bodies), bodies);
  cuda().wait();
  const Counters used = counters(cuda()) - before;
  EXPECT_EQ(used.uploads, driver_saw()[0] - up);
  EXPECT_EQ(used.downloads, driver_saw()[1] - down - used.status);
  EXPECT_GT(used.downloads.bytes, 100 * 7 * 4);
}

TEST_P(EveryDevice, LiveBytesFollowTheArraysThatExist) {
  device().wait();
  const Counters before = counters(device());
  std::optional<Array> items = zeros(device(), Scalar::i32, {1000});
  EXPECT_NEAR((counters(device()) - before).live_bytes(), 4000, 64);
  items.reset();
  EXPECT_EQ((counters(device()) - before).live_bytes(), 0);
}

TEST(HostMemory, LargeBuffersAreReusedUntilTrimmedAndStillStartAsZeros) {
  const auto reuses = [](std::int64_t count) {
    const Counters before = counters(cpu());
    Array items = zeros(cpu(), Scalar::i32, {count});
    const std::int64_t reused = (counters(cpu()) - before).reused.calls;
    EXPECT_TRUE(items.as<Ints>() == Ints(count));
    copy(Ints(count, 7), items);
    return reused == 1;
  };
  trim_memory(cpu());
  EXPECT_FALSE(reuses(1'000'000));
  EXPECT_TRUE(reuses(1'000'100));
  trim_memory(cpu());
  EXPECT_FALSE(reuses(1'000'000));
}

TEST(HostMemory, KeepsABoundedNumberOfIdleBuffers) {
  trim_memory(cpu());
  const auto allocate_many = [] {
    std::vector<std::shared_ptr<void>> blocks(300);
    for (std::shared_ptr<void> &block : blocks)
      block = cpu().memory().allocate(1 << 17);
  };
  allocate_many();
  const Counters before = counters(cpu());
  allocate_many();
  EXPECT_EQ((counters(cpu()) - before).reused.calls, 256);
}

TEST_P(EveryDevice, RunningOutOfMemoryIsAClearErrorThatLeavesArraysWhole) {
  const Array items = to(device(), counting(100));
  const Error error = error_of([&] { device().memory().allocate(std::size_t{1} << 62); });
  EXPECT_EQ(error.fault(), Fault::out_of_memory);
  EXPECT_THAT(error.what(), AllOf(HasSubstr("out of memory"), HasSubstr("4611686018427387904 bytes")));
  EXPECT_EQ(items.as<Ints>(), counting(100));
}

TEST_F(CudaSimulator, MemoryThatAnotherStreamStillUsesIsWaitedForBeforeGivingUp) {
  const Kernel increment("increment", {"items"}, add_one);
  const Device other = new_stream(cuda());
  increment(other, counting(1));
  cuda().wait();
  set_option("memory_limit", counters(cuda()).live_bytes() + 150'000);
  increment(other, zeros(other, Scalar::i32, {25'000}));
  const long long trims = counter("pool_trims");
  const Array items = to(cuda(), counting(25'000));
  EXPECT_EQ(counter("pool_trims"), trims + 1);
  EXPECT_THAT(error_of([] { zeros(cuda(), Scalar::i32, {25'000}); }).what(), HasSubstr("cuda:0"));
  EXPECT_EQ(items.as<Ints>(), counting(25'000));
}

TEST_F(CudaSimulator, BytesGoFromOneGpuToAnotherWithoutTheHostAndInOrder) {
  const Kernel increment("increment", {"items"}, add_one);
  MemorySpace &first = cuda(0).memory();
  MemorySpace &second = cuda(1).memory();
  std::shared_ptr<void> source = first.allocate(400);
  const std::shared_ptr<void> target = second.allocate(400);
  first.upload(address_of(source), counting(100).data(), 400);
  Array items = wrap(Scalar::i32, Layout::aos(), {source.get()}, {100}, {.device = cuda(0)});
  increment(new_stream(cuda(0)), items);
  const Counters before = counters(cuda(1));
  const long long waits = counter("synchronizations");
  second.copy_from(address_of(target), first, address_of(source), 400);
  increment(cuda(0), items);
  source.reset();
  EXPECT_EQ(counter("synchronizations"), waits);
  EXPECT_EQ((counters(cuda(1)) - before).peer_copies, (Tally{1, 400}));
  cuda(0).wait();
  Ints result(100);
  second.download(result.data(), address_of(target), 400);
  EXPECT_EQ(result, counting(100, 1));
}

TEST_P(EveryDevice, PinnedAndManagedVectorsAreHostData) {
  for (std::pmr::memory_resource *resource : {pinned_memory(device()), managed_memory(device())}) {
    std::pmr::vector<int> items(100'000, 4, resource);
    kernel({"items"}, add_one)(device(), std::span(items).first(10));
    copy(to(device(), items).slice(0, 50'000), std::span(items).last(50'000));
    EXPECT_EQ(std::ranges::count(items, 5), 20);
  }
}

TEST_F(CudaSimulator, PinnedMemoryIsTransferredWithoutStaging) {
  std::pmr::vector<char> bytes(3 * largest_piece, 1, pinned_memory(cuda()));
  const std::shared_ptr<void> memory = cuda().memory().allocate(bytes.size());
  const Counters before = counters(cuda());
  cuda().memory().upload(address_of(memory), bytes.data(), bytes.size());
  bytes.back() = 2;
  cuda().memory().download(bytes.data(), address_of(memory), bytes.size());
  EXPECT_EQ((counters(cuda()) - before).uploads.calls, 1);
  EXPECT_EQ((counters(cuda()) - before).downloads.calls, 1);
  EXPECT_EQ(bytes.back(), 1);
}

TEST_F(CudaDevice, KernelWorksOnManagedMemoryInPlaceEvenIfItIsDroppedMeanwhile) {
  Array result = zeros(cuda(), Scalar::i32, {5});
  {
    std::pmr::vector<int> items(5, 4, managed_memory(cuda()));
    Kernel("assign", {"dest", "src"},
           assign_items)(cuda(), result, wrap(Scalar::i32, Layout::aos(), {items.data()}, {5}, {.device = cuda()}));
  }
  EXPECT_EQ(result.as<Ints>(), Ints(5, 4));
}

TEST_F(CudaSimulator, PointersAreLocated) {
  const Ints plain(5);
  const std::pmr::vector<int> pinned(5, pinned_memory(cuda(1)));
  const std::pmr::vector<int> managed(5, managed_memory(cuda(1)));
  const std::shared_ptr<void> on_gpu = cuda(1).memory().allocate(20);
  EXPECT_EQ(locate(nullptr).kind, MemoryKind::host);
  EXPECT_EQ(locate(&plain[1]).kind, MemoryKind::host);
  EXPECT_EQ(locate(&pinned[1]).kind, MemoryKind::pinned);
  EXPECT_EQ(locate(&managed[1]).kind, MemoryKind::managed);
  EXPECT_EQ(locate(static_cast<int *>(on_gpu.get()) + 1).kind, MemoryKind::device);
  EXPECT_EQ(locate(&managed[1]).gpu->name(), cuda(1).name());
  EXPECT_EQ(locate(on_gpu.get()).gpu->name(), cuda(1).name());
}

struct Spans {
  std::span<int> x;
};
RAVEL_STRUCT(Spans, x);

TEST_F(CudaDevice, DevicePointerThatNobodyAnnouncedIsWrappedOrRefused) {
  const Array owner = to(cuda(), counting(3));
  Spans spans{{owner.as_pointer<int>(), 3}};
  const Array wrapped = wrap(Scalar::i32, Layout::aos(), {spans.x.data()}, {3});
  EXPECT_TRUE(wrapped.is_on(cuda()));
  EXPECT_EQ(wrapped.as<Ints>(), counting(3));
  std::pmr::vector<int> managed(3, managed_memory(cuda()));
  EXPECT_TRUE(wrap(Scalar::i32, Layout::aos(), {managed.data()}, {3}).is_on(cpu()));

  Ints host(3);
  const Kernel increment("increment", {"items"}, add_one);
  const std::function<void()> mistakes[] = {[&] { copy(spans.x, host); },
                                            [&] { copy(host, spans.x); },
                                            [&] { to(cpu(), spans.x); },
                                            [&] { view(spans.x); },
                                            [&] { columns(spans); },
                                            [&] { Mirror(cuda(), spans); },
                                            [&] { increment(cuda(), spans.x); },
                                            [&] { increment(cpu(), spans.x); },
                                            [&] { increment(cpu(), View<int, 1>(spans.x.data(), {3})); }};
  // Each follows a launch that differs only in its pointer.
  increment(cpu(), std::span(host));
  increment(cpu(), spans.x.first(0));
  for (const std::function<void()> &mistake : mistakes)
    EXPECT_THAT(error_of(mistake).what(), HasSubstr("points to the memory of cuda:0"));
}

} // namespace
} // namespace ravel::test
