// This file replaces `operator new` for the whole program, to count what a launch or a copy allocates.

#include "unittests/support/samples.h"

#include <cstdlib>
#include <future>
#include <new>

namespace {
thread_local std::int64_t allocations = 0;
}

// The sanitizers bring their own, and check that it is paired with theirs.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool counts_allocations = false;
#else
constexpr bool counts_allocations = true;

void *operator new(std::size_t size) {
  ++allocations;
  if (void *memory = std::malloc(std::max<std::size_t>(size, 1)))
    return memory;
  throw std::bad_alloc();
}
void operator delete(void *memory) noexcept { std::free(memory); }
void operator delete(void *memory, std::size_t /*size*/) noexcept { std::free(memory); }
#endif

namespace ravel::test {
namespace {

struct Mote {
  Point pos, vel;
};
RAVEL_STRUCT(Mote, pos, vel);

void push(Value motes, Value dt) {
  parallel(motes.size(), [&](Value i) { motes[i]["pos"] += dt * motes[i]["vel"]; });
}

struct Stray {
  std::int16_t id;
  std::vector<Mote> motes;
};
RAVEL_STRUCT(Stray, id, motes);

class WarmLaunch : public testing::Test {
protected:
  void SetUp() override {
    if (!counts_allocations)
      GTEST_SKIP() << "the sanitizer owns operator new";
  }

  template <class... T> static void expect_no_allocation(const Kernel &kernel, T &&...arguments) {
    const auto count = [&] {
      const std::int64_t before = allocations;
      kernel(cpu(), arguments...);
      return allocations - before;
    };
    EXPECT_GT(count(), 0) << "the first launch shows that counting works";
    EXPECT_EQ(count(), 0);
    EXPECT_EQ(std::async(std::launch::async, count).get(), 0);
  }
};

TEST_F(WarmLaunch, AllocatesNothingInAnyLayout) {
  const Kernel kernel("push", {"motes", "dt"}, push);
  std::vector<Mote> motes(5, {{0, 0, 0}, {1, 2, 3}});
  expect_no_allocation(kernel, motes, 0.5f);
  expect_no_allocation(kernel, std::span(motes), 0.5f);
  expect_no_allocation(kernel, motes, constant(0.5f));
  EXPECT_EQ(motes.back().pos, (Point{4.5, 9, 13.5}));
  for (const auto &[name, layout] : every_layout()) {
    SCOPED_TRACE(name);
    expect_no_allocation(kernel.with({}), to(cpu(), motes, layout), 0.5f);
  }
}

TEST_F(WarmLaunch, AllocatesNothingToCheckBoundsAndOverlap) {
  const Kernel smooth("smooth", {"out", "in"},
                      [](Value out, Value in) { parallel(out.size(), [&](Value i) { out[i] = in[i] + in[i + 1]; }); });
  std::vector<int> numbers = counting(9);
  expect_no_allocation(smooth, std::span(numbers).first(4), std::span(numbers).last(5));
  EXPECT_THAT(std::span(numbers).first(4), testing::ElementsAre(9, 11, 13, 15));
}

TEST_F(WarmLaunch, AllocatesNothingForAReduction) {
  std::vector<std::int64_t> total(1);
  expect_no_allocation(Kernel("total", {"out", "in"}, [](Value out, Value in) { out[0] = sum(in); }), total,
                       counting(5));
  EXPECT_EQ(total[0], 10);
}

using WarmCopy = WarmLaunch;

template <class Work> std::int64_t allocations_of(const Work &work) {
  const std::int64_t before = allocations;
  work();
  return allocations - before;
}

// A plan is a tree of vectors and strings, so making one again would show.
TEST_F(WarmCopy, PlansForPackingATypeAreMadeOnce) {
  const std::vector<Stray> strays(3, {1, std::vector<Mote>(2)});
  const auto pack = [&](const Layout &layout) { return allocations_of([&] { to(cpu(), strays, layout); }); };
  const std::array layouts{Layout::soa(), Layout::aos(), Layout::aosoa(4)};
  for (const Layout &layout : layouts)
    EXPECT_GT(pack(layout), 50);
  for (const Layout &layout : layouts)
    EXPECT_LE(pack(layout), 12);
}

TEST_F(WarmCopy, SmallCopiesBetweenArraysAndBetweenBoxesAllocateNothing) {
  const std::vector<Mote> motes(6);
  Array columns = to(cpu(), motes);
  std::vector<Mote> turned(6);
  const Patch from{motes, {{0, 0}, {2, 3}}};
  const Patch to{.data = turned, .box = from.box, .order = Order::column_major};
  const auto both = [&] {
    copy(motes, columns);
    copy_box(from, to);
  };
  EXPECT_GT(allocations_of(both), 0);
  EXPECT_EQ(allocations_of(both), 0);
}

} // namespace
} // namespace ravel::test
