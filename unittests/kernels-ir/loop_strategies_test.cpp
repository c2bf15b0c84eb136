// The CPU's ways to run a loop, each at the sizes where it changes course.

#include "unittests/kernels-ir/support.h"

#include <limits>
#include <numeric>

namespace ravel::test {
namespace {

using Matrix = std::vector<std::vector<int>>;

Matrix matrix(int rows, int columns) {
  return generate<std::vector<int>>(rows,
                                    [&](int i) { return generate<int>(columns, [&](int j) { return i * 7 - j; }); });
}

void multiply(Value a, Value b, Value c) {
  parallel({c.size(), b[0].size()},
           [&](Value i, Value j) { c[i][j] = cast<int>(sum(b.size(), [&](Value k) { return a[i][k] * b[k][j]; })); });
}

TEST_P(EveryDevice, RowsInStepGiveAProductOfAnyShape) {
  const Kernel product = kernel({"a", "b", "c"}, [](Value a, Value b, Value c) { multiply(a, b, c); });
  for (const int rows : {0, 1, 3, 4, 5, 9})
    for (const int columns : {1, 17, 70}) {
      const Matrix a = matrix(rows, 9), b = matrix(9, columns);
      Matrix c = matrix(rows, columns), expected(rows, std::vector<int>(columns));
      for (int i = 0; i < rows; ++i)
        for (int j = 0; j < columns; ++j)
          for (int k = 0; k < 9; ++k)
            expected[i][j] += a[i][k] * b[k][j];
      product(device(), a, b, c);
      EXPECT_EQ(c, expected) << rows << " x " << columns;
    }
}

TEST_P(EveryDevice, OneShortRowOfAProductIsReported) {
  Matrix a = matrix(6, 9), b = matrix(9, 40), c = matrix(6, 40);
  b[5].pop_back();
  try {
    kernel({"a", "b", "c"}, [](Value x, Value y, Value z) { multiply(x, y, z); })(device(), a, b, c);
    ADD_FAILURE() << "no error";
  } catch (const Error &error) {
    EXPECT_THAT(error.what(), testing::HasSubstr("index 39 is out of range for the extent 39"));
  }
}

TEST_P(EveryDevice, RowsThatAddToTheirOutputRunOnce) {
  const Matrix b = matrix(3, 20);
  Matrix c(5, std::vector<int>(20));
  kernel({"b", "c"}, [](Value from, Value to) {
    parallel({to.size(), 20}, [&](Value i, Value j) { for_(from.size(), [&](Value k) { to[i][j] += from[k][j]; }); });
  })(device(), b, c);
  EXPECT_THAT(c, testing::Each(generate<int>(20, [](int j) { return 21 - 3 * j; })));
}

TEST_P(EveryDevice, StoresAtAnyAlignmentTouchEachItemOnce) {
  const Kernel count_up =
      kernel({"a"}, [](Value a) { parallel(a.size(), [&](Value i) { a[i] += cast<std::int16_t>(i); }); });
  for (int skipped = 0; skipped < 33; skipped += 3)
    for (const int length : {255, 256, 300}) {
      std::vector<std::int16_t> all(400), expected(400);
      std::iota(expected.begin() + skipped, expected.begin() + skipped + length, 0);
      count_up(device(), std::span(all).subspan(skipped, length));
      ASSERT_EQ(all, expected) << skipped << " " << length;
    }
}

struct Triple {
  double x, y, z;
  bool operator==(const Triple &) const = default;
};
RAVEL_STRUCT(Triple, x, y, z);

TEST_P(EveryDevice, StructsAtIndicesFromMemoryAreReadWhole) {
  const auto table = generate<Triple>(5, [](int i) { return Triple{1.0 * i, 10.0 * i, 100.0 * i}; });
  const auto picks = generate<int>(many, [](int i) { return i % 7 - 2; });
  std::vector<Triple> picked(many);
  kernel({"table", "picks", "picked"}, [](Value from, Value which, Value to) {
    parallel(to.size(), [&](Value i) { if_(which[i] >= 0, [&] { to[i] = from[which[i]]; }); });
  })(device(), table, picks, picked);
  EXPECT_EQ(picked, generate<Triple>(many, [&](int i) { return table[std::max(picks[i], 0)]; }));
}

TEST_P(EveryDevice, SharedUpdatesAddUpWithAndWithoutThreads) {
  // The sine makes the second worth threads, and so real atomics.
  for (const bool is_heavy : {false, true}) {
    std::vector<double> bins(3);
    kernel({"bins"}, [is_heavy](Value to) {
      parallel(30'001, [&](Value i) {
        const Value one = is_heavy ? ceil(0.5 + sin(sin(sin(sin(i)))) / 4) : Value(1.0);
        if_(i % 5 != 0, [&] { to[i % 3] += one; });
      });
    })(device(), bins);
    EXPECT_THAT(bins, testing::Each(8000));
  }
}

TEST(LoopStrategies, OutputLargerThanTheCachesArrivesWhole) {
  constexpr int count = 1'100'003;
  const Kernel spread("spread", {"triples", "a", "b"}, [](Value triples, Value a, Value b) {
    parallel(triples.size(), [&](Value i) {
      triples[i] = record({{"x", i}, {"y", i + 1}, {"z", -i}});
      a[i] = i;
      b[i] = 2 * i;
    });
  });
  std::vector<Triple> triples(count);
  std::vector<std::int64_t> a(count), b(count + 1);
  spread(cpu(), triples, a, std::span(b).subspan(1));
  for (int i = 0; i < count; ++i)
    if (triples[i] != Triple{1.0 * i, i + 1.0, -1.0 * i} || a[i] != i || b[i + 1] != 2 * i)
      FAIL() << "item " << i;
}

TEST(LoopStrategies, ACountAlongARowTakesTheLanes) {
  const Kernel positives("positives", {"rows", "counts"}, [](Value rows, Value counts) {
    parallel(rows.size(), [&](Value i) {
      Var count = 0;
      for_each(rows[i], [&](Value item) { if_(item > 0, [&] { count += 1; }); });
      counts[i] = count;
    });
  });
  const Matrix rows{{}, {1, -1, 2}, generate<int>(100, [](int k) { return k - 9; })};
  std::vector<int> counts(3);
  positives(cpu(), rows, counts);
  EXPECT_THAT(counts, testing::ElementsAre(0, 2, 90));
  EXPECT_THAT(positives.specialize(Target::cpu(), rows, counts).text(Stage::leaf_ir), testing::HasSubstr("contribute"));
}

TEST_P(EveryDevice, ACountAlongARowReportsItsFirstFailure) {
  const Matrix rows{{1, 2, 3}};
  const std::vector divisors{1, 0, 1, 1, 1};
  std::vector<int> totals(1);
  const Kernel quotients = kernel({"rows", "by", "totals"}, [](Value from, Value by, Value to) {
    parallel(from.size(), [&](Value i) {
      Var total = 0;
      for_(by.size(), [&](Value k) { total += from[i][k] / by[k]; });
      to[i] = total;
    });
  });
  EXPECT_THAT([&] { quotients(device(), rows, divisors, totals); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("divided by zero")));
}

TEST_P(EveryDevice, ConsecutiveIndicesAreCheckedOnlyWhereTheyAreUsed) {
  const Kernel window = kernel({"rows", "shift", "only", "out"}, [](Value rows, Value shift, Value only, Value out) {
    parallel(out.size(), [&](Value i) { if_(i == only, [&] { out[i] = rows[0][i + shift]; }); });
  });
  const Matrix rows = matrix(1, 5);
  using Limits = std::numeric_limits<std::int64_t>;
  for (const std::int64_t shift : {Limits::min(), -70L, -17L, -3L, 0L, 2L, 5L, Limits::max() - 70})
    for (const std::int64_t only : {0, 2, 3, 4, 5, 7, 8, 16, 17, 21, 22, 70}) {
      std::vector<int> out(71, 1);
      const auto launch = [&] { window(device(), rows, shift, only, out); };
      if (const std::int64_t index = only + shift; index < 0 || index >= 5) {
        EXPECT_THAT(launch, testing::ThrowsMessage<Error>(testing::HasSubstr("index " + std::to_string(index) +
                                                                             " is out of range for the extent 5")));
      } else {
        launch();
        EXPECT_EQ(out[only], -index);
      }
    }
}

TEST(LoopStrategies, AVectorInsideAnotherArgumentIsFoundAtAnyDepth) {
  std::vector<Matrix> deep{{{1, 2}}, {{}, {3, 4}}};
  const Kernel last_row("last_row", {"deep", "out"}, [](Value all, Value out) {
    parallel(out.size(), [&](Value i) { out[i] = all[1][1][1 - i]; });
  });
  std::vector<int> apart(2);
  last_row(cpu(), deep, apart);
  EXPECT_THAT(apart, testing::ElementsAre(4, 3));
  EXPECT_THROW(last_row(cpu(), deep, deep[1][1]), Error);
  EXPECT_THROW(last_row(cpu(), deep, std::span(deep[1][1])), Error);
}

} // namespace
} // namespace ravel::test
