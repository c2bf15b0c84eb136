// Rows that a GPU splits among many warps.

#include "unittests/support/samples.h"

#include <ravel/algorithms.h>

#include <cmath>

namespace ravel::test {
namespace {

template <class T> using Rows = std::vector<std::vector<T>>;
using Totals = std::vector<std::int64_t>;

/// Short rows, and those of the given lengths at the given places.
Rows<int> rows_with(int count, std::initializer_list<std::pair<int, int>> huge) {
  Rows<int> rows;
  for (int i = 0; i < count; ++i)
    rows.push_back(counting(i % 13 == 0 ? 40 + i % 300 : i % 5, i));
  for (const auto &[place, length] : huge)
    rows[place] = counting(length, place);
  return rows;
}

/// Associative, but not commutative.
Value compose(Value f, Value g) { return tuple({f[0] * g[0], f[1] * g[0] + g[1]}); }

Value hash_of(const Value &row) {
  return reduce(compose, tuple({1, 7}), row.size(), [&](Value k) { return tuple({row[k] | 1, row[k]}); })[1];
}

class CudaHugeRows : public CudaSimulator {
protected:
  /// The instructions of each launch's longest thread, added up.
  static long long longest_threads(detail::FunctionRef<void()> action) {
    const long long before = (cuda().wait(), counter("longest_threads"));
    action();
    return (cuda().wait(), counter("longest_threads")) - before;
  }
};

TEST_F(CudaHugeRows, AMillionItemsInOneRowAreNotLeftToOneWarp) {
  const Rows<int> rows = rows_with(1000, {{777, 1'000'000}});
  const Array placed = to(cuda(), rows);
  Totals sums;
  // One warp would take 31,250 steps.
  EXPECT_LT(longest_threads([&] { sums = sum(placed, per_row).as<Totals>(); }), 5000);
  EXPECT_EQ(sums, sum(rows, per_row).as<Totals>());
}

TEST_F(CudaHugeRows, EachPerRowAlgorithmSplitsThem) {
  const Rows<int> rows = rows_with(100, {{7, 200'000}});
  const Array placed = to(cuda(), rows);
  const auto expect_split = [&]<class T>(const char *name, std::type_identity<T>, const auto &algorithm) {
    std::optional<Array> result;
    // One warp would take 6,250 steps of at least 6 instructions.
    EXPECT_LT(longest_threads([&] { result = algorithm(placed); }), 20'000) << name;
    EXPECT_TRUE(result->as<T>() == algorithm(rows).template as<T>()) << name;
  };
  const std::type_identity<Rows<int>> jagged;
  expect_split("max", std::type_identity<std::vector<int>>(), [](const auto &items) { return max(items, per_row); });
  expect_split("map", jagged,
               [](const auto &items) { return map_items([](Value x) { return x + 1; }, items).evaluate(); });
  expect_split("scan", jagged, [](const auto &items) { return scan(Combine::plus, items); });
  expect_split("exclusive_scan", jagged, [](const auto &items) { return exclusive_scan(Combine::plus, 3, items); });
  expect_split("filter", jagged,
               [](const auto &items) { return filter([](Value x) { return x % 3 == 0; }, items, per_row); });
}

TEST_F(CudaHugeRows, SeveralLoopsOverOneRowAreEachSplit) {
  const Kernel kernel("k", {"rows", "out"}, [](Value rows, Value out) {
    parallel(rows.size(), [&](Value i) {
      const Value row = rows[i];
      out[i] += 1; // once, though the thread is suspended three times
      const Value hash = hash_of(row);
      parallel(row.size(), [&](Value k) { row[k] += hash; });
      out[i] += sum(row);
    });
  });
  Rows<int> rows = rows_with(5000, {{0, 100'001}, {1, 4097}, {31, 9000}, {4999, 20'480}, {70, 4096}});
  Totals out(rows.size(), 5);
  Array placed = to(cuda(), rows), placed_out = to(cuda(), out);
  EXPECT_LT(longest_threads([&] { kernel(cuda(), placed, placed_out); }), 12'000);
  kernel(cpu(), rows, out);
  EXPECT_TRUE(placed.as<Rows<int>>() == rows);
  EXPECT_EQ(placed_out.as<Totals>(), out);
}

TEST_F(CudaDevice, HugeRowsOfLoopsWithDifferentResultsAreKeptApart) {
  const Kernel kernel("k", {"rows", "out"}, [](Value rows, Value out) {
    parallel(rows.size(),
             [&](Value i) { if_(i % 2 == 0, [&] { out[i] = hash_of(rows[i]); }, [&] { out[i] = sum(rows[i]); }); });
  });
  const Rows<int> rows = rows_with(8, {{0, 5000}, {1, 5000}, {2, 7000}, {3, 5000}, {4, 5000}, {5, 9000}, {7, 5000}});
  Totals found(8), expected(8);
  kernel(cuda(), rows, found);
  kernel(cpu(), rows, expected);
  EXPECT_EQ(found, expected);
}

TEST_F(CudaHugeRows, LengthsThatTheLaunchKnowsAreSplitToo) {
  const Array matrix = to(cuda(), counting(3 * 70'000)).reshape({3, 70'000});
  Totals sums;
  EXPECT_LT(longest_threads([&] { sums = sum(matrix, along(1)).as<Totals>(); }), 3000);
  EXPECT_EQ(sums[2], 70'000LL * 140'000 + 69'999LL * 35'000);
}

TEST_F(CudaDevice, HugeRowsKeepTheirOrderInsideLoopsAndAnOuterReduction) {
  const Kernel kernel("k", {"rows"}, [](Value rows) {
    return reduce(compose, tuple({1, 0}), rows.size(), [&](Value i) {
      Var total = cast<int>(i);
      Var is_odd = i % 2 == 1;
      // More often than a warp is suspended.
      for_(i % 4 + 1, [&](Value) {
        total = total * 3 + select(is_odd, 1, 2) * hash_of(rows[i]);
        is_odd = !is_odd;
      });
      return tuple({total | 1, total});
    })[1];
  });
  const Rows<int> rows = rows_with(700, {{3, 9001}, {4, 5000}, {650, 12'345}});
  EXPECT_EQ(kernel(cuda(), rows).as<int>(), kernel(cpu(), rows).as<int>());
}

/// Many iterations go through each row, twice.
const Kernel &sum_again_and_again() {
  static const Kernel kernel("k", {"rows", "out"}, [](Value rows, Value out) {
    parallel(out.size(), [&](Value i) {
      const Value row = rows[i % rows.size()];
      const Value total = sum(row.size(), [&](Value k) { return row[k] * cast<float>(i + 1); });
      out[i] = total + sum(row.size(), [&](Value k) { return row[k] / total; });
    });
  });
  return kernel;
}

TEST_F(CudaHugeRows, FloatsRepeatInAnyOrderOfThreadsEvenIfTheListOverflows) {
  Rows<float> rows{std::vector<float>(17'000), std::vector<float>(4200), {1}};
  for (std::vector<float> &row : rows)
    for (std::size_t k = 0; k < row.size(); ++k)
      row[k] = 1.5f + std::sin(static_cast<float>(k));
  // The list has room for 32 rows.
  for (const int count : {9, 48, 49}) {
    std::vector<float> first(count), again(count), expected(count);
    sum_again_and_again()(cuda(), rows, first);
    set_option("seed", count);
    sum_again_and_again()(cuda(), rows, again);
    EXPECT_EQ(first, again);
    sum_again_and_again()(cpu(), rows, expected);
    for (int i = 0; i < count; ++i)
      EXPECT_NEAR(first[i], expected[i], 1e-5 * expected[i]);
  }
}

TEST_F(CudaDevice, AFailureInOrBesideAHugeRowEndsTheLaunch) {
  const Kernel kernel("k", {"rows", "table", "refused"}, [](Value rows, Value table, Value refused) {
    return sum(rows.size(), [&](Value i) {
      assert_(i != refused);
      const Value total = sum(rows[i].size(), [&](Value k) { return table[rows[i][k]]; });
      // It would never end for the sum of only part of a row.
      while_([&] { return total != rows[i].size(); }, [] {});
      return total;
    });
  });
  const std::vector<int> table(30'000, 1);
  Rows<int> rows = rows_with(100, {{5, 20'000}});
  EXPECT_EQ(error_of([&] { kernel(cuda(), rows, table, 6); }).fault(), Fault::assertion);
  rows[5][15'000] = -3;
  EXPECT_THAT(error_of([&] { kernel(cuda(), rows, table, -1); }).what(), testing::HasSubstr("index -3"));
  rows[5][15'000] = 0;
  EXPECT_EQ(kernel(cuda(), rows, table, -1).as<std::int64_t>(), flatten(rows).size());
}

TEST_F(CudaHugeRows, LittleDataTakesOneLaunch) {
  const Array placed = to(cuda(), rows_with(100, {}));
  Array out = zeros(cuda(), Scalar::i64, {100});
  const long long before = counter("launches");
  Kernel("k", {"rows", "out"}, [](Value rows, Value sums) {
    parallel(rows.size(), [&](Value i) { sums[i] = sum(rows[i]); });
  })(cuda(), placed, out);
  EXPECT_EQ(counter("launches") - before, 1);
}

} // namespace
} // namespace ravel::test
