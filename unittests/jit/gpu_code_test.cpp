// What a GPU's code does that a CPU's does not: several steps at once, merged accesses and shared rows.

#include "unittests/support/samples.h"

#include <ravel/algorithms.h>
#include <ravel/grid.h>

#include <cmath>
#include <random>

namespace ravel::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
template <class T> using Rows = std::vector<std::vector<T>>;

std::vector<float> noise(std::size_t count) {
  std::mt19937 random(count);
  std::vector<float> values(count);
  std::ranges::generate(values, [&] { return std::uniform_real_distribution<float>(-1, 1)(random); });
  return values;
}

/// Of every length at which the way to run a row changes, among short ones, over several warps.
Rows<int> uneven_rows() {
  Rows<int> rows;
  for (const int length : {33, 0, 32, 256, 257, 1, 1000, 40, 41, 42, 300, 100, 33})
    for (int others = 0; others < 1 + length % 9; ++others)
      rows.push_back(counting(others == 0 ? length : others, static_cast<int>(rows.size())));
  rows.insert(rows.end(), 40, counting(50));
  return rows;
}

void scale_and_add(Value out, Value in) {
  parallel(out.size(), [&](Value i) { out[i] += 2 * in[i]; });
}

void sum_rows(Value rows, Value sums) {
  parallel(rows.size(), [&](Value i) { sums[i] = sum(rows[i]); });
}

TEST(CudaTarget, StreamsAndStructsGoInWideAccesses) {
  const auto ptx = [](auto body, auto &...data) {
    return Kernel("k", {"a", "b"}, body).specialize(Target::cuda(90), data...).text(Stage::ptx);
  };
  std::vector<float> out(9), in(9);
  EXPECT_THAT(ptx(scale_and_add, out, in), AllOf(HasSubstr("ld.global.nc.v4"), HasSubstr("st.global.v4")));
  const auto totals = [](Value a, Value b) {
    parallel(a.size(), [&](Value i) { a[i] = sum(b.size(), [&](Value k) { return a[i] * b[k]; }); });
  };
  EXPECT_THAT(ptx(totals, out, in), AllOf(HasSubstr("ld.global.nc.v4"), Not(HasSubstr("shfl"))));
}

TEST_F(CudaDevice, StreamsOfAnyLengthAndAlignmentTouchOnlyTheirItems) {
  const Kernel kernel("k", {"out", "in"}, scale_and_add);
  const Array in = to(cuda(), counting(1100));
  for (const int length : {0, 1, 3, 4, 7, 1029})
    for (const auto &[out_start, in_start] : {std::pair(0, 0), std::pair(4, 1), std::pair(2, 8), std::pair(8, 4)}) {
      std::vector<int> expected(out_start + length + 5, 7);
      const Array out = to(cuda(), expected);
      Array part = out.slice(out_start, out_start + length);
      kernel(cuda(), part, in.slice(in_start, 1100));
      for (int i = 0; i < length; ++i)
        expected[out_start + i] += 2 * (in_start + i);
      ASSERT_EQ(out.as<std::vector<int>>(), expected) << length << " from " << out_start << " and " << in_start;
    }
  EXPECT_EQ(kernel.compilations(), 1);
}

