#include "unittests/algorithms/support.h"

#include <cmath>

namespace ravel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::int64_t total_of(const std::vector<int> &values) {
  return std::accumulate(values.begin(), values.end(), std::int64_t{0});
}

TEST_P(EveryDevice, NamedReductionsAgreeWithTheStandardLibrary) {
  for (const int size : awkward_sizes) {
    SCOPED_TRACE(size);
    const std::vector<int> values = drawn(size);
    const Lazy items = HERE(to(device(), values));
    const auto is_large = [](int x) { return x > 900; };
    ASSERT_EQ(sum(items).as<std::int64_t>(), total_of(values));
    ASSERT_EQ(count(items > 900), std::ranges::count_if(values, is_large));
    ASSERT_EQ(any(items > 900), std::ranges::any_of(values, is_large));
    ASSERT_EQ(all(items <= 900), std::ranges::none_of(values, is_large));
    if (size == 0)
      continue;
    ASSERT_EQ(min(items).as<int>(), std::ranges::min(values));
    ASSERT_EQ(max(items).as<int>(), std::ranges::max(values));
    ASSERT_EQ(argmin(items), std::ranges::min_element(values) - values.begin());
    ASSERT_EQ(argmax(items), std::ranges::max_element(values) - values.begin());
  }
}

TEST_P(EveryDevice, ReduceKeepsTheOrderOfRecords) {
  const Affine start{3, 5};
  for (const int size : awkward_sizes) {
    const std::vector<Affine> maps = affine_maps(drawn(size));
    ASSERT_EQ(reduce(traced_then, start, HERE(maps)).as<Affine>(),
              std::accumulate(maps.begin(), maps.end(), start, then))
        << size;
  }
  const Jagged<Affine> rows = each_of(drawn_rows(70, 40), affine_maps);
  const auto fold = [](Affine from, const std::vector<Affine> &row) {
    return std::accumulate(row.begin(), row.end(), from, then);
  };
  EXPECT_EQ(list<Affine>(reduce(traced_then, start, HERE(rows), per_row)),
            each_of(rows, [&](const auto &row) { return fold(start, row); }));
  EXPECT_EQ(reduce(traced_then, start, HERE(rows)).as<Affine>(),
            std::accumulate(rows.begin(), rows.end(), start, fold));
}

TEST_P(EveryDevice, ReductionsGoRowByRowAtAnyDepth) {
  const Jagged<int> rows = drawn_rows(300, 70);
  EXPECT_EQ(list<std::int64_t>(sum(HERE(rows), per_row)), each_of(rows, total_of));
  EXPECT_EQ(list<std::int64_t>(argmax(HERE(rows), per_row)), each_of(rows, [](const auto &row) -> std::int64_t {
              return row.empty() ? -1 : std::ranges::max_element(row) - row.begin();
            }));
  EXPECT_THAT(list<float>(min(HERE(Jagged<float>{{1.1F, 2.1F}, {}, {1.2F, 2.2F, -3.2F}}), per_row)),
              ElementsAre(1.1F, INFINITY, -3.2F));

  const std::vector<Jagged<int>> deep{{}, {{1, 2}, {}, {3}}, {{-4}}, {}};
  EXPECT_EQ(rows_of<std::int64_t>(sum(HERE(deep), per_row)), (Jagged<std::int64_t>{{}, {3, 0, 3}, {-4}, {}}));
  EXPECT_THAT(list<std::int64_t>(count(HERE(deep) > 1, along(1))), ElementsAre(0, 2, 0, 0));
  EXPECT_EQ(sum(HERE(deep) * std::vector{0, 1, 10, 0}).as<std::int64_t>(), -34);
  EXPECT_EQ(min(HERE(deep)).as<int>(), -4);
  EXPECT_EQ(argmax(HERE(deep)), 2);
}

