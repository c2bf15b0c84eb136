#include "unittests/algorithms/support.h"

#include <ravel/random.h>

namespace ravel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST_P(EveryDevice, MapAgreesWithTransform) {
  for (const int size : awkward_sizes) {
    const std::vector<int> a = drawn(size);
    const std::vector<int> b = drawn(size, 1, 9);
    std::vector<int> expected(size);
    std::ranges::transform(a, b, expected.begin(), [](int x, int y) { return x * y - 3; });
    ASSERT_EQ(list<int>(map([](Value x, Value y, Value z) { return x * y - z; }, HERE(a), b, 3)), expected) << size;
  }
}

TEST_P(EveryDevice, MapGivesRecordsFromEveryLayout) {
  const std::vector<Body> bodies = make_bodies(37);
  const auto step = [](Value body) { return body["pos"] + body["vel"] * sum(body["hits"]); };
  const std::vector<Point> expected = each_of(bodies, [](const Body &b) {
    const float by = std::accumulate(b.hits.begin(), b.hits.end(), 0.0F);
    return Point{b.pos.x + b.vel.x * by, b.pos.y + b.vel.y * by, b.pos.z + b.vel.z * by};
  });
  for (const auto &[name, layout] : every_layout()) {
    const Array moved = map(step, to(device(), bodies, layout));
    EXPECT_TRUE(moved.is_on(device())) << name;
    EXPECT_EQ(list<Point>(moved), expected) << name;
  }
}

TEST_P(EveryDevice, MapMayGiveListsAndRecordsOfThem) {
  const std::vector<Body> bodies = make_bodies(6);
  const Array summary =
      map([](Value b) { return record({{"hits", b["hits"]}, {"n", b["hits"].size()}}); }, HERE(bodies));
  EXPECT_EQ(rows_of<float>(summary.field("hits")), each_of(bodies, [](const Body &b) { return b.hits; }));
  EXPECT_THAT(list<std::int64_t>(summary.field("n")), ElementsAre(0, 1, 2, 3, 0, 1));
  EXPECT_EQ(error_of([&] { map([](Value b) { return b; }, HERE(bodies)).evaluate(); }).fault(), Fault::not_bitstype);
}

TEST_P(EveryDevice, ArraysBroadcastAsInNumPy) {
  const Array column = to(device(), std::vector{10, 20}).reshape({2, 1});
  const Array row = to(device(), std::vector{1, 2, 3});
  const Array grid = column + row;
  EXPECT_THAT(grid.shape(), ElementsAre(2, 3));
  EXPECT_THAT(cells<int>(grid), ElementsAre(11, 12, 13, 21, 22, 23));
  EXPECT_THAT(cells<int>(grid * std::vector{2} - row), ElementsAre(21, 22, 23, 41, 42, 43));
  EXPECT_THAT(Array(column + std::vector<int>{}).shape(), ElementsAre(2, 0));
  const Error error = error_of([&] { (grid + std::vector{1, 2}).evaluate(); });
  EXPECT_EQ(error.fault(), Fault::unequal_length);
  EXPECT_THAT(error.what(), HasSubstr("2 x 3 and 2"));
}

TEST_P(EveryDevice, AValueForEachRowBroadcastsIntoIt) {
  const std::vector<Jagged<int>> deep{{}, {{1, 2}, {}, {3}}, {{4}}, {}};
  const Jagged<int> for_rows{{}, {10, 20, 30}, {40}, {}};
  const std::vector<int> for_groups{0, 100, 200, 300};
  EXPECT_EQ((HERE(deep) * for_rows + for_groups).as<std::vector<Jagged<int>>>(),
            (std::vector<Jagged<int>>{{}, {{110, 120}, {}, {190}}, {{360}}, {}}));
  EXPECT_THAT(list<std::int64_t>(map([](Value row) { return sum(row); }, HERE(for_rows) + for_groups)),
              ElementsAre(0, 360, 240, 0));
  const Jagged<int> uneven{{}, {1, 2}, {3, 4}, {}};
  EXPECT_THAT(error_of([&] { (HERE(for_rows) + uneven).evaluate(); }).what(), HasSubstr("different lengths"));
}

TEST_P(EveryDevice, NumbersInExpressionsAreWeak) {
  const Array floats = to(device(), std::vector{1.0F, 3.0F});
  EXPECT_EQ((floats * 0.5 + 1).type(), Type::list(Scalar::f32));
  EXPECT_THAT(list<float>(select(floats > 2, -floats, sqrt(floats * 4))), ElementsAre(2, -3));
  EXPECT_THAT(error_of([&] { list<std::uint8_t>(cast<std::uint8_t>(floats) + 300); }).what(),
              HasSubstr("does not fit"));
}

