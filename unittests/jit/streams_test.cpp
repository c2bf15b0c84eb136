// Streams and events, and an application's own streams and contexts. The simulator faults on any two uses of memory
// that nothing orders, and runs no work until something waits for it.

#include "unittests/support/driver_calls.h"
#include "unittests/support/samples.h"

#include <random>
#include <thread>

namespace ravel::test {
namespace {

using testing::HasSubstr;
using Ints = std::vector<int>;

const Kernel &increment() {
  static const Kernel kernel("increment", {"items"}, add_one);
  return kernel;
}

const Kernel &assign() {
  static const Kernel kernel("assign", {"dest", "src"}, assign_items);
  return kernel;
}

const Kernel &store_at() {
  static const Kernel kernel("store", {"a", "k"}, [](Value a, Value k) { a[k] = 9; });
  return kernel;
}

TEST_P(EveryDevice, WorkOnOneArrayKeepsItsOrderAcrossStreams) {
  const Device a = new_stream(device());
  const Device b = new_stream(device());
  Array items = to(a, counting(100));
  Array saved = zeros(b, Scalar::i32, {100});
  increment()(b, items);
  assign()(a, saved, items);
  increment()(device(), items);
  EXPECT_EQ(saved.as<Ints>(), counting(100, 1));
  EXPECT_EQ(items.as<Ints>(), counting(100, 2));
  EXPECT_TRUE(items.is_on(device()) && items.is_on(b));
}

TEST_P(EveryDevice, HostDataIsStagedInTheStreamOfItsLaunch) {
  Ints items = counting(100);
  increment()(new_stream(device()), items);
  EXPECT_EQ(items, counting(100, 1));
}

TEST_P(EveryDevice, EventsOrderAndTimeWork) {
  const Device a = new_stream(device());
  Array items = to(a, counting(100));
  const Event start(a);
  increment()(a, items);
  const Event end(a);
  end.precede(device());
  device().wait();
  EXPECT_TRUE(end.is_done());
  EXPECT_GT(end.seconds_since(start), 0);
}

TEST_F(CudaSimulator, ReaderOnOneStreamOutlivesItsDroppedBufferAndNothingWaits) {
  const Device a = new_stream(cuda());
  const Device b = new_stream(cuda());
  Array seen = zeros(cuda(), Scalar::i32, {1000});
  std::optional<Array> old = to(a, counting(1000));
  assign()(b, seen, *old);
  const long long waits = counter("synchronizations");
  old.reset();
  EXPECT_EQ(counter("synchronizations"), waits);
  const Array fresh = to(a, Ints(1000, -1));
  a.wait();
  EXPECT_EQ(seen.as<Ints>(), counting(1000));
  EXPECT_EQ(fresh.as<Ints>(), Ints(1000, -1));
}

TEST_F(CudaSimulator, StreamsThatOnlyReadWhatTheyShareDoNotWaitForEachOther) {
  const Array shared = to(cuda(), counting(10));
  Array first = zeros(cuda(), Scalar::i32, {10});
  Array second = zeros(cuda(), Scalar::i32, {10});
  const Device a = new_stream(cuda());
  const Device b = new_stream(cuda());
  assign()(a, first, shared);
  const Event in_a(a);
  assign()(b, second, shared);
  b.wait();
  EXPECT_EQ(second.as<Ints>(), counting(10));
  EXPECT_FALSE(in_a.is_done());
  EXPECT_EQ(first.as<Ints>(), counting(10));
}

TEST_F(CudaDevice, FailureIsReportedToWhoeverComesAfterItAndOutlivesItsStream) {
  Array items = to(cuda(), counting(4));
  const Device other = new_stream(cuda());
  for (const bool keeps_stream : {true, false}) {
    std::optional<Device> failing = new_stream(cuda());
    store_at()(*failing, items, 4);
    if (!keeps_stream)
      failing.reset();
    EXPECT_NO_THROW(other.wait());
    EXPECT_EQ(error_of([&] { items.as<Ints>(); }).kernel(), "store");
    EXPECT_NO_THROW(cuda().wait());
  }
  store_at()(other, items, 4);
  EXPECT_EQ(error_of([] { cuda().wait(); }).fault(), Fault::out_of_range);
}

TEST_F(CudaDevice, RandomWorkOnStreamsThatComeAndGoAgreesWithTheHost) {
  std::mt19937 random(4); // NOLINT(bugprone-random-generator-seed)
  const auto pick = [&](auto &all) -> auto & { return all[random() % all.size()]; };
  std::vector<Device> streams{cuda(), new_stream(cuda()), new_stream(cuda()), new_stream(cuda())};
  struct Pair {
    Ints expected;
    Array actual;
  };
  std::vector<Pair> pairs;
  pairs.reserve(4);
  for (int i = 0; i < 4; ++i)
    pairs.push_back({counting(8, i), to(cuda(), counting(8, i))});
  for (int step = 0; step < 1500; ++step) {
    Pair &pair = pick(pairs);
    const Pair &source = pick(pairs);
    const Device &stream = pick(streams);
    switch (random() % 12) {
    case 0: pair = {counting(8, step), to(stream, counting(8, step))}; break;
    case 1: streams[1 + random() % 3] = new_stream(cuda()); break;
    case 2: ASSERT_EQ(pair.actual.as<Ints>(), pair.expected) << step; break;
    case 3: Event(stream).precede(pick(streams)); break;
    case 4: pair = {source.expected, to(stream, source.actual)}; break;
    case 5:
    case 6:
    case 7:
      assign()(stream, pair.actual, source.actual);
      pair.expected = source.expected;
      break;
    default: increment()(stream, pair.actual); increment()(cpu(), pair.expected);
    }
  }
  for (const Pair &pair : pairs)
    EXPECT_EQ(pair.actual.as<Ints>(), pair.expected);
}

TEST_F(CudaDevice, ThreadsWorkOnStreamsOfTheirOwnAndHearOnlyOfTheirOwnFailures) {
  const Array shared = to(cuda(), counting(50));
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int t = 0; t < 4; ++t)
    threads.emplace_back([&shared, t] {
      const Device stream = new_stream(cuda());
      for (int round = 0; round < 30; ++round) {
        Array own = zeros(stream, Scalar::i32, {50});
        assign()(stream, own, shared);
        increment()(stream, own);
        if (t == 0) {
          store_at()(stream, own, 50);
          EXPECT_EQ(error_of([&] { stream.wait(); }).fault(), Fault::out_of_range);
        }
        EXPECT_EQ(own.as<Ints>(), counting(50, 1));
      }
    });
}

TEST_F(CudaSimulator, WarmLaunchMakesThreeDriverCalls) {
  Array items = to(cuda(), counting(100));
  for (int launch = 0; launch < 2; ++launch)
    increment()(cuda(), items);
  const Device gpu = cuda();
  const long long before = counter("calls");
  for (int launch = 0; launch < 100; ++launch)
    increment()(gpu, items);
  // Push the context, launch, and pop it. The margin is for taking new records of failures, once in 1,024 launches.
  EXPECT_NEAR(counter("calls") - before, 300, 4);
}

/// The application's side of a test: a context that is current, and a stream that is not ordered with the default one.
class Application {
public:
  explicit Application(void *context) {
    call_driver("cuCtxPushCurrent_v2", context);
    call_driver("cuStreamCreate", &stream, 1U);
  }
  ~Application() {
    call_driver("cuStreamDestroy_v2", stream);
    call_driver("cuCtxPopCurrent_v2", &stream);
  }
  Application(const Application &) = delete;
  Application &operator=(const Application &) = delete;

