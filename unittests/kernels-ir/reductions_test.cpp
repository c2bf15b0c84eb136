// Reduce clauses, `reduce` and `sum`.

#include "unittests/kernels-ir/support.h"

#include <random>

namespace ravel::test {
namespace {

/// The map `x -> scale * x + shift`. Composing such maps is associative, and does not commute.
struct Map {
  std::uint32_t scale, shift;
  bool operator==(const Map &) const = default;
};
struct Sample {
  float weight;
  int position;
};
RAVEL_STRUCT(Map, scale, shift);
RAVEL_STRUCT(Sample, weight, position);

Value compose(Value f, Value g) {
  return record({{"scale", f["scale"] * g["scale"]}, {"shift", f["shift"] * g["scale"] + g["shift"]}});
}

Map composed(std::span<const Map> maps) {
  return std::accumulate(maps.begin(), maps.end(), Map{3, 5},
                         [](Map f, Map g) { return Map{f.scale * g.scale, f.shift * g.scale + g.shift}; });
}

std::vector<Map> maps(int count) {
  return generate<Map>(count, [](unsigned i) { return Map{i * 2 + 3, i * i + 1}; });
}

Value first_map() { return cast<Map>(record({{"scale", 3}, {"shift", 5}})); }

TEST_P(EveryDevice, OneLoopReducesWithEveryKnownCombiner) {
  const Kernel k = kernel({"a"}, [](Value a) {
    Var plus = 7, times = 3, low = 1000, high = -1000, all = 0x7fff, any = 1 << 20, parity = 5;
    parallel(a.size(),
             {reducing(plus, Combine::plus), reducing(times, Combine::times), reducing(low, Combine::min),
              reducing(high, Combine::max), reducing(all, Combine::bit_and), reducing(any, Combine::bit_or),
              reducing(parity, Combine::bit_xor)},
             [&](Value i) {
               plus += a[i];
               if_(i % 5 == 4, [] { continue_(); });
               times *= a[i];
               low = min(low, a[i]);
               accumulate(high, -a[i]);
               all &= a[i];
               any |= a[i];
               parity ^= a[i];
             });
    return fixed_array({plus, times, low, high, all, any, parity});
  });
  for (const int count : {0, 1, many, 2500}) {
    const Ints a = generate(count, [](int i) { return (i * 37 + 11) % 101 * 8 + 5; });
    std::array expected{7, 3, 1000, -1000, 0x7fff, 1 << 20, 5};
    auto &[plus, times, low, high, all, any, parity] = expected;
    for (int i = 0; i < count; ++i) {
      plus += a[i];
      if (i % 5 != 4)
        expected = {plus,
                    static_cast<int>(static_cast<unsigned>(times) * a[i]),
                    std::min(low, a[i]),
                    std::max(high, -a[i]),
                    all & a[i],
                    any | a[i],
                    parity ^ a[i]};
    }
    EXPECT_EQ((k(device(), a).as<std::array<int, 7>>()), expected) << count;
  }
}

TEST_P(EveryDevice, KnownCombinersWorkOnEveryScalarType) {
  using enum Scalar;
  const Result result = kernel({"a"}, [](Value a) {
    std::vector<Operand> extremes;
    const auto in_every_type = [](Value x) {
      std::vector<Operand> members;
      for (const Scalar type : {boolean, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64})
        members.emplace_back(cast(type, x));
      return tuple(members);
    };
    for (const auto &[combine, initial] : {std::pair(Combine::min, 100), std::pair(Combine::max, 0)})
      extremes.emplace_back(cast<std::array<double, 11>>(
          reduce(combine, in_every_type(initial), a.size(), [&](Value i) { return in_every_type(a[i]); })));
    return fixed_array(extremes);
  })(device(), generate(many, [](int i) { return i * 7 % 90 + 2; }));
  EXPECT_THAT((result.as<std::array<std::array<double, 11>, 2>>()),
              ElementsAre(ElementsAre(1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2),
                          ElementsAre(1, 91, 91, 91, 91, 91, 91, 91, 91, 91, 91)));
}

TEST_P(EveryDevice, SumsOfIntegersAndBoolsAre64BitAndOfNothingZero) {
  const Kernel total = kernel({"a"}, [](Value a) { return sum(a); });
  EXPECT_EQ(total(device(), Ints(many, INT32_MIN)).as<std::int64_t>(), std::int64_t{INT32_MIN} * many);
  EXPECT_EQ(total(device(), std::vector<std::uint8_t>(many, 255)).as<std::uint64_t>(), 255 * many);
  EXPECT_EQ(total(device(), std::vector<bool>(300, true)).as<std::int64_t>(), 300);
  EXPECT_EQ(total(device(), Ints{}).as<std::int64_t>(), 0);
  EXPECT_PRED2(same<float>, total(device(), std::vector<float>{}).as<float>(), 0.0f);
}

TEST_P(EveryDevice, SumsRunOverNdArraysFixedArraysAndIndexSpaces) {
  Ints cells = iota(3 * 5 * 19);
  const Result result = kernel({"grid", "fixed"}, [](Value grid, Value fixed) {
    return fixed_array({sum(grid), sum(grid[1]), sum(fixed), sum(Var(fixed)), sum(fixed_array({1, 2})),
                        sum({range(1, 3), range(-2, 20)}, [](Value i, Value j) { return i * j; })});
  })(device(), View<int, 3>(cells.data(), {3, 5, 19}), std::array{10, 20, 30});
  EXPECT_THAT((result.as<std::array<std::int64_t, 6>>()), ElementsAre(284 * 285 / 2, 95 * 142, 60, 60, 3, 3 * 187));
}

TEST_P(EveryDevice, RowsAreReducedInsideAParallelLoop) {
  std::vector<std::vector<double>> rows{{1.1, 2.1}, {1.2, 2.2, -3.2}, {}, std::vector<double>(many, 4)};
  rows[3][many - 1] = 3;
  std::vector<double> least(4);
  const Result longest = kernel({"rows", "least"}, [](Value r, Value out) {
    parallel(r.size(), [&](Value i) { out[i] = reduce(Combine::min, 99, r[i]); });
    return reduce(Combine::max, 0, r.size(), [&](Value i) { return sum(r[i]); });
  })(device(), rows, least);
  EXPECT_THAT(least, ElementsAre(1.1, -3.2, 99, 3));
  EXPECT_EQ(longest.as<double>(), 4 * many - 1);
}

TEST_P(EveryDevice, NestedLoopsReduceOneVariable) {
  const auto rows = generate<Ints>(37, [](int i) { return Ints(i, 2); });
  const Result total = kernel({"rows"}, [](Value r) {
    Var all = 1;
    for_(2, [&](Value) {
      parallel(r.size(), {reducing(all, Combine::plus)}, [&](Value i) {
        parallel(r[i].size(), {reducing(all, Combine::plus)}, [&](Value j) { all += r[i][j]; });
      });
    });
    return all;
  })(device(), rows);
  EXPECT_EQ(total.as<int>(), 1 + 2 * 36 * 37);
}

TEST_P(EveryDevice, MinimumPropagatesNanAndFminSkipsIt) {
  const Kernel k = kernel({"a"}, [](Value a) {
    return tuple({reduce(Combine::min, inf32, a), reduce([](Value x, Value y) { return fmin(x, y); }, nan32, a)});
  });
  std::vector<float> a(many, nan32);
  using testing::IsNan, testing::Pair;
  EXPECT_THAT((k(device(), a).as<std::pair<float, float>>()), Pair(IsNan(), IsNan()));
  std::fill(a.begin() + 1, a.end(), 1);
  EXPECT_THAT((k(device(), a).as<std::pair<float, float>>()), Pair(IsNan(), 1));
}

TEST_P(EveryDevice, RecordsAreReducedByAKnownCombinerAndByALambda) {
  const auto samples = generate<Sample>(1000, [](int i) { return Sample{static_cast<float>(i * 37 % 101), i}; });
  const Result result = kernel({"samples"}, [](Value s) {
    const auto heavier = [](Value a, Value b) {
      return if_(b["weight"] > a["weight"], [&] { return b; }, [&] { return a; });
    };
    return record({{"heaviest", reduce(heavier, -1, s)}, {"bounds", reduce(Combine::max, 0, s)}});
  })(device(), samples);
  EXPECT_THAT(result["heaviest"].as<Sample>(), testing::FieldsAre(100, 30)); // the first of ten
  EXPECT_THAT(result["bounds"].as<Sample>(), testing::FieldsAre(100, 999));
}

TEST_P(EveryDevice, OperandOrderIsKeptWithTheInitialValueOnceOnTheLeft) {
  const Kernel k = kernel({"maps"}, [](Value m) { return reduce(compose, first_map(), m); });
  for (const int count : {0, 1, 2, 33, many, device().is_gpu() ? 5000 : 300'001})
    EXPECT_EQ(k(device(), maps(count)).as<Map>(), composed(maps(count))) << count;
  std::vector<Map> cells = maps(7 * 19);
  EXPECT_EQ(k(device(), View<Map, 2>(cells.data(), {7, 19})).as<Map>(), composed(cells));
}

TEST_P(EveryDevice, OperandOrderIsKeptWithinRows) {
  const auto rows = generate<std::vector<Map>>(50, maps);
  std::vector<Map> out(50);
  kernel({"rows", "out"}, [](Value r, Value o) {
    parallel(r.size(), [&](Value i) { o[i] = reduce(compose, first_map(), r[i]); });
  })(device(), rows, out);
  EXPECT_EQ(out, generate<Map>(50, [](int i) { return composed(maps(i)); }));
}

TEST_P(EveryDevice, AnIterationMayAccumulateAnyNumberOfTimesInOrder) {
  const std::vector<Map> all = maps(700);
  std::vector<Map> expected;
  for (int i = 0; i < 700; ++i)
    expected.insert(expected.end(), i % 3, all[i]);
  const Result result = kernel({"maps"}, [](Value m) {
    Var total = first_map();
    parallel(m.size(), {reducing(total, compose)},
             [&](Value i) { for_(i % 3, [&](Value) { accumulate(total, m[i]); }); });
    return total;
  })(device(), all);
  EXPECT_EQ(result.as<Map>(), composed(expected));
}

TEST_P(EveryDevice, ACombinerMayLoopAndNeedsNoIdentity) {
  const Result result = kernel({"a"}, [](Value a) {
    const auto gcd = [](Value x, Value y) {
      Var pair = tuple({x, y});
      while_([&] { return pair[1] != 0; }, [&] { pair = tuple({pair[1], pair[0] % pair[1]}); });
      return Value(pair[0]);
    };
    return tuple({reduce(commutative(gcd), 0, a), reduce([](Value x, Value y) { return x + y + 1; }, 10, a)});
  })(device(), generate(many, [](int i) { return 6 * (i + 2); }));
  EXPECT_EQ((result.as<std::pair<int, int>>()), std::pair(6, 10 + many + 3 * many * (many + 3)));
}

TEST_P(EveryDevice, ACheckThatFailsInAReducingLoopOrItsCombinerIsReported) {
  const Kernel k = kernel({"a", "count"}, [](Value a, Value count) {
    const auto add = [](Value x, Value y) {
      assert_((x > 0) & (y > 0), "not positive");
      return x + y;
    };
    return reduce(add, 1, count, [&](Value i) { return a[i]; });
  });
  Ints a(700, 1);
  EXPECT_EQ(error_of([&] { k(device(), a, 701); }).fault(), Fault::out_of_range);
  EXPECT_EQ(k(device(), a, 333).as<int>(), 334);
  a[300] = -1000;
  EXPECT_THAT(error_of([&] { k(device(), a, 700); }), Reports(Fault::assertion, "not positive"));
}

TEST_P(EveryDevice, AFloatSumRepeatsBitForBitAtAnyThreadCount) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): the same inputs on every run
  const auto a = generate<float>(device().is_gpu() ? 20'000 : 1'000'000,
                                 [&](int i) { return std::ldexp(static_cast<float>(random() % 2000) - 900, i % 23); });
  const Kernel total = kernel({"a"}, [](Value x) { return sum(x); });
  const auto with = [&](int threads) {
    return total(device().is_gpu() ? device() : cpu({.threads = threads, .isa = GetParam().isa}), a).as<float>();
  };
  const float first = with(1);
  EXPECT_EQ(with(2), first);
  EXPECT_EQ(with(16), first);
  EXPECT_NEAR(first / std::accumulate(a.begin(), a.end(), 0.0), 1, 1e-4);
}

TEST_P(EveryDevice, AFloatSumDoesNotDependOnEarlierLaunches) {
  const auto numbers = generate<float>(3000, [](int i) { return std::ldexp(static_cast<float>(i % 37) - 17, i % 23); });
  const View<const float, 1> items(numbers.data(), {3000});
  // Each set of indices that are in range gets code of its own.
  const auto body = [](Value x, Value choice) {
    Var unused = 0.0F;
    for (int bit = 0; bit < 4; ++bit)
      if_(x[0] > 0, [&] { unused += x[(choice & (1 << bit)) * 3000]; });
    return sum(x) + unused;
  };
  const Kernel veteran = kernel({"x", "choice"}, body);
  for (int choice = 9; choice > 0; --choice)
    veteran(device(), items, choice);
  EXPECT_GE(veteran.compilations(), 9);
  EXPECT_EQ(veteran(device(), items, 0).as<float>(), kernel({"x", "choice"}, body)(device(), items, 0).as<float>());
}

TEST(Reductions, MisuseIsRefused) {
  const auto add = [](Value a, Value b) { return a + b; };
  const auto in_loop = [](const Combiner &combiner, const std::function<void(Var &)> &statements) {
    return refusal([&] {
      Var total = 0;
      parallel(4, {reducing(total, combiner)}, [&](Value) { statements(total); });
    });
  };
  EXPECT_THAT(in_loop(add, [](Var &total) { total += 1; }), Reports(Fault::race, "accumulate"));
  EXPECT_THAT(in_loop(add, [](const Var &total) { accumulate(total, 0.5); }), Reports(Fault::type, "cast"));
  EXPECT_THAT(in_loop(add, [](const Var &) { accumulate(Var(0), 1); }), Reports(Fault::scope, "reducing"));
  EXPECT_THAT(refusal([] { reduce([](Value a, Value) { return a * 0.5; }, 0, fixed_array({1, 2})); }),
              Reports(Fault::type, "cast"));
  EXPECT_EQ(refusal([] { reduce(Combine::bit_or, 0, fixed_array({1.0})); }).fault(), Fault::type);
  EXPECT_EQ(refusal([] { sum(Value(1)); }).fault(), Fault::type);
}

} // namespace
} // namespace ravel::test
