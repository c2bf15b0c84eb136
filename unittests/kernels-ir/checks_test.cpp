// Checks that fail while a kernel runs, and checks that a launch proves away.

#include "unittests/kernels-ir/support.h"

namespace ravel::test {
namespace {

TEST_P(EveryDevice, AFailedBoundsCheckNamesKernelLinePathIndexAndExtent) {
  std::vector<Ints> rows(many, Ints{1, 2, 3});
  rows[70].pop_back();
  const unsigned line = __LINE__ + 2;
  const Kernel k = kernel({"unused", "rows"}, [](Value, Value r) {
    parallel(r.size(), [&](Value i) { r[i][2] = 9; }); // row 70 is too short
  });
  const Error error = error_of([&] { k(device(), 0, rows); });
  ASSERT_EQ(error.diagnostics().size(), 1);
  const Diagnostic &failure = error.diagnostics().front();
  EXPECT_EQ(error.kernel(), "test");
  EXPECT_EQ(failure.fault, Fault::out_of_range);
  EXPECT_THAT(failure.file, testing::EndsWith("checks_test.cpp"));
  EXPECT_EQ(failure.line, line);
  EXPECT_EQ(failure.path, "rows[]");
  EXPECT_EQ(failure.index, 2);
  EXPECT_EQ(failure.extent, 2);

  rows[70].push_back(0);
  k(device(), 0, rows);
  EXPECT_THAT(rows, Each(ElementsAre(1, 2, 9)));
}

TEST_P(EveryDevice, OfManyFailuresOneRealOneIsReported) {
  const auto rows = generate<Ints>(1000, [](int i) { return Ints(i % 50); });
  const Kernel k = kernel({"rows"}, [](Value r) { return sum(r.size(), [&](Value i) { return r[i][-1 - i]; }); });
  const Diagnostic failure = error_of([&] { k(device(), rows); }).diagnostics().front();
  ASSERT_LT(failure.index.value_or(0), 0);
  EXPECT_EQ(failure.extent, (-1 - *failure.index) % 50);
}

TEST_P(EveryDevice, EveryKindOfArrayIsChecked) {
  Ints cells(6);
  View<int, 2> grid(cells.data(), {2, 3});
  const auto failure = [&](const Body &body) {
    const Diagnostic d = error_of([&] { kernel({"grid", "n"}, body)(device(), grid, 3); }).diagnostics().front();
    EXPECT_EQ(d.fault, Fault::out_of_range);
    return std::pair(d.index.value_or(0), d.extent.value_or(0));
  };
  using testing::Pair;
  EXPECT_THAT(failure([](Value g, Value n) { g(0, n) = 1; }), Pair(3, 3));
  EXPECT_THAT(failure([](Value g, Value n) { g(n, 0) = 1; }), Pair(3, 2));
  EXPECT_THAT(failure([](Value g, Value n) { g(0, 0) = fixed_array({1, 2})[n]; }), Pair(3, 2));
  EXPECT_THAT(failure([](Value, Value n) { Var(fixed_array({1, 2}))[-n] = 0; }), Pair(-3, 2));
  EXPECT_THAT(failure([](Value g, Value) { g(0, 0) = fixed_array({1, 2})[5]; }), Pair(5, 2));
  EXPECT_THAT(cells, Each(0));
}

TEST_P(EveryDevice, IdleLanesNeverFault) {
  const Ints table{10, 20};
  Longs at = generate<std::int64_t>(many, [](int i) { return i % 3 == 2 ? std::int64_t{1} << 40 : i % 3; });
  kernel({"table", "at"}, [](Value t, Value a) {
    parallel(a.size(), [&](Value i) {
      if_(a[i] < 2, [&] {
        assert_(a[i] < 2);
        a[i] = t[a[i]] / (2 - i % 3);
      });
      if_(i < 0, [&] { a[i] = t[1 << 30] / (t[0] - 10); });
    });
  })(device(), table, at);
  EXPECT_EQ(at, generate<std::int64_t>(many, [](int i) { return Longs{5, 20, std::int64_t{1} << 40}[i % 3]; }));
}

TEST_P(EveryDevice, ALoopThatNeverRunsChecksNothing) {
  const Ints none;
  Ints out(many, 1);
  kernel({"none", "out"}, [](Value e, Value o) {
    parallel(o.size(), [&](Value i) { for_(e.size(), [&](Value) { o[i] = e[0] / cast<int>(e.size()); }); });
    parallel(e.size(), [&](Value i) { o[i] = e[5]; });
  })(device(), none, out);
  EXPECT_THAT(out, Each(1));
}

TEST_P(EveryDevice, IntegerDivisionByZeroIsReported) {
  Ints a(many, 1);
  a[many - 1] = 0;
  for (const Formula &divide :
       std::vector<Formula>{[](Value x, Value y) { return x / y; }, [](Value x, Value y) { return mod(x, y); },
                            [](Value x, Value) { return x % 0; }})
    EXPECT_THAT(error_of([&] { tabulate<int>(device(), options(), a, a, {divide}); }),
                Reports(Fault::division_by_zero, "checks_test.cpp"));
}

TEST_P(EveryDevice, AFailedAssertionCarriesItsMessage) {
  const Kernel k = kernel({"a"}, [](Value a) {
    assert_(a.size() > 1, "too short");
    parallel(a.size(), [&](Value i) { assert_(a[i] >= 0, "negative {item}"); });
  });
  Ints a = iota(many);
  k(device(), a);
  a[100] = -1;
  EXPECT_THAT(error_of([&] { k(device(), a); }), Reports(Fault::assertion, "negative {item}"));
  EXPECT_THAT(error_of([&] { k(device(), Ints{-1}); }), Reports(Fault::assertion, "too short"));
}

TEST_P(EveryDevice, AFailingIterationStopsAndLaterLoopsAreSkipped) {
  const Kernel k = kernel({"a", "later"}, [](Value a, Value later) {
    while_([] { return true; },
           [&] {
             parallel(a.size(), [&](Value i) {
               while_([&] { return i == 40; }, [&] { a[i] = a[i] + 1 + later[a[i] + 1000]; });
               if_(i == 40, [&] { a[i] = -1; });
             });
             parallel(later.size(), [&](Value i) { later[i] = 1; });
             later[0] = 2;
           });
  });
  // Data that stays on the device shows what ran; host data would not come back from a GPU at all.
  Array a = to(device(), Ints(many));
  Array later = to(device(), Ints(many));
  EXPECT_EQ(error_of([&] {
              k(device(), a, later);
              device().wait();
            }).fault(),
            Fault::out_of_range);
  EXPECT_THAT(a.as<Ints>(), Each(0));
  EXPECT_THAT(later.as<Ints>(), Each(0));
}

const auto shifted_copy = [](Value from, Value to, Value shift) {
  parallel(to.size(), [&](Value i) { if_(to[i] == 0, [&] { to[i] = from[i + shift]; }); });
};

TEST_P(EveryDevice, ALaunchThatCannotProveACheckRunsCheckedCode) {
  const Kernel k = kernel({"from", "to", "shift"}, shifted_copy);
  const Ints from = iota(many + 1);
  Ints to(many);
  const auto text = [&](int shift) { return k.specialize(device().target(), from, to, shift).text(Stage::leaf_ir); };
  EXPECT_THAT(text(1), Not(HasSubstr("check_index")));
  EXPECT_THAT(text(2), HasSubstr("check_index"));

  to.back() = -1;
  k(device(), from, to, 2);
  EXPECT_EQ(to, generate(many, [](int i) { return i + 1 < many ? i + 2 : -1; }));
  to.back() = 0;
  EXPECT_EQ(error_of([&] { k(device(), from, to, 2); }).diagnostics().front().index, many + 1);
  k(device(), from, to, 1);
  EXPECT_EQ(to.back(), many);
}

TEST_P(EveryDevice, BoundsChecksCanBeTurnedOff) {
  Options unchecked = options();
  unchecked.bounds_checks = false;
  const Kernel k = kernel({"from", "to", "shift"}, shifted_copy).with(unchecked);
  const Ints from = iota(many);
  Ints to(many);
  to[0] = 7;
  EXPECT_THAT(k.specialize(device().target(), from, to, -1).text(Stage::leaf_ir), Not(HasSubstr("check_index")));
  k(device(), from, to, -1);
  EXPECT_EQ(to, generate(many, [](int i) { return i == 0 ? 7 : i - 1; }));
}

TEST_P(EveryDevice, AnIndexThatWrapsIsNotProvedInRange) {
  const Ints a(300);
  const Kernel k = kernel({"a"}, [](Value p) { return sum(200, [&](Value i) { return p[cast<std::int8_t>(i)]; }); });
  EXPECT_LT(error_of([&] { k(device(), a); }).diagnostics().front().index.value_or(0), 0);
}

} // namespace
} // namespace ravel::test