  void *stream = nullptr;
};

TEST_F(CudaDevice, KernelRunsBetweenTheApplicationsOwnCallsOnItsStream) {
  const Application application(native_context(cuda()));
  void *memory = nullptr;
  ASSERT_EQ(call_driver("cuMemAlloc_v2", &memory, 5 * sizeof(int)), 0);
  const Device device = on_stream(cuda(), application.stream);
  EXPECT_EQ(native_stream(device), application.stream);
  Ints result(5);
  call_driver("cuMemsetD32Async", memory, 7U, result.size(), application.stream);
  increment()(device, wrap(Scalar::i32, Layout::aos(), {memory}, {5}, {.device = device}));
  call_driver("cuMemcpyDtoHAsync_v2", result.data(), memory, 5 * sizeof(int), application.stream);
  call_driver("cuStreamSynchronize", application.stream);
  EXPECT_EQ(result, Ints(5, 8));
  device.wait();
  call_driver("cuMemFree_v2", memory);
}

TEST_F(CudaDevice, ApplicationMayDestroyItsStreamWhileRavelStillNamesIt) {
  Array items = to(cuda(), counting(5));
  std::optional<Device> device;
  {
    const Application application(native_context(cuda()));
    device = on_stream(cuda(), application.stream);
    assign()(*device, items, to(*device, counting(5, 3)));
  }
  EXPECT_EQ(items.as<Ints>(), counting(5, 3));
  cuda().wait();
}

TEST_F(CudaSimulator, StreamsThatCannotBeUsedAreRefusedWithTheReason) {
  const Application application(native_context(cuda(1)));
  EXPECT_THAT(error_of([&] { on_stream(cuda(0), application.stream); }).what(), HasSubstr("another context"));
  EXPECT_THAT(error_of([&] { on_stream(cpu(), application.stream); }).what(), HasSubstr("the CPU cannot"));
  EXPECT_THAT(error_of([] { on_stream(cuda(), reinterpret_cast<void *>(2)); }).what(), HasSubstr("per-thread"));
  const Device device = on_stream(cuda(1), application.stream);
  set_option("capturing", 1);
  EXPECT_THAT(error_of([&] { increment()(device, counting(3)); }).what(), HasSubstr("capturing a CUDA graph"));
}

TEST_F(CudaSimulator, ApplicationsOwnContextIsAMemorySpaceOfItsOwn) {
  EXPECT_EQ(cuda_in_context(native_context(cuda(1))).name(), cuda(1).name());
  // The second context gets the handle of the first.
  for (int round = 0; round < 2; ++round) {
    void *context = nullptr;
    ASSERT_EQ(call_driver("cuCtxCreate_v2", &context, 0U, 1), 0);
    {
      const Device own = cuda_in_context(context);
      EXPECT_THAT(own.name(), testing::AllOf(HasSubstr("cuda:1"), HasSubstr("application's context")));
      const Kernel kernel("increment", {"items"}, add_one);
      Array items = to(own, counting(5));
      kernel(own, items);
      EXPECT_EQ(error_of([&] { kernel(cuda(1), items); }).fault(), Fault::memory_space);
      EXPECT_EQ(to(cuda(1), items).as<Ints>(), counting(5, 1));
      own.wait();
    }
    call_driver("cuCtxDestroy_v2", context);
  }
}

} // namespace
} // namespace ravel::test
