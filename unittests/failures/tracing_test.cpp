// A kernel's body throws while it is traced.

#include "unittests/failures/heap.h"
#include "unittests/support/samples.h"

namespace ravel::test {
namespace {

/// Not a `std::exception`, so that nothing on its way can know it.
struct Thrown {
  int number;
};

/// The body throws when this has counted down to 0. It is global, so that the body captures nothing.
int countdown = -1;

void may_throw() {
  if (countdown-- == 0)
    throw Thrown{7};
}

/// It may throw inside each kind of block, and inside another kernel's body. It adds 1 to each item.
void add_one_by_detours(Value items) {
  may_throw();
  const int one = Kernel("inner", {}, [] { return may_throw(), 1; })(cpu()).as<int>();
  const Combiner add = [](Value a, Value b) { return may_throw(), a + b; };
  const Value none = reduce(add, 0, items.size(), [&](Value i) { return may_throw(), items[i] & 0; });
  Var total = 0;
  parallel(items.size(), reducing(total, Combine::plus), [&](Value i) {
    Var step = 0;
    while_([&] { return may_throw(), step < one; }, [&] { may_throw(), step += 1; });
    for_(step,
         [&](Value) { items[i] += if_(none == 0, [] { return may_throw(), 1; }, [] { return may_throw(), 2; }); });
    total += step;
  });
  grid_over(total, 32, [&] { may_throw(), barrier(); });
  may_throw();
}

TEST_P(EveryDevice, AnExceptionFromABodyArrivesAsItIsAndCostsNothing) {
  std::vector<int> items = counting(5);
  const auto throws_at = [&](const Kernel &detours, int place) {
    countdown = place;
    try {
      detours(device(), items);
      return false;
    } catch (const Thrown &thrown) {
      EXPECT_EQ(thrown.number, 7);
      EXPECT_EQ(items, counting(5));
      return true;
    }
  };
  // Types and layouts are kept for good.
  EXPECT_FALSE(throws_at(kernel({"items"}, add_one_by_detours), -1));
  const int places = -1 - countdown;
  ASSERT_GE(places, 10);
  items = counting(5);

  const Kernel detours = kernel({"items"}, add_one_by_detours);
  const std::int64_t before = live_objects();
  for (int place = 0; place < places; ++place)
    EXPECT_TRUE(throws_at(detours, place)) << place;
  EXPECT_EQ(live_objects(), before);
  EXPECT_EQ(error_of([] { break_(); }).fault(), Fault::scope);

  EXPECT_FALSE(throws_at(detours, -1));
  EXPECT_EQ(items, counting(5, 1));
}

TEST_P(EveryDevice, ABlockThatABodyThrowsOutOfIsLeftOut) {
  std::vector<int> items = counting(5);
  kernel({"items"}, [](Value all) {
    const auto spoil = [&] {
      all[0] = -1;
      throw Thrown{};
    };
    const std::function<void()> blocks[] = {
        [&] { if_(all[1] > 0, spoil); }, [&] { for_(all.size(), [&](Value) { spoil(); }); },
        [&] { while_([&] { return all[1] > 0; }, spoil); }, [&] { parallel(all.size(), [&](Value) { spoil(); }); },
        [&] { grid_over(all.size(), 32, spoil); }};
    for (const std::function<void()> &block : blocks)
      EXPECT_THROW(block(), Thrown);
    add_one(all);
  })(device(), items);
  EXPECT_EQ(items, counting(5, 1));
}

} // namespace
} // namespace ravel::test
