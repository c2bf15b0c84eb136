// The search for overlaps, against a list of every address.

#include "unittests/support/samples.h"

#include <random>
#include <set>

namespace ravel::test {
namespace {

using Grid = View<int, 3>;

std::vector<int *> addresses(const Grid &grid) {
  std::vector<int *> all;
  for (int i = 0; i < grid.extents[0]; ++i)
    for (int j = 0; j < grid.extents[1]; ++j)
      for (int k = 0; k < grid.extents[2]; ++k)
        all.push_back(&grid(i, j, k));
  return all;
}

/// Whether writing `written` could change `read`, or another of its own elements.
bool conflict(const std::vector<int *> &written, const std::vector<int *> &read) {
  const std::set distinct(written.begin(), written.end());
  return distinct.size() < written.size() || std::ranges::any_of(read, [&](int *at) { return distinct.contains(at); });
}

bool is_refused(detail::FunctionRef<void()> launch) {
  try {
    launch();
    return false;
  } catch (const Error &error) {
    EXPECT_EQ(error.fault(), Fault::overlap) << error.what();
    return true;
  }
}

TEST(Overlap, RandomStridedViewsAreRefusedExactlyWhenTheyMeet) {
  const Kernel fill("fill", {"a", "b"}, [](Value a, Value b) {
    parallel({a.extent(0), a.extent(1), a.extent(2)}, [&](Value i, Value j, Value k) { a(i, j, k) = b(0, 0, 0); });
  });
  std::vector<int> cells(400);
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): a failure must repeat
  const auto between = [&](int low, int high) {
    return std::uniform_int_distribution<std::int64_t>(low, high)(random);
  };
  const auto any_grid = [&] {
    return Grid(&cells[between(190, 210)], {between(1, 4), between(1, 3), between(1, 3)},
                {between(-13, 13), between(-13, 13), between(-13, 13)});
  };
  int refusals = 0;
  for (int trial = 0; trial < 20'000; ++trial) {
    Grid a = any_grid();
    const Grid b = any_grid();
    if (addresses(a) == addresses(b))
      continue;
    const bool refused = is_refused([&] { fill(cpu(), a, b); });
    ASSERT_EQ(refused, conflict(addresses(a), addresses(b))) << "trial " << trial;
    refusals += refused;
  }
  EXPECT_THAT(refusals, testing::AllOf(testing::Gt(2'000), testing::Lt(18'000)));
}

TEST(Overlap, RandomRowsOfSpansAreRefusedExactlyWhenTheyMeet) {
  const Kernel fill("fill", {"a", "b"}, [](Value a, Value b) {
    parallel(a.size(), [&](Value i) {
      const Value total = sum(b[(i + 1) % b.size()]);
      for_each(a[i], [&](Place item) { item = cast<int>(total); });
    });
  });
  std::vector<int> cells(64);
  std::mt19937 random(2); // NOLINT(bugprone-random-generator-seed): a failure must repeat
  for (int trial = 0; trial < 5'000; ++trial) {
    std::array<std::vector<std::span<int>>, 2> rows;
    std::array<std::vector<int *>, 2> used;
    for (const int side : {0, 1})
      for (int row = 0; row < 3; ++row)
        for (int &cell : rows[side].emplace_back(&cells[random() % 60], random() % 4))
          used[side].push_back(&cell);
    ASSERT_EQ(is_refused([&] { fill(cpu(), rows[0], rows[1]); }), conflict(used[0], used[1])) << "trial " << trial;
  }
}

TEST_P(EveryDevice, InnerListsOfSlicesOverlapOnlyWhereTheRowsDo) {
  using Nested = std::vector<std::vector<std::vector<int>>>;
  const Kernel assign = kernel({"dest", "src"}, assign_items);
  const Array all = to(device(), Nested{{{1}, {2}}, {{3}, {4}}, {{5}, {6}}, {{7}, {8}}});
  assign(device(), all.slice({.step = 2}), all.slice({.begin = 1, .step = 2}));
  assign(device(), all.slice(3, 4), all.slice(0, 1));
  EXPECT_EQ(all.as<Nested>(), (Nested{{{3}, {4}}, {{3}, {4}}, {{7}, {8}}, {{3}, {4}}}));
  EXPECT_TRUE(is_refused([&] { assign(device(), all.slice(0, 2), all.slice(1, 3)); }));
}

TEST_P(EveryDevice, SlicesOfAVectorOfBoolOverlapOnlyWhereTheirIndicesDo) {
  const Kernel assign = kernel({"dest", "src"}, assign_items);
  std::vector<bool> flags{false, false, true, false};
  const Array all = view(flags);
  assign(device(), all.slice(0, 2), all.slice({2, 4, -1}));
  EXPECT_EQ(flags, (std::vector{false, true, true, false}));
  EXPECT_TRUE(is_refused([&] { assign(device(), all.slice(0, 2), all.slice(1, 3)); }));
}

TEST_P(EveryDevice, AnEmptyRowDoesNotOverlapItsParent) {
  const Kernel add_total = kernel({"rows", "row"}, [](Value rows, Value row) {
    parallel(rows.size(), [&](Value i) { for_each(rows[i], [&](Place item) { item += 1 + cast<int>(sum(row)); }); });
  });
  std::vector<std::vector<int>> rows{{1}, {}};
  add_total(device(), rows, rows[1]);
  EXPECT_EQ(rows[0][0], 2);
  EXPECT_TRUE(is_refused([&] { add_total(device(), rows, rows[0]); }));
}

} // namespace
} // namespace ravel::test
