// Compound assignments in parallel loops, which are plain or atomic, and races that are refused.

#include "unittests/kernels-ir/support.h"

namespace ravel::test {
namespace {

template <class T> struct Update {
  const char *name;
  void (*traced)(Place, Value);
  T (*plain)(T, T);
  T start;
  std::array<T, 3> operands; ///< chosen so that the order of updates does not matter
};

#define UPDATE(op, start, ...)                                                                                         \
  {                                                                                                                    \
    #op, [](Place p, Value x) { p op## = x; }, [](T a, T b) { return static_cast<T>(Wide(a) op Wide(b)); }, start, {   \
      __VA_ARGS__                                                                                                      \
    }                                                                                                                  \
  }

/// Each operator updates a row of its own. Items `i` and `i + slots` collide, and so do neighbours in one word.
template <class T> void expect_updates(Device device, const Options &options) {
  using Wide = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
  std::vector<Update<T>> updates{
      UPDATE(+, 1, 100, 3, 27),
      UPDATE(-, 1, 100, 3, 27),
      UPDATE(*, 3, 1, T(-1), std::is_integral_v<T> ? 3 : 2),
      UPDATE(/, 96, 1, 1, 2),
      {"%", [](Place p, Value x) { p %= x; }, [](T a, T b) { return T(std::fmod(a, b)); }, 120, {50, 50, 50}},
      {"min", [](Place p, Value x) { atomic_min(p, x); }, [](T a, T b) { return std::min(a, b); }, 9, {7, T(-3), 8}},
      {"max", [](Place p, Value x) { atomic_max(p, x); }, [](T a, T b) { return std::max(a, b); }, 1, {7, T(-3), 8}}};
  if constexpr (std::is_integral_v<T>)
    updates.insert(updates.end(), {UPDATE(&, 127, 126, 63, 119), UPDATE(|, 0, 1, 64, T(-128)), UPDATE(^, 5, 1, 64, 7),
                                   UPDATE(<<, 1, 0, 0, 1), UPDATE(>>, 127, 0, 0, 1)});
  const auto body = [&](Value cells, Value slots) {
    parallel(many, [&](Value i) {
      for (std::size_t u = 0; u < updates.size(); ++u) {
        const auto [a, b, c] = updates[u].operands;
        updates[u].traced(cells(u, i % slots), fixed_array({cast<T>(a), b, c})[i % 3]);
      }
    });
  };
  const Kernel k("test", {"cells", "slots"}, Body(body), options);
  for (const int slots : {5, many}) {
    auto cells = generate<T>(static_cast<int>(updates.size()) * slots, [&](int i) { return updates[i / slots].start; });
    std::vector<T> expected = cells;
    k(device, View<T, 2>(cells.data(), {std::ssize(updates), slots}), slots);
    for (std::size_t u = 0; u < updates.size(); ++u) {
      for (int i = 0; i < many; ++i)
        expected[u * slots + i % slots] = updates[u].plain(expected[u * slots + i % slots], updates[u].operands[i % 3]);
      for (int slot = 0; slot < slots; ++slot)
        ASSERT_EQ(cells[u * slots + slot], expected[u * slots + slot]) << updates[u].name << " " << type_of<T>().text();
    }
  }
}

TEST_P(EveryDevice, EveryOperatorUpdatesNarrowIntegersAtomically) {
  expect_updates<std::int8_t>(device(), options());
  expect_updates<std::uint8_t>(device(), options());
  expect_updates<std::int16_t>(device(), options());
  expect_updates<std::uint16_t>(device(), options());
}

TEST_P(EveryDevice, EveryOperatorUpdatesWideIntegersAtomically) {
  expect_updates<std::int32_t>(device(), options());
  expect_updates<std::uint32_t>(device(), options());
  expect_updates<std::int64_t>(device(), options());
  expect_updates<std::uint64_t>(device(), options());
}

TEST_P(EveryDevice, EveryOperatorUpdatesFloatsAtomically) {
  expect_updates<float>(device(), options());
  expect_updates<double>(device(), options());
}

TEST_P(EveryDevice, BoolsAndRecordsAreUpdatedAtomicallyFieldByField) {
  std::vector<std::tuple<bool, bool, bool, int, double>> all{{false, true, false, 0, 0}};
  kernel({"all"}, [](Value a) {
    parallel(many, [&](Value i) {
      a[0][0] |= i == 77;
      a[0][1] &= i != 77;
      a[0][2] ^= true;
      a[0][3] += 2;
      a[0][4] += 0.5 * i;
    });
  })(device(), all);
  EXPECT_EQ(all[0], std::tuple(true, false, true, 2 * many, many * (many - 1) / 4.0));

  std::vector<std::pair<int, float>> pair(1);
  kernel({"pair"}, [](Value p) { parallel(many, [&](Value) { p[0] += tuple({1, 0.5}); }); })(device(), pair);
  EXPECT_EQ(pair[0], std::pair(many, many * 0.5f));
}

TEST_P(EveryDevice, AtomicFloatsKeepSubnormalsNanAndSignedZero) {
  constexpr float tiny = std::numeric_limits<float>::denorm_min();
  std::vector<float> cells{0, 0, 0, 0};
  kernel({"cells", "tiny", "nan"}, [](Value c, Value x, Value nan) {
    parallel(many, [&](Value i) {
      c[0] += x;
      atomic_min(c[1], select(i == 9, nan, -1));
      atomic_max(c[2], select(i == 9, nan, 1));
      atomic_min(c[3], -0.0);
    });
  })(device(), cells, tiny, nan32);
  EXPECT_THAT(cells, ElementsAre(many * tiny, testing::IsNan(), testing::IsNan(), 0));
  EXPECT_TRUE(std::signbit(cells[3]));
}

TEST(Updates, ThreadsLoseNoUpdate) {
  Longs bins(3);
  Kernel("histogram", {"bins"},
         [](Value b) { parallel(600'000, [&](Value i) { b[i % 3] += 1; }); })(cpu({.threads = 8}), bins);
  EXPECT_THAT(bins, Each(200'000));
}

TEST_P(EveryDevice, AnUpdateIsPlainExactlyWhereTheLaunchFindsItsPlaceItsOwn) {
  struct Case {
    int stride;
    bool is_plain;
  };
  const Kernel k = kernel({"a", "stride"}, [](Value a, Value stride) {
    parallel({5, 19}, [&](Value i, Value j) { a[100 + i * stride + j] += 1; });
  });
  for (const auto [stride, is_plain] : {Case{19, true}, Case{18, false}, Case{-20, true}, Case{0, false}}) {
    Ints a(200);
    Ints expected(200);
    for (int n = 0; n < 5 * 19; ++n)
      ++expected[100 + n / 19 * stride + n % 19];
    k(device(), a, stride);
    EXPECT_EQ(a, expected) << stride;
    const std::string text = k.specialize(device().target(), a, stride).text(Stage::leaf_ir);
    EXPECT_EQ(text.find("atomic") == std::string::npos, is_plain) << stride;
  }
}

/// Whether `statements(rows, i)` in a parallel loop over 10 iterations needs an atomic operation.
bool is_atomic(const Body &statements) {
  std::vector<Ints> rows(100, Ints(100));
  const Kernel k("test", {"rows"}, [&](Value a) { parallel(10, [&](Value i) { statements(a, i); }); });
  return k.specialize(Target::cpu(), rows).text(Stage::leaf_ir).find("atomic") != std::string::npos;
}

TEST(Updates, OwnPlacesArePlain) {
  EXPECT_FALSE(is_atomic([](Value a, Value i) { a[i][0] += 1; }));
  EXPECT_FALSE(is_atomic([](Value a, Value i) { a[0][50 - 3 * i] += 1; }));
  EXPECT_FALSE(is_atomic([](Value a, Value i) { a[i][a[i][0]] += 1; }));
  EXPECT_FALSE(is_atomic([](Value a, Value i) { for_(10, [&](Value k) { a[0][10 * i + k] += 1; }); }));
  EXPECT_FALSE(is_atomic([](Value a, Value i) { for_(10, [&](Value k) { a[0][10 * k + i] += 1; }); }));
  EXPECT_FALSE(is_atomic([](Value a, Value i) { parallel(a[i].size(), [&](Value j) { a[i][j] += 1; }); }));
  EXPECT_FALSE(is_atomic([](Value a, Value i) { unique(a[0][i * i]) += 1; }));
  EXPECT_FALSE(is_atomic([](Value a, Value i) {
    a[0][2 * i] += 1;
    a[0][2 * i + 1] += 1;
  }));
}

TEST(Updates, PlacesThatOthersMayReachAreAtomic) {
  EXPECT_TRUE(is_atomic([](Value a, Value i) { a[0][i / 2] += 1; }));
  EXPECT_TRUE(is_atomic([](Value a, Value i) { a[0][i - i] += 1; }));
  EXPECT_TRUE(is_atomic([](Value a, Value i) { a[0][i * i] += 1; }));
  EXPECT_TRUE(is_atomic([](Value a, Value i) { for_(11, [&](Value k) { a[0][10 * i + k] += 1; }); }));
  EXPECT_TRUE(is_atomic([](Value a, Value i) { parallel(20, [&](Value) { a[i][0] += 1; }); }));
  EXPECT_TRUE(is_atomic([](Value a, Value i) { parallel(range(i, i + 20), [&](Value j) { a[0][j] += 1; }); }));
  EXPECT_TRUE(is_atomic([](Value a, Value i) {
    a[0][i] += 1;
    a[0][i + 1] += 1;
  }));
  EXPECT_TRUE(is_atomic([](Value a, Value i) {
    a[0][i] += 1;
    a[i][0] += 1;
  }));
}

TEST_P(EveryDevice, UniqueUpdatesThroughAPermutation) {
  const Ints order = generate(many, [](int i) { return i * 7 % many; });
  Ints a(many, 1);
  kernel({"a", "order"},
         [](Value p, Value o) { parallel(o.size(), [&](Value i) { unique(p[o[i]]) += o[i]; }); })(device(), a, order);
  EXPECT_EQ(a, generate(many, [](int i) { return i + 1; }));
}

TEST(Races, ChangingAnOuterVariablePointsToTheReduceClause) {
  const auto change_inside = [] {
    Var total = 0;
    parallel(4, [&](Value) { total += 1; });
  };
  EXPECT_THAT(refusal(change_inside), Reports(Fault::race, "reduce clause"));
  EXPECT_THAT(refusal([&] { parallel(4, [&](Value) { change_inside(); }); }), Reports(Fault::race, "reduce clause"));
}

TEST_P(EveryDevice, ReadingWhatAnotherIterationWritesIsRefusedButDisjointShiftsRun) {
  const Kernel shift = kernel({"a", "by", "count"}, [](Value a, Value by, Value count) {
    parallel(range(by, by + count), [&](Value i) { a[i] = a[i - by]; });
  });
  Ints a = iota(100);
  EXPECT_THAT(error_of([&] { shift(device(), a, 1, 99); }), Reports(Fault::race, "a[]"));
  EXPECT_EQ(error_of([&] { shift(device(), a, 40, 41); }).fault(), Fault::race);
  shift(device(), a, 0, 100);
  EXPECT_EQ(a, iota(100));
  shift(device(), a, 50, 50);
  EXPECT_EQ(a, generate(100, [](int i) { return i % 50; }));

  kernel({"a"}, [](Value p) { parallel(50, [&](Value i) { p[2 * i + 1] = p[2 * i]; }); })(device(), a);
  EXPECT_EQ(a, generate(100, [](int i) { return i % 50 / 2 * 2; }));
}

TEST(Races, OtherCertainRacesAreRefused) {
  Ints cells(25);
  const auto fault = [&](const Body &statements) {
    const Kernel k("test", {"g"}, [&](Value g) { parallel(4, [&](Value i) { statements(g, i); }); });
    return error_of([&] { k(cpu(), View<int, 2>(cells.data(), {5, 5})); }).fault();
  };
  EXPECT_EQ(fault([](Value g, Value i) { g(0, i) = g(0, i + 1); }), Fault::race);
  EXPECT_EQ(fault([](Value g, Value i) { g(0, i) = g(0, 3 - i); }), Fault::race);
  EXPECT_EQ(fault([](Value g, Value i) { g(0, i) -= g(0, 0); }), Fault::race);
  EXPECT_EQ(fault([](Value g, Value i) { parallel(4, [&](Value j) { g(i, j) = g(j, i); }); }), Fault::race);
  EXPECT_EQ(fault([](Value g, Value) { g(0, 0) = g(0, 0) + 1; }), Fault::race);
}

} // namespace
} // namespace ravel::test
