// Branches and serial loops, mostly with neighbouring iterations taking different paths.

#include "unittests/kernels-ir/support.h"

namespace ravel::test {
namespace {

/// Compares a traced function with a plain one on 0, 1, 2 and so on, in a parallel loop.
void expect_agreement(Device device, const Options &options, const std::function<Value(Value)> &traced,
                      int (*plain)(int)) {
  const Formula formula = [&](Value n, Value) { return cast<int>(traced(n)); };
  EXPECT_EQ(tabulate<int>(device, options, iota(many), iota(many), {formula})[0], generate(many, plain));
}

TEST_P(EveryDevice, NestedBranchesRunOnlyTheSideTaken) {
  const auto traced = [](Value n) -> Value {
    Var x = 1;
    if_(n % 2 == 0, [&] { if_(n % 3 == 0, [&] { x = n; }, [&] { x -= 5; }); }, [&] { if_(n > 100, [&] { x *= 7; }); });
    return x;
  };
  expect_agreement(device(), options(), traced,
                   [](int n) { return n % 2 == 0 ? (n % 3 == 0 ? n : -4) : (n > 100 ? 7 : 1); });
}

TEST_P(EveryDevice, ABranchGivesARecordOfTheCommonType) {
  const auto traced = [](Value n) {
    const Value r = if_(
        n % 4 != 0, [&] { return record({{"a", 100 / (n % 4)}, {"b", 1}}); },
        [&] { return record({{"b", n * 0.5}, {"a", -1}}); });
    return r["a"] + r["b"] * 4;
  };
  expect_agreement(device(), options(), traced, [](int n) { return n % 4 != 0 ? 100 / (n % 4) + 4 : 2 * n - 1; });
}

TEST_P(EveryDevice, ShortCircuitFormsGuardTheirRightSide) {
  const Ints a{0, 5};
  Ints out = generate(many, [](int i) { return i % 3 - 1; });
  kernel({"a", "out"}, [](Value p, Value o) {
    parallel(o.size(), [&](Value k) {
      const Value i = o[k];
      o[k] = 10 * cast<int>(and_then(i >= 0, [&] { return p[i] != 0; })) + or_else(i < 0, [&] { return p[i] != 0; });
    });
  })(device(), a, out);
  EXPECT_EQ(out, generate(many, [](int i) { return std::array{1, 0, 11}[i % 3]; }));
}

TEST_P(EveryDevice, EachIterationLeavesAWhileLoopInItsOwnTime) {
  const auto traced = [](Value start) -> Value {
    Var n = start;
    Var steps = 0;
    while_([&] { return n > 1; },
           [&] {
             n = select(n % 2 == 0, n / 2, 3 * n + 1);
             steps += 1;
           });
    return steps;
  };
  expect_agreement(device(), options(), traced, [](int n) {
    int steps = 0;
    for (; n > 1; ++steps)
      n = n % 2 == 0 ? n / 2 : 3 * n + 1;
    return steps;
  });
}

TEST_P(EveryDevice, BreakAndContinueApplyToTheInnermostLoop) {
  const auto traced = [](Value n) -> Value {
    Var total = std::int64_t{0};
    for_(range(n % 3 - 1, n % 11), [&](Value i) {
      if_(i == 4, [] { continue_(); });
      Var j = 0;
      while_([] { return true; },
             [&] {
               j += 1;
               if_((j + n) % 3 == 0, [] { continue_(); });
               if_(j > i, [] { break_(); }, [&] { total += j; });
               total += 100;
             });
      if_(total > 5 * n, [&] { if_(i % 2 == 1, [] { break_(); }); });
      total += j * i;
    });
    return total;
  };
  expect_agreement(device(), options(), traced, [](int n) {
    int total = 0;
    for (int i = n % 3 - 1; i < n % 11; ++i) {
      if (i == 4)
        continue;
      int j = 1;
      for (; (j + n) % 3 == 0 || j <= i; ++j)
        total += (j + n) % 3 == 0 ? 0 : j + 100;
      if (total > 5 * n && i % 2 == 1)
        break;
      total += j * i;
    }
    return total;
  });
}

TEST_P(EveryDevice, ALoopWithCommonBoundsKeepsWhatEachIterationHadWhenItLeft) {
  const auto traced = [](Value n) -> Value {
    Var last = std::int64_t{-1};
    for_(20, [&](Value i) {
      last = i;
      if_(i * i >= n, [] { break_(); });
    });
    return last;
  };
  expect_agreement(device(), options(), traced, [](int n) { return static_cast<int>(std::ceil(std::sqrt(n))); });
}

TEST_P(EveryDevice, NothingRunsAfterAnExit) {
  const auto traced = [](Value n) -> Value {
    Var total = 0;
    for_(n % 5, [&](Value i) {
      total += if_(
          i == 2,
          [&] {
            break_();
            return n * 2;
          },
          [&] { return n + 1; });
      continue_();
      total += 1000;
    });
    for_(3, [&](Value) {
      total += 1;
      if_(n % 2 == 0, [] { break_(); }, [] { continue_(); });
      total += 1000;
    });
    return total;
  };
  expect_agreement(device(), options(), traced,
                   [](int n) { return std::min(n % 5, 2) * (n + 1) + (n % 2 == 0 ? 1 : 3); });
}

TEST_P(EveryDevice, TheBoundsOfForAreEvaluatedOnce) {
  const auto traced = [](Value n) -> Value {
    Var limit = n % 9;
    for_(limit, [&](Value) { limit += 1; });
    return limit;
  };
  expect_agreement(device(), options(), traced, [](int n) { return 2 * (n % 9); });
}

TEST_P(EveryDevice, AVarInsideALoopStartsAfreshEachTime) {
  const auto traced = [](Value n) -> Value {
    Var total = 0;
    for_(n % 6, [&](Value i) {
      Var fresh = 1;
      if_(i % 2 == 0, [&] { fresh += n; });
      total += fresh;
    });
    return total;
  };
  expect_agreement(device(), options(), traced, [](int n) { return n % 6 + (n % 6 + 1) / 2 * n; });
}

TEST_P(EveryDevice, SerialLoopsKeepTheirOrder) {
  std::vector<float> a(many, 1);
  a[0] = 0x1p24f;
  Ints chain(many, 1);
  const Result total = kernel({"a", "chain"}, [](Value p, Value c) {
    Var running = 0.0f;
    for_each(p, [&](Value x) { running += x; });
    for_(range(1, c.size()), [&](Value i) { c[i] += c[i - 1]; });
    return running;
  })(device(), a, chain);
  EXPECT_EQ(total.as<float>(), 0x1p24f);
  EXPECT_EQ(chain, generate(many, [](int i) { return i + 1; }));
}

TEST_P(EveryDevice, ForEachWritesThroughAPlace) {
  std::vector<Ints> rows{{1}, {}, {2, 3, 4}};
  kernel({"rows"}, [](Value r) {
    parallel(r.size(), [&](Value i) { for_each(r[i], [](Place item) { item *= 2; }); });
  })(device(), rows);
  EXPECT_THAT(rows, ElementsAre(Ints{2}, Ints{}, Ints{4, 6, 8}));
}

TEST_P(EveryDevice, ALongConstantLoopStaysALoop) {
  std::vector<unsigned> a(19, 1);
  const Kernel k = kernel({"a", "steps"}, [](Value p, Value steps) {
    parallel(p.size(), [&](Value i) { for_(steps, [&](Value) { p[i] = p[i] * p[i] + 3; }); });
  });
  k(device(), a, constant(4000));
  unsigned expected = 1;
  for (int step = 0; step < 4000; ++step)
    expected = expected * expected + 3;
  EXPECT_THAT(a, Each(expected));
  EXPECT_LT(std::ranges::count(k.specialize(device().target(), a, constant(4000)).text(Stage::llvm), '\n'), 1000);
}

TEST(Control, AnExitNeedsALoopThatItMayLeave) {
  EXPECT_THAT(refusal([] { break_(); }), Reports(Fault::scope, "outside any loop"));
  EXPECT_THAT(refusal([] { continue_(); }), Reports(Fault::scope, "outside any loop"));
  EXPECT_THAT(refusal([] { for_(2, [](Value) { parallel(2, [](Value) { break_(); }); }); }),
              Reports(Fault::scope, "parallel"));
}

} // namespace
} // namespace ravel::test