TEST_P(EveryDevice, ExpressionsCountBitsFuseProductsAndHaveComplexNumbers) {
  const Array numbers = to(device(), std::vector{3.0F, 8.0F});
  EXPECT_THAT(list<int>(popcount(cast<int>(numbers))), ElementsAre(2, 1));
  EXPECT_THAT(list<float>(fma(2, 3, numbers)), ElementsAre(9, 14));
  const Lazy z = conj(complex(numbers, 4));
  EXPECT_THAT(list<float>(real(z) + imag(z)), ElementsAre(-1, 4));
  EXPECT_THAT(list<bool>(arg(z) < -0.5), ElementsAre(true, false));
}

TEST_P(EveryDevice, AnExpressionMayReadWhatItIsStoredIn) {
  const Array grid = to(device(), counting(10'000)).reshape({100, 100});
  Array target = grid;
  copy(grid + grid.transpose(), target);
  EXPECT_EQ(sum(grid).as<std::int64_t>(), 99'990'000);
  EXPECT_EQ(cells<int>(grid), cells<int>(grid.transpose()));

  Jagged<int> rows{{1, 2}, {}, {3}};
  copy(HERE(rows) * std::vector{2, 0, 3}, rows);
  EXPECT_EQ(rows, (Jagged<int>{{2, 4}, {}, {9}}));
  std::vector<int> one{7};
  EXPECT_EQ(error_of([&] { copy(HERE(counting(3)) + 1, one); }).fault(), Fault::unequal_length);
}

int traces = 0;

TEST_P(EveryDevice, AFunctionWithoutCapturesIsTracedOnlyAtFirst) {
  const std::vector<int> values = counting(5);
  const auto add = [](Value a, Value b) { return ++traces, a + b; };
  const auto total_with = [&](int factor) {
    const auto scaled = [](Value x, Value by) { return ++traces, x * by; };
    return reduce(commutative(add), 0, map(with(scaled, factor), HERE(values))).as<int>();
  };
  EXPECT_EQ(total_with(1), 10);
  const int before = traces;
  for (int factor = 2; factor < 20; ++factor)
    EXPECT_EQ(total_with(factor), 10 * factor);
  EXPECT_EQ(traces, before);
}

TEST_P(EveryDevice, AFunctionWithCapturesNeverRunsStale) {
  for (int factor = 1; factor < 4; ++factor)
    EXPECT_THAT(list<int>(map([&](Value x) { return x * factor; }, HERE(counting(3)))),
                ElementsAre(0, factor, 2 * factor));
}

TEST_P(EveryDevice, AFunctionsOwnIndicesAreChecked) {
  const auto look_up = [](Value index, Value table) { return table[index]; };
  EXPECT_THAT(list<int>(map(with(look_up, std::vector{5, 6}), HERE(std::vector{1, 0, 1}))), ElementsAre(6, 5, 6));
  EXPECT_EQ(error_of([&] { list<int>(map(with(look_up, std::vector{5, 6}), HERE(std::vector{2}))); }).fault(),
            Fault::out_of_range);
}

TEST_P(EveryDevice, RandomNumbersAreThoseOfThreefry) {
  const Kernel draw = kernel({"counters", "seeds", "out"}, [](Value counters, Value seeds, Value out) {
    parallel(out.size(), [&](Value i) { out[i] = random(Scalar::u64, counters[i], seeds[i]); });
  });
  // The known answers that Random123 publishes, with the first word of each pair in the low half.
  const std::vector<std::uint64_t> counters{0, ~std::uint64_t{0}, 0x85a308d3'243f6a88};
  const std::vector<std::uint64_t> seeds{0, ~std::uint64_t{0}, 0x03707344'13198a2e};
  std::vector<std::uint64_t> bits(3);
  draw(device(), counters, seeds, bits);
  EXPECT_THAT(bits, ElementsAre(0x99ba4efe'6b200159, 0xbb002be7'1cb996fc, 0x483df7a0'c4923a9c));
}

TEST_P(EveryDevice, RandomArraysAreUniformAndTheSameEverywhere) {
  const Array points = random(device(), type_of<Point>(), {4000}, 7);
  EXPECT_EQ(list<Point>(points), list<Point>(random(cpu(), type_of<Point>(), {4000}, 7)));
  EXPECT_NE(list<Point>(points), list<Point>(random(device(), type_of<Point>(), {4000}, 8)));
  const Array x = points.field("x");
  const std::vector<std::int64_t> counts = list<std::int64_t>(histogram(x, 4, 0, 1));
  EXPECT_EQ(std::reduce(counts.begin(), counts.end()), 4000);
  EXPECT_THAT(counts, testing::Each(testing::AllOf(testing::Gt(900), testing::Lt(1100))));
  EXPECT_NEAR(sum((x - 0.5) * (points.field("y") - 0.5)).as<float>() / 4000, 0, 0.005);
}

} // namespace
} // namespace ravel::test