TEST_P(EveryDevice, ReductionsGoAlongAnyAxes) {
  const Lazy cube = HERE(to(device(), counting(24)).reshape({2, 3, 4}));
  EXPECT_THAT(cells<std::int64_t>(sum(cube, along(2))), ElementsAre(6, 22, 38, 54, 70, 86));
  EXPECT_THAT(cells<int>(max(cube, along(1))), ElementsAre(8, 9, 10, 11, 20, 21, 22, 23));
  EXPECT_THAT(list<std::int64_t>(sum(cube, along(0, -1))), ElementsAre(60, 92, 124));
  EXPECT_THAT(list<int>(min(cube, along(0, 1))), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(cells<std::int64_t>(argmin(abs(cube - 6), along(1))), ElementsAre(1, 1, 1, 1, 0, 0, 0, 0));
  EXPECT_EQ(argmin(abs(cube - 17)), 17);
  EXPECT_THAT(error_of([&] { sum(cube, along(3)); }).what(), HasSubstr("has no axis 3"));
}

TEST_P(EveryDevice, TallColumnsAreReducedInOrder) {
  const Affine start{3, 5};
  for (const auto &[height, columns] : {std::pair(32, 19), {33, 1}, {1100, 19}, {34, device().is_gpu() ? 3 : 4100}}) {
    const std::vector<Affine> maps = affine_maps(drawn(height * columns));
    std::vector<Affine> expected(columns, start);
    std::vector<std::int64_t> even(columns);
    for (int i = 0; i < height * columns; ++i) {
      expected[i % columns] = then(expected[i % columns], maps[i]);
      even[i % columns] += maps[i].shift % 2 == 0 ? 1 : 0;
    }
    const Array grid = to(device(), maps).reshape({height, columns});
    EXPECT_EQ(list<Affine>(reduce(traced_then, start, HERE(grid), along(0))), expected) << height;
    EXPECT_EQ(list<std::int64_t>(count(HERE(grid.field("shift")) % 2 == 0, along(0))), even) << height;
  }
}

TEST_P(EveryDevice, HalvesAreSummedInSinglePrecision) {
  const Array ones = cast<f16>(HERE(std::vector<float>(6000, 1)));
  EXPECT_EQ(sum(HERE(ones)).as<float>(), 6000);
  EXPECT_THAT(list<float>(cast<float>(sum(HERE(ones.reshape({3000, 2})), along(0)))), ElementsAre(3000, 3000));
}

TEST(Algorithms, AnyAndAllFindOneItemWhereverItIs) {
  const Array values = to(cpu(), counting(320'000));
  for (const int place : {0, 1249, 1250, 19'999, 20'000, 319'999, 320'000}) {
    EXPECT_EQ(any(values == place), place < 320'000) << place;
    EXPECT_EQ(all(values != place), place == 320'000) << place;
  }
}

TEST_P(EveryDevice, ExtremesPropagateNaNAndNeedAnItem) {
  std::vector<float> values = drawn<float>(5000);
  values[2500] = values[4500] = NAN;
  EXPECT_TRUE(std::isnan(min(HERE(values)).as<float>()));
  EXPECT_EQ(argmin(HERE(values)), 2500);
  EXPECT_EQ(argmax(HERE(values)), 2500);
  EXPECT_EQ(argmin(HERE(std::vector<float>(3, INFINITY))), 0);
  const Lazy rows = HERE(Jagged<float>{{-INFINITY, NAN, INFINITY, NAN}, {0, -0.0F}, {-0.0F, 0}, {}, {2, -1, 3, -1, 3}});
  for (const Lazy &each : {rows, cast<double>(rows), cast<f16>(rows)}) {
    EXPECT_THAT(list<std::int64_t>(argmin(each, per_row)), ElementsAre(1, 0, 0, -1, 1));
    EXPECT_THAT(list<std::int64_t>(argmax(each, per_row)), ElementsAre(1, 0, 0, -1, 2));
  }
  EXPECT_THAT(list<std::int64_t>(argmin(HERE(Jagged<int>{{INT32_MAX, INT32_MAX}}), per_row)), ElementsAre(0));
  EXPECT_THAT(error_of([&] { max(HERE(std::vector<float>{})); }).what(), HasSubstr("without items"));
  EXPECT_THAT(error_of([&] { max(HERE(Jagged<float>{{}, {}})); }).what(), HasSubstr("without items"));
}

TEST_P(EveryDevice, ScansAgreeWithTheStandardLibrary) {
  const Affine start{3, 5};
  for (const int size : awkward_sizes) {
    const std::vector<Affine> maps = affine_maps(drawn(size));
    std::vector<Affine> expected(size);
    std::partial_sum(maps.begin(), maps.end(), expected.begin(), then);
    ASSERT_EQ(list<Affine>(scan(traced_then, HERE(maps))), expected) << size;
    std::exclusive_scan(maps.begin(), maps.end(), expected.begin(), start, then);
    ASSERT_EQ(list<Affine>(exclusive_scan(traced_then, start, HERE(maps))), expected) << size;
  }
}

TEST_P(EveryDevice, ScansGoRowByRowAndAlongAxes) {
  const Affine start{3, 5};
  for (const auto &[count, longest] : {std::pair(2100, 5), std::pair(40, 100)}) {
    const Jagged<Affine> rows = each_of(drawn_rows(count, longest), affine_maps);
    EXPECT_EQ(rows_of<Affine>(scan(traced_then, HERE(rows))), each_of(rows, [](std::vector<Affine> row) {
                std::partial_sum(row.begin(), row.end(), row.begin(), then);
                return row;
              }));
    EXPECT_EQ(rows_of<Affine>(exclusive_scan(traced_then, start, HERE(rows))),
              each_of(rows, [&](std::vector<Affine> row) {
                std::exclusive_scan(row.begin(), row.end(), row.begin(), start, then);
                return row;
              }));
  }
  EXPECT_EQ(rows_of<int>(exclusive_scan(Combine::plus, 10, HERE(Jagged<int>{{}, {1, 2, 3}, {4}, {}}) * 2)),
            (Jagged<int>{{}, {10, 12, 16}, {10}, {}}));
  const Lazy grid = HERE(to(device(), counting(6)).reshape({2, 3}));
  EXPECT_THAT(cells<int>(scan(Combine::plus, grid)), ElementsAre(0, 1, 3, 3, 7, 12));
  EXPECT_THAT(cells<int>(scan(Combine::plus, grid, along(0))), ElementsAre(0, 1, 2, 3, 5, 7));
}

TEST_P(EveryDevice, HistogramsAgreeWithALoop) {
  for (const int size : awkward_sizes) {
    const std::vector<int> values = drawn(size, -20, 120);
    const std::vector<float> weights = drawn<float>(size);
    std::vector<std::int64_t> counts(7);
    std::vector<double> sums(7);
    for (int i = 0; i < size; ++i)
      if (values[i] >= 0 && values[i] < 98) {
        ++counts[values[i] / 14];
        sums[values[i] / 14] += weights[i];
      }
    ASSERT_EQ(list<std::int64_t>(histogram(HERE(values), 7, 0, 98)), counts) << size;
    ASSERT_EQ(list<double>(histogram(HERE(values), 7, 0, 98, weights)), sums) << size;
  }
}

TEST_P(EveryDevice, HistogramsDropWhatIsOutsideAndTakeRows) {
  const std::vector<double> edges{NAN, -INFINITY, INFINITY, -1e-300, 0, 0.5, std::nextafter(1.0, 0.0), 1};
  EXPECT_THAT(list<std::int64_t>(histogram(HERE(edges), 2, 0, 1)), ElementsAre(1, 2));
  const Jagged<int> rows{{}, {0, 1, 1}, {1}, {}};
  EXPECT_THAT(list<std::int64_t>(histogram(HERE(rows), 2, 0, 2)), ElementsAre(1, 3));
  EXPECT_THAT(list<std::int64_t>(histogram(HERE(rows), 2, 0, 2, std::vector{0, 10, 5, 0})), ElementsAre(10, 25));
  EXPECT_THAT(error_of([&] { histogram(HERE(edges), 0, 0, 1); }).what(), HasSubstr("0 bins"));
  EXPECT_THAT(error_of([&] { histogram(HERE(edges), 2, 1, 1); }).what(), HasSubstr("from 1 to 1"));
}

TEST(Algorithms, FloatsRepeatBitForBitAtAnyThreadCount) {
  const std::vector<float> values = each_of(drawn<float>(1'000'000), [](float x) { return x * std::exp2(x / 50); });
  const auto results = [&](int threads) {
    const Lazy items = on(cpu({.threads = threads}), values);
    return std::tuple(sum(items * items).as<float>(), list<float>(scan(Combine::plus, items)),
                      list<double>(histogram(items, 5, -10, 10, sqrt(abs(items)))));
  };
  const auto alone = results(1);
  EXPECT_TRUE(alone == results(2));
  EXPECT_TRUE(alone == results(16));
}

} // namespace
} // namespace ravel::test