TEST_F(CudaDevice, AFloatSumHasTheSameBitsAtAnyAlignment) {
  const Kernel outer("k", {"a"}, [](Value a) { return sum(a); });
  const Kernel inner("k", {"a"}, [](Value a) { return sum(2, [&](Value) { return sum(a); }); });
  for (const int count : {5, 4099, 140'001}) {
    const std::vector<float> values = noise(count);
    std::vector<float> padded = values;
    padded.insert(padded.begin(), 0);
    for (const Kernel &kernel : {outer, inner}) {
      const auto aligned = kernel(cuda(), to(cuda(), values)).as<float>();
      EXPECT_EQ(aligned, kernel(cuda(), to(cuda(), padded).slice(1, count + 1)).as<float>());
    }
    EXPECT_NEAR(outer(cuda(), values).as<float>(), std::accumulate(values.begin(), values.end(), 0.0), 1e-3);
  }
}

TEST_F(CudaDevice, AnOrderedReductionSurvivesTwoRoundsOfCombining) {
  const auto compose = [](Value f, Value g) { return tuple({f[0] * g[0], f[1] * g[0] + g[1]}); };
  const Kernel kernel("k", {"a"}, [&](Value a) {
    return reduce(compose, tuple({1U, 0U}), a.size(), [&](Value i) { return tuple({a[i] | 1U, a[i]}); })[1];
  });
  const auto values = counting<unsigned>(90'003);
  EXPECT_EQ(kernel(cuda(), values).as<unsigned>(), kernel(cpu(), values).as<unsigned>());
}

TEST_F(CudaDevice, IndicesOfSeveralAxesAreFoundWithoutDividing) {
  const Kernel kernel("k", {"a"}, [](Value a) {
    parallel({a.extent(0), a.extent(1), a.extent(2)},
             [&](Value z, Value y, Value x) { a(z, y, x) = (z * a.extent(1) + y) * a.extent(2) + x; });
  });
  for (const std::vector<std::int64_t> &shape : Rows<std::int64_t>{{5, 1, 1}, {3, 7, 64}, {2, 2, 641}, {9, 33, 1}}) {
    Array cells = zeros(cuda(), Scalar::i64, shape);
    kernel(cuda(), cells);
    EXPECT_EQ(cells.reshape({-1}).as<std::vector<std::int64_t>>(), counting<std::int64_t>(cells.count()));
    EXPECT_THAT(kernel.specialize(cuda().target(), cells).text(Stage::ptx), Not(HasSubstr("div.")));
  }
}

TEST_F(CudaDevice, NorIsAnExtentFromTheDataDividedBy) {
  // With so many fields, the words of a launch lie in memory.
  for (const int fields : {1, 600}) {
    const Kernel kernel("k", {"widths", "wide"}, [](Value widths, Value wide) {
      Var total = std::int64_t{0};
      for_(widths.size(), [&](Value round) {
        total += sum({3, widths[round]}, [&](Value y, Value x) {
          Var all = y * 1000 + x;
          for (std::size_t field = 0; field < wide.type().element().fields().size(); ++field)
            all += wide[0][field];
          return Value(all);
        });
      });
      return Value(total);
    });
    const Array wide = zeros(cuda(), Type::tuple(std::vector<Type>(fields, Scalar::i32)), {1}, Layout::soa());
    const std::vector<int> widths{5, 1, 8};
    EXPECT_EQ(kernel(cuda(), widths, wide).as<std::int64_t>(), 3000 * 14 + 3 * (10 + 28));
    EXPECT_THAT(kernel.specialize(cuda().target(), widths, wide).text(Stage::ptx), Not(HasSubstr("div.u64")));
  }
}

TEST_F(CudaDevice, RowsAreSharedFromInsideBranchesAndLoops) {
  const Kernel kernel("k", {"rows", "out"}, [](Value rows, Value out) {
    return sum(rows.size(), [&](Value i) {
      const Value row = rows[i];
      Var total = cast<std::int64_t>(i);
      for_(i % 3, [&](Value round) {
        if_(i % 7 == round, [] { continue_(); });
        if_(row.size() > 0, [&] { row[row.size() - 1] += 1; });
        parallel(row.size(), [&](Value k) { row[k] += cast<int>(total % 5 + round); });
        const auto append = [](Value f, Value g) { return tuple({f[0] * g[0], f[1] * g[0] + g[1]}); };
        total += reduce(append, tuple({1, 0}), row.size(), [&](Value k) { return tuple({3, row[k]}); })[1];
      });
      out[i] = total + sum(row);
      return Value(total);
    });
  });
  Rows<int> rows = uneven_rows(), expected_rows = rows;
  std::vector<std::int64_t> out(rows.size()), expected = out;
  EXPECT_EQ(kernel(cuda(), rows, out).as<std::int64_t>(), kernel(cpu(), expected_rows, expected).as<std::int64_t>());
  EXPECT_EQ(rows, expected_rows);
  EXPECT_EQ(out, expected);
}

TEST_F(CudaDevice, ARowsSumDoesNotDependOnItsNeighbours) {
  const Kernel kernel("k", {"rows", "sums"}, sum_rows);
  Rows<float> rows;
  for (const std::vector<int> &row : uneven_rows())
    rows.push_back(noise(row.size()));
  std::vector<float> sums(rows.size());
  kernel(cuda(), rows, sums);
  // So many that each thread has a row, where before most were there only to help.
  Rows<float> crowd(rows.rbegin(), rows.rend());
  crowd.resize(5000);
  std::vector<float> again(crowd.size());
  kernel(cuda(), crowd, again);
  EXPECT_THAT(sums, testing::ElementsAreArray(again.rend() - std::ssize(sums), again.rend()));
}

TEST_F(CudaDevice, AFailureInOrBesideASharedRowEndsTheLaunch) {
  const Kernel kernel("k", {"rows", "table", "refused"}, [](Value rows, Value table, Value refused) {
    return sum(rows.size(), [&](Value i) {
      assert_(i != refused);
      const Value total = sum(rows[i].size(), [&](Value k) { return table[rows[i][k]]; });
      // It would never end for the sum of only part of a row.
      while_([&] { return total != rows[i].size(); }, [] {});
      return total;
    });
  });
  const std::vector<int> table(2000, 1);
  Rows<int> rows = uneven_rows();
  EXPECT_EQ(error_of([&] { kernel(cuda(), rows, table, 5); }).fault(), Fault::assertion);
  for (std::vector<int> &row : rows)
    if (row.size() == 33 || row.size() == 1000) {
      const int own = std::exchange(row[20], -1);
      EXPECT_EQ(error_of([&] { kernel(cuda(), rows, table, -1); }).fault(), Fault::out_of_range);
      row[20] = own;
    }
  EXPECT_EQ(kernel(cuda(), rows, table, -1).as<std::int64_t>(), flatten(rows).size());
}

TEST_F(CudaSimulator, RowsOfAMatrixAreReadSideBySide) {
  const Array matrix = to(cuda(), counting(64 * 512)).reshape({64, 512});
  set_option("count_sectors", 1);
  const long long before = (cuda().wait(), counter("sectors"));
  EXPECT_EQ(sum(matrix, along(1)).as<std::vector<std::int64_t>>()[0], 511 * 256);
  EXPECT_LT(counter("sectors") - before, matrix.count() / 6);
}

TEST_F(CudaDevice, WarpsScanListsAndRowsInOrder) {
  const Function last_odd = [](Value a, Value b) { return select(b % 2 == 1, b, a); };
  const Function plus = Combine::plus;
  const auto expect_same = [&]<class T>(const T &items) {
    for (const Function &combiner : {last_odd, plus}) {
      EXPECT_EQ(scan(combiner, on(cuda(), items)).template as<T>(), scan(combiner, items).template as<T>());
      EXPECT_EQ(exclusive_scan(combiner, 7, on(cuda(), items)).template as<T>(),
                exclusive_scan(combiner, 7, items).template as<T>());
    }
  };
  for (const int count : {33, 1024, 1025, 2049, 35'000})
    expect_same(counting(count));
  Rows<int> rows = uneven_rows();
  expect_same(rows);
  rows.resize(500);
  rows[3] = counting(5000);
  expect_same(rows);
  expect_same(Rows<int>{counting(1024), {}, counting(2048), counting(1)});
  expect_same(Rows<int>(3));
}

TEST_F(CudaDevice, WarpsSortStably) {
  for (const int count : {2, 33, 2048, 17'001}) {
    std::vector<int> keys;
    for (const float x : noise(count))
      keys.push_back(static_cast<int>(x * x * x * 700) + 700);
    EXPECT_EQ(argsort(on(cuda(), keys)).as<std::vector<std::int64_t>>(), argsort(keys).as<std::vector<std::int64_t>>());
  }
}

TEST_F(CudaDevice, BlocksCountInTablesOfEachSize) {
  const std::vector<float> values = noise(40'000);
  const std::vector<int> weights = counting(values.size(), -9);
  const auto counts = [](const Array &array) { return array.as<std::vector<std::int64_t>>(); };
  for (const int bins : {1, 256, 257, 4096, 4097}) {
    EXPECT_EQ(counts(histogram(on(cuda(), values), bins, -0.9, 1)), counts(histogram(values, bins, -0.9, 1)));
    EXPECT_EQ(counts(histogram(on(cuda(), values), bins, -1, 1, weights)),
              counts(histogram(values, bins, -1, 1, weights)));
  }
}

TEST_F(CudaDevice, SinesHoldTheirAccuracyNearMultiplesOfAQuarterTurn) {
  // These two lie unusually close to one.
  std::vector<float> x{0x1.47d0fep34f, 0x1.f37c8ap95f};
  for (int step = 0; step < 1290; ++step)
    x.push_back(static_cast<float>(std::ceil(std::pow(1.07, step)) * std::acos(0.0)));
  std::vector<float> sines(x.size()), cosines(x.size());
  Kernel("k", {"x", "s", "c"}, [](Value a, Value s, Value c) {
    parallel(a.size(), [&](Value i) {
      s[i] = sin(-a[i]);
      c[i] = cos(a[i]);
    });
  })(cuda(), x, sines, cosines);
  for (std::size_t i = 0; i < x.size(); ++i) {
    ASSERT_FLOAT_EQ(sines[i], static_cast<float>(std::sin(-double{x[i]}))) << x[i];
    ASSERT_FLOAT_EQ(cosines[i], static_cast<float>(std::cos(double{x[i]}))) << x[i];
  }
}

TEST_F(CudaSimulator, SpecializingLeavesTheFirstLaunchNothingToLoad) {
  const Kernel kernel("k", {"out", "in"}, scale_and_add);
  std::vector<int> out(9), in(9, 1);
  kernel.specialize(cuda().target(), out, in);
  const long long before = counter("module_loads");
  kernel(cuda(), out, in);
  EXPECT_EQ(counter("module_loads"), before);
  EXPECT_EQ(out[8], 2);
}

TEST_F(CudaSimulator, PtxThatTheDriverRefusesCanStillBeRead) {
  const Kernel kernel("k", {"out", "in"}, scale_and_add, {.disk_cache = false});
  std::vector<int> out(9), in(9);
  set_option("jit_failure", 221);
  EXPECT_THAT(kernel.specialize(cuda().target(), out, in).text(Stage::ptx), HasSubstr(".entry"));
  EXPECT_THAT(error_of([&] { kernel(cuda(), out, in); }).what(), HasSubstr("221"));
}

TEST(CudaTarget, SharedMemoryOfOneKernelStaysOutOfTheNext) {
  std::vector<int> a(9), b(9);
  const auto ptx = [&](auto body) {
    return Kernel("k", {"a", "b"}, body, {.disk_cache = false}).specialize(Target::cuda(90), a, b).text(Stage::ptx);
  };
  for (int round = 0; round < 20; ++round) {
    ASSERT_EQ(occurrences(ptx([](Value out, Value) {
                            grid(1, 9, [&] { out[thread_index()] = shared<int>({9})[thread_index()]; });
                          }),
                          ".shared .align"),
              1);
    ASSERT_THAT(ptx(scale_and_add), Not(HasSubstr(".shared")));
  }
}

} // namespace
} // namespace ravel::test
