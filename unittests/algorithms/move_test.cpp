// The algorithms that only move items.

#include "unittests/algorithms/support.h"

#include <cmath>
#include <map>

namespace ravel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

template <class T, class Keep> std::vector<T> kept(std::vector<T> values, const Keep &keep) {
  std::erase_if(values, std::not_fn(keep));
  return values;
}

template <class T, class Key = std::identity> std::vector<T> sorted(std::vector<T> values, const Key &key = {}) {
  std::ranges::stable_sort(values, {}, key);
  return values;
}

template <class T, class Key = std::identity>
std::vector<std::int64_t> order_of(const std::vector<T> &values, const Key &key = {}) {
  return sorted(counting<std::int64_t>(values.size()), [&](std::int64_t i) { return key(values[i]); });
}

template <class T> std::vector<T> reversed(const std::vector<T> &values) { return {values.rbegin(), values.rend()}; }

TEST_P(EveryDevice, FilterAgreesWithCopyIf) {
  for (const int size : awkward_sizes)
    for (const int limit : {-2000, 0, 990, 2000}) {
      const std::vector<int> values = drawn(size);
      ASSERT_EQ(list<int>(filter(with([](Value x, Value above) { return x > above; }, limit), HERE(values))),
                kept(values, [&](int x) { return x > limit; }))
          << size << " items above " << limit;
    }
}

TEST_P(EveryDevice, FilterMovesWholeRecords) {
  for (const int size : awkward_sizes) {
    const std::vector<Affine> maps = affine_maps(drawn(size));
    ASSERT_EQ(list<Affine>(filter([](Value map) { return map["shift"] % 3 == 1; }, HERE(maps))),
              kept(maps, [](const Affine &map) { return map.shift % 3 == 1; }))
        << size;
  }
}

TEST_P(EveryDevice, FilterWorksWithinRowsAndByMasks) {
  const Jagged<int> rows = drawn_rows(5000, 9);
  const Jagged<int> expected = each_of(rows, [](const auto &row) { return kept(row, [](int x) { return x > 0; }); });
  EXPECT_EQ(rows_of<int>(filter([](Value x) { return x > 0; }, HERE(rows), per_row)), expected);
  EXPECT_EQ(rows_of<int>(filter_by(HERE(rows) > 0, rows)), expected);
  EXPECT_EQ(rows_of<int>(filter([](Value row) { return row.size() > 7; }, HERE(rows))),
            kept(rows, [](const auto &row) { return row.size() > 7; }));
  const Lazy values = HERE(counting(6));
  EXPECT_THAT(list<int>(filter_by(values % 2 == 1, values * 10)), ElementsAre(10, 30, 50));
  EXPECT_EQ(error_of([&] { filter_by(HERE(counting(1)) == 0, values); }).fault(), Fault::unequal_length);
  EXPECT_THAT(error_of([&] { filter([](Value x) { return x; }, values); }).what(), HasSubstr("needs a bool"));
}

TEST_P(EveryDevice, SortAgreesWithStableSort) {
  for (const int size : awkward_sizes) {
    const std::vector<int> values = drawn(size);
    ASSERT_EQ(list<int>(sort(HERE(values))), sorted(values)) << size;
    ASSERT_EQ(list<std::int64_t>(argsort(HERE(values), [](Value x) { return x / 100; })),
              order_of(values, [](int x) { return x / 100; }))
        << size;
  }
}

