// Parallel loops: their index spaces, and the serial code and control flow around them.

#include "unittests/kernels-ir/support.h"

namespace ravel::test {
namespace {

TEST_P(EveryDevice, EachPointOfOneToFiveAxesRunsOnce) {
  for (const Longs &shape : {Longs{many}, Longs{5, 19}, Longs{19, 2, 1}, Longs{2, 3, 2, 17}, Longs{2, 3, 1, 4, 5}}) {
    const Longs begins{3, -2, 0, 7, -1};
    Ints visits(std::accumulate(shape.begin(), shape.end(), 1, std::multiplies()));
    kernel({"visits", "begins", "shape"}, [&](Value v, Value first, Value extents) {
      std::vector<Range> axes;
      axes.reserve(shape.size());
      for (std::size_t axis = 0; axis < shape.size(); ++axis)
        axes.push_back(range(first[axis], first[axis] + extents[axis]));
      parallel(axes, [&](std::span<const Value> at) {
        Var flat = std::int64_t{0};
        for (std::size_t axis = 0; axis < at.size(); ++axis)
          flat = flat * extents[axis] + (at[axis] - first[axis]);
        v[flat] += 1;
      });
    })(device(), visits, begins, shape);
    EXPECT_THAT(visits, Each(1)) << shape.size() << " axes";
  }
}

TEST_P(EveryDevice, EmptyAndNegativeRangesRunNothing) {
  const Kernel count = kernel({"count", "begin", "rows", "columns"}, [](Value c, Value begin, Value m, Value n) {
    parallel({range(begin, m), n}, [&](Value, Value) { c[0] += 1; });
    parallel(2, [&](Value) { parallel({range(begin, m), n}, [&](Value, Value) { c[1] += 1; }); });
  });
  const auto visits = [&](std::int64_t begin, std::int64_t rows, std::int64_t columns) {
    Ints c(2);
    count(device(), c, begin, rows, columns);
    return c;
  };
  EXPECT_THAT(visits(0, 3, 5), ElementsAre(15, 30));
  EXPECT_THAT(visits(0, 0, 5), Each(0));
  EXPECT_THAT(visits(0, 5, 0), Each(0));
  EXPECT_THAT(visits(4, 2, 5), Each(0));
  EXPECT_THAT(visits(0, -3, -5), Each(0));
  EXPECT_THAT(visits(INT64_MAX, INT64_MIN, 5), Each(0));
}

TEST_P(EveryDevice, SerialStatementsRunOnceAndEachLoopFinishesFirst) {
  Ints a(many);
  Ints b(many);
  const Result last = kernel({"a", "b"}, [](Value p, Value q) {
    p[0] += 5;
    Var offset = p[0];
    parallel(p.size(), [&](Value i) { p[i] = cast<int>(i) + offset; });
    offset += p[1];
    parallel(q.size(), [&](Value i) { q[i] = p[p.size() - 1 - i] + offset; });
    q[0] += 1;
    return q[0];
  })(device(), a, b);
  EXPECT_EQ(b, generate(many, [](int i) { return many - 1 - i + 16 + (i == 0); }));
  EXPECT_EQ(last.as<int>(), b[0]);
}

TEST_P(EveryDevice, AValueReadBeforeALoopKeepsItsValue) {
  Ints a(many, 2);
  kernel({"a"}, [](Value p) {
    for_(3, [&](Value) {
      const Value first = p[0];
      parallel(p.size(), [&](Value i) { p[i] += first; });
    });
  })(device(), a);
  EXPECT_THAT(a, Each(16));
}

TEST_P(EveryDevice, ParallelLoopsRunUnderControlThatDependsOnData) {
  Ints a(many, 1);
  const Result rounds = kernel({"a"}, [](Value p) {
    const auto update = [&](const std::function<Value(Value)> &f) {
      parallel(p.size(), [&](Value i) { p[i] = f(p[i]); });
    };
    Var count = 0;
    while_([&] { return p[7] < 100; },
           [&] {
             count += 1;
             if_(
                 p[3] % 2 == 0, [&] { update([](Value x) { return x + 1; }); },
                 [&] { update([](Value x) { return x * 2; }); });
           });
    for_(range(2, p[0]), [&](Value step) {
      if_(step == 3, [] { continue_(); });
      if_(p[1] > 135, [] { break_(); });
      update([&](Value x) { return x + cast<int>(step); });
    });
    return count;
  })(device(), a);
  EXPECT_EQ(rounds.as<int>(), 11); // 2, 3, 6, 7, ..., 63, 126
  EXPECT_THAT(a, Each(126 + 2 + 4 + 5));
}

TEST_P(EveryDevice, ABranchAroundALoopGivesAValue) {
  const Kernel k = kernel({"a"}, [](Value p) { return if_(p[0] > 0, [&] { return sum(p); }, [&] { return p[1]; }); });
  EXPECT_EQ(k(device(), Ints{1, 2, 3}).as<std::int64_t>(), 6);
  EXPECT_EQ(k(device(), Ints{0, 2, 3}).as<std::int64_t>(), 2);
}

TEST_P(EveryDevice, ParallelLoopsNestOverUnevenRows) {
  std::vector<Ints> rows = generate<Ints>(41, [](int i) { return Ints(i * 7 % 40, -1); });
  kernel({"rows"}, [](Value r) {
    parallel(r.size(), [&](Value i) {
      if_(i == 5, [] { continue_(); });
      parallel(range(1, r[i].size()), [&](Value j) {
        if_(j % 4 == 0, [] { continue_(); });
        r[i][j] = cast<int>(100 * i + j);
      });
      if_(r[i].size() > 1, [&] { r[i][0] = r[i][1]; });
    });
  })(device(), rows);
  for (int i = 0; i < 41; ++i)
    for (int j = 0; j < std::ssize(rows[i]); ++j) {
      const int source = j == 0 && rows[i].size() > 1 ? 1 : j;
      ASSERT_EQ(rows[i][j], i == 5 || source % 4 == 0 ? -1 : 100 * i + source) << i << ", " << j;
    }
}

TEST_P(EveryDevice, ParallelLoopsNestThreeDeepThroughASerialLoop) {
  Ints cells(3 * 4 * 21);
  View<int, 3> grid(cells.data(), {3, 4, 21});
  kernel({"grid"}, [](Value g) {
    parallel(g.extent(0), [&](Value i) {
      for_(2, [&](Value) {
        parallel(g.extent(1), [&](Value j) {
          parallel(g.extent(2), [&](Value k) { g(i, j, k) += cast<int>((i * 4 + j) * 21 + k); });
        });
      });
    });
  })(device(), grid);
  EXPECT_EQ(cells, generate(3 * 4 * 21, [](int i) { return 2 * i; }));
}

} // namespace
} // namespace ravel::test
