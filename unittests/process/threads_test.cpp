// What threads may do at once. `scripts/sanitize thread` runs these, and the other tests with "Thread" in their name.

#include "unittests/support/samples.h"

#include <ravel/algorithms.h>
#include <ravel/files.h>
#include <ravel/language.h>
#include <ravel/memory.h>

#include <latch>
#include <thread>

namespace ravel::test {
namespace {

void on_eight_threads(const std::function<void(int)> &work) {
  std::latch start(8);
  std::array<std::jthread, 8> threads;
  for (int number = 0; number < 8; ++number)
    threads.at(number) = std::jthread([&, number] {
      start.arrive_and_wait();
      work(number);
    });
}

TEST_P(EveryDevice, ThreadsCompileLaunchAndDropKernelsOfTheirOwn) {
  on_eight_threads([&](int number) {
    // Pairs of threads make the same code, and so meet in the disk cache.
    for (int step = number / 2; step < 12; step += 4) {
      std::vector<int> items = counting(37);
      kernel({"a"}, [step](Value a) { parallel(a.size(), [&](Value i) { a[i] += step; }); })(device(), items);
      EXPECT_EQ(items, counting(37, step));
    }
  });
}

TEST_P(EveryDevice, ThreadsGiveOneKernelNewLayoutsAndFailingArguments) {
  const Kernel pick = kernel({"bodies", "k"}, [](Value bodies, Value k) { return sum(bodies[k]["hits"]); });
  const std::vector<Body> bodies = make_bodies(4);
  on_eight_threads([&](int number) {
    const Array own = to(device(), bodies, every_layout()[number % 6].layout);
    EXPECT_EQ(pick(device(), own, 3).as<float>(), 9);
    EXPECT_EQ(error_of([&] { pick(device(), bodies, 4 + number); }).diagnostics().front().index, 4 + number);
    EXPECT_EQ(own.as<std::vector<Body>>(), bodies);
  });
}

TEST_P(EveryDevice, ThreadsShareAnArrayAModuleAndTheAlgorithms) {
  const int count = device().is_gpu() ? 500 : 1 << 18;
  const Array shared = to(device(), counting(count));
  const Module module("kernel total(a) { return sum(a) }");
  on_eight_threads([&](int number) {
    EXPECT_EQ(module.kernel("total")(device(), shared).as<std::int64_t>(), std::int64_t{count} * (count - 1) / 2);
    EXPECT_EQ(reverse(shared)[number].as<int>(), count - 1 - number);
    EXPECT_EQ(to_json(zeros(device(), parse_type("{f" + std::to_string(number) + ": list<u8>}"), {0})), "[]");
    trim_memory(device());
  });
}

} // namespace
} // namespace ravel::test