TEST(Algorithms, SortsManyPieces) {
  const std::vector<double> values = each_of(drawn(200'001, -1'000'000, 1'000'000), [](int x) { return x / 7.0; });
  EXPECT_TRUE(list<double>(sort(values)) == sorted(values));
}

TEST_P(EveryDevice, SortPutsNaNAndNullLastAndKeepsZerosInOrder) {
  const std::vector<float> floats{NAN, 0.0F, -NAN, INFINITY, -0.0F, -1, 0.0F, -INFINITY, 1e-45F};
  const auto expected = ElementsAre(7, 5, 1, 4, 6, 8, 3, 0, 2);
  EXPECT_THAT(list<std::int64_t>(argsort(HERE(floats))), expected);
  EXPECT_THAT(list<std::int64_t>(argsort(cast<double>(HERE(floats)))), expected);
  EXPECT_THAT(rows_of<std::int64_t>(argsort(HERE(Jagged<float>{floats}), per_row)), ElementsAre(expected));
  EXPECT_THAT(list<std::int64_t>(argsort(cast<f16>(HERE(std::vector<float>{NAN, 2, -3, 0})))), ElementsAre(2, 3, 1, 0));
  EXPECT_THAT(list<std::int64_t>(argsort(HERE(std::vector<std::optional<int>>{{}, 2, {}, -1}))),
              ElementsAre(3, 1, 0, 2));
  const std::vector<std::int64_t> wide{INT64_MAX, -1, INT64_MIN, 1LL << 32, 0, -(1LL << 32)};
  EXPECT_EQ(list<std::int64_t>(sort(HERE(wide))), sorted(wide));
}

TEST_P(EveryDevice, SortGoesByTuplesWholeAndInRowsOfAnyLength) {
  const auto key = [](Value x) { return tuple({x > 10, cast<std::int8_t>(x % 3), cast<double>(-abs(x / 4))}); };
  const auto host_key = [](int x) { return std::tuple(x > 10, x % 3, -std::abs(x / 4)); };
  const std::vector<int> values = drawn(700);
  EXPECT_EQ(list<int>(sort(HERE(values), key)), sorted(values, host_key));
  for (const int longest : {0, 20, 300}) {
    const Jagged<int> rows = drawn_rows(20, longest);
    EXPECT_EQ(rows_of<int>(sort(HERE(rows), key, per_row)),
              each_of(rows, [&](const auto &row) { return sorted(row, host_key); }));
    const Array order = argsort(HERE(rows), per_row);
    EXPECT_EQ(rows_of<std::int64_t>(order), each_of(rows, [](const auto &row) { return order_of(row); }));
    EXPECT_EQ(rows_of<int>(gather(HERE(rows), order, per_row)),
              each_of(rows, [](const auto &row) { return sorted(row); }));
  }
  const Lazy grid = HERE(to(device(), std::vector{5, 1, 3, 2, 6, 0}).reshape({2, 3}));
  EXPECT_THAT(cells<int>(sort(grid)), ElementsAre(1, 3, 5, 0, 2, 6));
  EXPECT_THAT(cells<int>(sort(grid, along(0))), ElementsAre(2, 1, 0, 5, 6, 3));
}

TEST_P(EveryDevice, GroupByAgreesWithAMap) {
  for (const int size : awkward_sizes) {
    const std::vector<int> values = drawn(size);
    std::map<int, std::vector<int>> groups;
    for (const int value : values)
      groups[value % 7].push_back(value);
    Jagged<int> expected;
    for (const auto &[key, group] : groups)
      expected.push_back(group);
    ASSERT_EQ(rows_of<int>(group_by(HERE(values), [](Value x) { return x % 7; })), expected) << size;
  }
}

TEST_P(EveryDevice, ListsAndStringsComeAlongInEveryLayout) {
  const std::vector<Body> bodies = make_bodies(41);
  const auto hits = [](Value body) { return body["hits"].size(); };
  const auto host_hits = [](const Body &body) { return body.hits.size(); };
  for (const auto &[name, layout] : every_layout()) {
    SCOPED_TRACE(name);
    const Array array = to(device(), bodies, layout);
    EXPECT_EQ(list<Body>(sort(array, hits)), sorted(bodies, host_hits));
    EXPECT_EQ(list<Body>(filter([](Value body) { return body["pos"]["x"] > 30; }, array)),
              kept(bodies, [](const Body &body) { return body.pos.x > 30; }));
  }
  EXPECT_EQ(list<Body>(reverse(HERE(bodies))), reversed(bodies));
  const Array groups = group_by(HERE(bodies), hits);
  EXPECT_EQ(list<Body>(flatten(groups)), sorted(bodies, host_hits));
  EXPECT_EQ(rows_of<Body>(reverse(groups, per_row)), each_of(rows_of<Body>(groups), reversed<Body>));
  EXPECT_EQ(rows_of<Body>(gather(HERE(bodies), Jagged<int>{{7, 2}, {}})), (Jagged<Body>{{bodies[7], bodies[2]}, {}}));
  std::vector<std::string> names{"a", "b", "c"};
  scatter(names, HERE(std::vector{2, 0}), std::vector<std::string>{"last", "first"});
  EXPECT_THAT(names, ElementsAre("first", "b", "last"));
  scatter(names, HERE(std::vector{0, 1}), std::string("both"));
  EXPECT_THAT(names, ElementsAre("both", "both", "last"));
}

TEST_P(EveryDevice, ReverseGatherAndScatterAgreeWithLoops) {
  for (const int size : awkward_sizes) {
    SCOPED_TRACE(size);
    const std::vector<int> values = drawn(size);
    const std::vector<std::int64_t> order = order_of(values);
    ASSERT_EQ(list<int>(reverse(HERE(values))), reversed(values));
    ASSERT_EQ(list<int>(gather(HERE(values), order)), sorted(values));
    std::vector<int> restored(size);
    scatter(restored, HERE(order), sorted(values));
    ASSERT_EQ(restored, values);
  }
}

TEST_P(EveryDevice, ScatterCombinesChecksAndMayReadItsTarget) {
  Array totals = to(device(), std::vector{1, 2, 3});
  scatter(totals, std::vector{0, 2, 0, 0}, 5, Combine::plus);
  EXPECT_THAT(list<int>(totals), ElementsAre(16, 2, 8));
  scatter(totals, std::vector{1, 2, 0}, totals);
  EXPECT_THAT(list<int>(totals), ElementsAre(8, 16, 2));
  EXPECT_EQ(error_of([&] { scatter(totals, std::vector{3}, 0); }).fault(), Fault::out_of_range);
  EXPECT_EQ(error_of([&] { gather(totals, std::vector{-1}); }).fault(), Fault::out_of_range);
  EXPECT_EQ(error_of([&] {
              list<int>(flatten(gather(HERE(Jagged<int>{{1}, {2}}), Jagged<int>{{1}, {0}}, per_row)));
            }).fault(),
            Fault::out_of_range);
}

TEST_P(EveryDevice, UnflattenUndoesFlatten) {
  for (const int count : {0, 3, 100}) {
    const Jagged<int> rows = drawn_rows(count, 5);
    const Array items = flatten(HERE(rows));
    EXPECT_EQ(rows_of<int>(unflatten(items, each_of(rows, [](const auto &row) { return row.size(); }))), rows);
  }
  EXPECT_THAT(list<int>(flatten(to(device(), Jagged<int>{{1}, {2, 3}, {4}}).slice(1, 3))), ElementsAre(2, 3, 4));
  EXPECT_THAT(error_of([&] { unflatten(HERE(counting(3)), std::vector{1, 1}); }).what(), HasSubstr("add up to 2"));
  EXPECT_THAT(error_of([&] { unflatten(HERE(counting(3)), std::vector{3, 1, -1}); }).what(), HasSubstr("row 2"));
}

TEST_P(EveryDevice, RowsComeOutRightHoweverTheirOffsetsAreHeld) {
  const Jagged<int> rows = drawn_rows(30, 6);
  const Array whole = to(device(), rows);
  for (const Array &array : {whole, whole.slice(0, 20), whole.slice(9, 30), whole.slice({.step = -1}),
                             to(device(), rows, Layout::soa().with_32_bit_offsets()), to(cpu(), rows)}) {
    const Jagged<int> backwards = each_of(rows_of<int>(array), reversed<int>);
    EXPECT_EQ(rows_of<int>(reverse(HERE(array), per_row)), backwards);
    EXPECT_EQ(rows_of<int>(reverse(HERE(array) * 2 - array, per_row)), backwards);
  }
  const std::vector<Jagged<int>> deep{{}, {{1, 2}, {}}, {{3}}};
  const Array one_row = to(device(), Jagged<int>{{10}});
  EXPECT_EQ((to(device(), Jagged<int>{{}, {10, 20}, {30}}) + to(device(), deep)).as<std::vector<Jagged<int>>>(),
            (std::vector<Jagged<int>>{{}, {{11, 12}, {}}, {{33}}}));
  EXPECT_EQ(rows_of<int>(one_row + std::vector{1, 2}), (Jagged<int>{{11}, {12}}));
  EXPECT_THAT(error_of([&] { rows_of<int>(one_row + to(device(), Jagged<int>{{1, 2}})); }).what(),
              HasSubstr("different lengths"));
}

TEST_P(EveryDevice, AResultKeepsItsRowsWhenItsSourceChanges) {
  Array grown = to(device(), Jagged<int>{{1}});
  grown.append(Jagged<int>{{2, 3}, {4}});
  const Array from_array = grown * 2;
  grown.resize(1);
  grown.append(Jagged<int>{{}, {5, 6, 7}});

  Jagged<int> host{{1}, {2, 3}, {4}};
  Mirror mirror(device(), host);
  const Array from_mirror = mirror.array() * 2;
  host = {{1, 2, 3}, {}, {4}};
  mirror.put();

  std::vector<std::int64_t> offsets{0, 1, 3, 4};
  const Array from_borrowed = HERE(lists(view(offsets), to(cpu(), std::vector{1, 2, 3, 4}))) * 2;
  offsets[1] = 2;
  for (const Array &result : {from_array, from_mirror, from_borrowed})
    EXPECT_EQ(rows_of<int>(result), (Jagged<int>{{2}, {4, 6}, {8}}));
}

TEST_P(EveryDevice, PairsAgreeWithNestedLoops) {
  using Pairs = std::vector<std::pair<int, int>>;
  const auto pairs_in = [](const std::vector<int> &row) {
    Pairs all;
    for (std::size_t i = 0; i < row.size(); ++i)
      for (std::size_t j = i + 1; j < row.size(); ++j)
        all.emplace_back(row[i], row[j]);
    return all;
  };
  const Jagged<int> rows = drawn_rows(300, 9);
  EXPECT_EQ(pairs(HERE(rows)).as<std::vector<Pairs>>(), each_of(rows, pairs_in));
  for (const int size : {0, 1, 2, 33})
    EXPECT_EQ(pairs(HERE(drawn(size))).as<Pairs>(), pairs_in(drawn(size)));
  EXPECT_EQ(cross(HERE(Jagged<int>{{}, {1, 2}, {3}}), Jagged<int>{{9}, {7, 8}, {}}).as<std::vector<Pairs>>(),
            (std::vector<Pairs>{{}, {{1, 7}, {1, 8}, {2, 7}, {2, 8}}, {}}));
  EXPECT_EQ(to_json(cross(HERE(std::vector<std::string>{"a", "b"}), Jagged<int>{{1, 2}}, along(0))),
            R"([["a",[1,2]],["b",[1,2]]])");
}

} // namespace
} // namespace ravel::test
