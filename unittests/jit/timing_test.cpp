// What profiles, benchmarks and sweeps do and say. Nothing here depends on how long anything takes.

#include "unittests/support/samples.h"

namespace ravel::test {

/// A container that only its functions describe.
struct Hidden {
  std::vector<int> values;
};

} // namespace ravel::test

template <> struct ravel::Container<ravel::test::Hidden> {
  static constexpr auto data = [](const test::Hidden &hidden) { return const_cast<int *>(hidden.values.data()); };
  static constexpr auto extents = [](const test::Hidden &hidden) { return hidden.values.size(); };
};

namespace ravel::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const BenchmarkOptions briefly{.seconds = 0};

/// Fails unless it finds the data of `make_bodies`, which it then spoils.
void check_and_spoil(Value bodies) {
  parallel(bodies.size(), [&](Value i) {
    assert_(bodies[i]["energy"] == -1);
    assert_(bodies[i]["hits"].size() == i % 4);
    bodies[i]["energy"] = 5;
    for_each(bodies[i]["hits"], [&](const Place &hit) {
      assert_(hit == bodies[i]["pos"]["x"]);
      hit = -7;
    });
  });
}

/// Fails unless its arguments are the very same.
void expect_aliases(Value a, Value b) {
  for_(a.size(), [&](Value i) {
    a[i] = b[i] + 1;
    assert_(a[i] == b[i]);
  });
}

TEST_P(EveryDevice, AProfileIsARealLaunch) {
  const Kernel k = kernel({"items"}, [](Value items) {
    add_one(items);
    return sum(items);
  });
  std::vector<int> items(10);
  const Profile first = profile(k, device(), items);
  EXPECT_THAT(items, Each(1));
  EXPECT_EQ(first.result.as<std::int64_t>(), 10);
  EXPECT_TRUE(first.compiled);
  EXPECT_EQ(first.upload > 0, device().is_gpu());
  EXPECT_EQ(first.download > 0, device().is_gpu());
  EXPECT_THAT(profile(k, device(), items).text(), HasSubstr("compiled already"));
}

TEST_P(EveryDevice, EachLaunchOfABenchmarkGetsAFreshCopy) {
  const Kernel k = kernel({"bodies"}, check_and_spoil);
  std::vector<Body> bodies = make_bodies(21);
  const Benchmark timed = benchmark(briefly, k, device(), bodies);
  EXPECT_EQ(bodies, make_bodies(21));
  EXPECT_TRUE(timed.restores);
  EXPECT_EQ(timed.count, 3);
  EXPECT_LE(timed.best, timed.median);
  EXPECT_EQ(k.compilations(), 1);
}

TEST_P(EveryDevice, ABenchmarkKeepsTheLayoutOfAnArray) {
  for (const auto &[name, layout] : every_layout()) {
    SCOPED_TRACE(name);
    const Kernel k = kernel({"bodies"}, check_and_spoil);
    Array bodies = to(device(), make_bodies(21), layout);
    benchmark(briefly, k, device(), bodies);
    EXPECT_EQ(bodies.as<std::vector<Body>>(), make_bodies(21));
    EXPECT_EQ(k.compilations(), 1);
  }
}

TEST_P(EveryDevice, CopiesForTimingKeepTheirAliasing) {
  const Kernel k = kernel({"a", "b"}, expect_aliases);
  std::vector<int> items = counting(9);
  EXPECT_TRUE(benchmark(briefly, k, device(), items, std::span(items)).restores);
  sweep(briefly, k, device(), items, items);
  EXPECT_EQ(items, counting(9));
}

TEST(Benchmarks, LeaveEveryKindOfBorrowedDataAlone) {
  const Kernel k("add_one", {"items"}, [](Value items) { for_each(items, add_one_below); });
  std::vector<int> items = counting(12);
  const std::vector<int> offsets{0, 5, 5, 12};
  Hidden hidden{counting(12)};
  std::vector<std::span<int>> rows{std::span(items).last(3), {}, std::span(items).first(4)};
  int fixed[2][2] = {};
  benchmark(briefly, k, cpu(), View<int, 1>(&items.back(), {6}, {-2}));
  benchmark(briefly, k, cpu(), lists(view(offsets), view(items)));
  benchmark(briefly, k, cpu(), rows);
  benchmark(briefly, k, cpu(), hidden);
  benchmark(briefly, k, cpu(), fixed);
  benchmark(briefly, k, cpu(), std::vector<int>());
  EXPECT_EQ(items, counting(12));
  EXPECT_EQ(hidden.values, counting(12));
  EXPECT_THAT(fixed, Each(Each(0)));
}

TEST(Benchmarks, DoNotFollowThePayloadOfANullOption) {
  std::vector<std::optional<std::vector<int>>> rows{counting(3), counting(99), counting(2)};
  rows[1].reset();
  const Kernel k("count", {"rows"}, [](Value all) { return all.size(); });
  EXPECT_EQ(benchmark(briefly, k, cpu(), rows).count, 3);
  EXPECT_THAT(draw_layout(rows), HasSubstr("20 bytes in 2 pieces"));
}

