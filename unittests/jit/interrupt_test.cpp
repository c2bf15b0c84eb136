#include "unittests/support/samples.h"

#include <ravel/algorithms.h>

#include <thread>

namespace ravel::test {
namespace {

constexpr std::int64_t ages = 1'000'000'000'000'000'000;

/// Each kernel counts in `beats`, and would take years or for ever.
class Interrupt : public testing::TestWithParam<Vectorize> {
protected:
  /// Sets the flag once the kernel is seen to run.
  template <class Body> void expect_to_stop(Body body) {
    const Kernel kernel("endless", {"beats", "n"}, body, {.vectorize = GetParam(), .interrupt = &flag_});
    std::vector<std::int64_t> beats(1);
    const std::jthread user([&](const std::stop_token &ended) {
      while (std::atomic_ref(beats[0]).load() == 0 && !ended.stop_requested())
        std::this_thread::yield();
      flag_ = true;
    });
    const Error error = error_of([&] { kernel(cpu(), beats, ages); });
    EXPECT_EQ(error.fault(), Fault::interrupted);
    EXPECT_EQ(error.kernel(), "endless");
  }

private:
  std::atomic<bool> flag_ = false;
};

INSTANTIATE_TEST_SUITE_P(, Interrupt, testing::Values(Vectorize::never, Vectorize::always));

TEST_P(Interrupt, StopsAnEndlessWhile) {
  expect_to_stop([](Value beats, Value n) { while_([&] { return n > 0; }, [&] { beats[0] += 1; }); });
}

TEST_P(Interrupt, StopsAHugeParallelLoop) {
  expect_to_stop([](Value beats, Value n) { parallel(n, [&](Value) { beats[0] += 1; }); });
}

TEST_P(Interrupt, StopsAHugeReduction) {
  expect_to_stop([](Value beats, Value n) {
    Var total = std::int64_t{0};
    parallel(n, {reducing(total, Combine::plus)}, [&](Value i) {
      beats[0] += 1;
      total += i;
    });
    return Value(total);
  });
}

TEST_P(Interrupt, StopsALoopInsideLanes) {
  expect_to_stop(
      [](Value beats, Value n) { parallel(100, [&](Value i) { for_(n - i, [&](Value) { beats[0] += 1; }); }); });
}

TEST_P(Interrupt, StopsALoopThatTheHostRunsAroundNoWork) {
  expect_to_stop([](Value beats, Value n) {
    beats[0] = 1;
    for_(n, [&](Value) { parallel(-n, [&](Value) { beats[0] += 1; }); });
  });
}

TEST(InterruptFlag, LeavesTheKernelUsableOnceCleared) {
  std::atomic<bool> flag = true;
  const Kernel kernel("add_one", {"items"}, add_one, {.interrupt = &flag});
  std::vector<int> items(100);
  EXPECT_EQ(error_of([&] { kernel(cpu(), items); }).fault(), Fault::interrupted);
  flag = false;
  items = counting(100);
  kernel(cpu(), items);
  EXPECT_EQ(items, counting(100, 1));
}

TEST(InterruptFlag, StopsThePassesOfASort) {
  std::atomic<bool> flag;
  // The line arrives once all keys are known, and before the first pass.
  const Options options{.interrupt = &flag, .print = [&](const std::string &) { flag = true; }};
  const auto key = [](Value x) { return if_(x == 0, [] { print("found"); }), x; };
  for (const int size : {1000, 100'000}) {
    flag = false;
    const Error error = error_of([&] { argsort(on(cpu(), counting(size), options), key); });
    EXPECT_EQ(error.fault(), Fault::interrupted);
    EXPECT_EQ(error.kernel(), "sort");
  }
}

TEST_F(CudaDevice, AnInterruptStopsTheLoopsAroundItsLaunches) {
  std::atomic<bool> flag = true;
  const Kernel kernel("steps", {"items", "n"}, [](Value items, Value n) { for_(n, [&](Value) { add_one(items); }); },
                      {.interrupt = &flag});
  std::vector<int> items = counting(9);
  EXPECT_EQ(error_of([&] { kernel(cuda(), items, ages); }).fault(), Fault::interrupted);
  flag = false;
  kernel(cuda(), items, 2);
  EXPECT_EQ(items, counting(9, 2));
}

TEST(InterruptFlag, DoesNotShowInTheTextOfTheCode) {
  const std::atomic<bool> flag = false;
  const Kernel plain("add_one", {"items"}, add_one);
  std::vector<int> items(100);
  for (const Stage stage : {Stage::llvm, Stage::assembly})
    EXPECT_EQ(plain.with({.interrupt = &flag}).specialize(Target::cpu(), items).text(stage),
              plain.specialize(Target::cpu(), items).text(stage));
}

TEST(InterruptFlag, StopsBenchmarksAndSweepsEvenOfAKernelWithoutLoops) {
  std::atomic<bool> flag = false;
  const Kernel kernel("first", {"items"}, [](Value items) { items[0] = 1; }, {.interrupt = &flag});
  const BenchmarkOptions for_ever{1e9, [&](int, int, std::string_view label) { flag = label == "timing"; }};
  std::vector<int> items(1);
  EXPECT_EQ(error_of([&] { benchmark(for_ever, kernel, cpu(), items); }).fault(), Fault::interrupted);
  flag = false;
  EXPECT_EQ(error_of([&] { sweep(for_ever, kernel, cpu(), items); }).fault(), Fault::interrupted);
}

} // namespace
} // namespace ravel::test