TEST(Benchmarks, DoNotRestoreWhatIsOnlyWritten) {
  std::vector<bool> dest(9);
  const std::vector<bool> src(9, true);
  EXPECT_FALSE(benchmark(briefly, Kernel("assign", {"dest", "src"}, assign_items), cpu(), dest, src).restores);
  EXPECT_THAT(dest, Each(false));
}

TEST_F(CudaSimulator, ItsTimesAreLabelled) {
  const Kernel k("add_one", {"items"}, add_one);
  std::vector<int> items(4);
  const Sweep swept = sweep(briefly, k, cuda(), items);
  for (const std::string &text :
       {profile(k, cuda(), items).text(), benchmark(briefly, k, cuda(), items).text(), swept.chart()})
    EXPECT_THAT(text, HasSubstr("not speeds"));
  EXPECT_THAT(swept.json(), HasSubstr(R"("simulated": true)"));
  EXPECT_THAT(profile(k, cpu(), items).text(), Not(HasSubstr("not speeds")));
}

TEST(Sweeps, CrossLayoutsWithConstants) {
  const Kernel k("spoil", {"bodies", "const n"}, [](Value bodies, Value) { check_and_spoil(bodies); });
  std::vector<Body> bodies = make_bodies(21);
  std::vector<int> progress;
  const BenchmarkOptions options{0, [&](int done, int total, std::string_view) { progress.push_back(done - total); }};
  std::vector<std::string> names;
  for (const Sweep::Row &row : sweep(options, k, cpu(), bodies, 2).rows) {
    names.push_back(row.layout + (row.constants ? "!" : ""));
    EXPECT_EQ(row.count, 3) << row.problem;
  }
  EXPECT_THAT(names, ElementsAre("as given!", "as given", "aos!", "aos", "soa!", "soa", "aosoa(8)!", "aosoa(8)",
                                 "aosoa(16)!", "aosoa(16)"));
  EXPECT_EQ(bodies, make_bodies(21));
  EXPECT_TRUE(std::ranges::is_sorted(progress));
  EXPECT_EQ(progress.back(), 0);
}

TEST(Sweeps, SayWhichRowsNeedTheirConstants) {
  const Kernel k("pick", {"pair", "const n"}, [](Value pair, Value n) { return Value(pair[n]); });
  const Sweep swept = sweep(briefly, k, cpu(), std::tuple(1, 2.5), 1);
  EXPECT_EQ(swept.rows[0].problem, "");
  EXPECT_THAT(swept.rows[1].problem, HasSubstr("cannot be traced without its constants"));
  EXPECT_THAT(swept.chart(), HasSubstr(swept.rows[1].problem));
}

TEST(Sweeps, AreShownAsAChartAndAsOneLineOfJson) {
  const Sweep swept{{"a \"b\"", "cpu"},
                    {{{3e-3, 4e-3, 4e-5, 5}, "as given", false, 2e-3}, {{5e-4, 1e-3, 0, 5}, "soa", false, 6e-3, 2}}};
  EXPECT_EQ(swept.chart(), R"(a "b" on cpu
  layout    constants  time per launch           median  spread  compile  pays off
  as given  none       ████████████████████████  4 ms    ±1.0%   2 ms     -
  soa       none       ██████                    1 ms    ±0.0%   6 ms     after 2 launches
)");
  EXPECT_EQ(swept.json(), R"({"kernel": "a \"b\"", "device": "cpu", "simulated": false, "unit": "s", "rows": [)"
                          R"({"layout": "as given", "constants": false, "median": 0.004, "spread": 4e-05, )"
                          R"("best": 0.003, "count": 5, "compile": 0.002, "pays_off_after": null}, )"
                          R"({"layout": "soa", "constants": false, "median": 0.001, "spread": 0, )"
                          R"("best": 0.0005, "count": 5, "compile": 0.006, "pays_off_after": 2}]})");
}

TEST(TimeInTurns, PreparesBeforeEveryRun) {
  std::string order;
  time_in_turns({{[&] { order += 'r'; }, [&] { order += 'p'; }}}, briefly);
  EXPECT_GE(order.size(), 6);
  EXPECT_EQ(2 * occurrences(order, "pr"), order.size());
}

TEST(TimeInTurns, TakesSamplesFromAnActionsOwnClock) {
  double seconds = 0;
  const Timing timing = time_in_turns({{.run = {}, .sample = [&] { return ++seconds; }}}, {.seconds = 0}).front();
  EXPECT_EQ(timing.count, 3);
  EXPECT_EQ(timing.best, 1);
  EXPECT_EQ(timing.median, 2);
}

} // namespace
} // namespace ravel::test
