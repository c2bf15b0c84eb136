// Records, tuples, fixed arrays, snapshots, variables, helper functions and returned values.

#include "unittests/kernels-ir/support.h"

namespace ravel::test {
namespace {

struct Point {
  int x;
  float y;
  bool operator==(const Point &) const = default;
};
struct Flipped {
  double y;
  std::int64_t x;
};
struct Shape {
  Point corner;
  std::tuple<int, Point> pair;
  std::array<int, 3> sides;
};
struct Track {
  int id;
  Ints hits;
};
RAVEL_STRUCT(Point, x, y);
RAVEL_STRUCT(Flipped, y, x);
RAVEL_STRUCT(Shape, corner, pair, sides);
RAVEL_STRUCT(Track, id, hits);

std::vector<Point> points() {
  return generate<Point>(many, [](int i) { return Point{i, 0.5f * i}; });
}

TEST_P(EveryDevice, RecordsMatchByNameAndScalarsBroadcast) {
  const std::vector<Point> in = points();
  std::vector<Flipped> out(many);
  kernel({"in", "out"}, [](Value p, Value q) {
    parallel(p.size(), [&](Value i) {
      q[i] = -p[i] * 2 + record({{"y", 0.25}, {"x", 10}});
      q[i] += 1;
    });
  })(device(), in, out);
  for (int i = 0; i < many; ++i) {
    EXPECT_EQ(out[i].x, 11 - 2 * i);
    EXPECT_EQ(out[i].y, 1.25 - i);
  }
}

TEST_P(EveryDevice, AValueIsASnapshotSoASwapWorks) {
  std::vector<Point> a = points();
  kernel({"a"}, [](Value p) {
    parallel(p.size() / 2, [&](Value i) {
      const Value held = p[i];
      p[i] = p[p.size() - 1 - i];
      p[p.size() - 1 - i] = held;
    });
  })(device(), a);
  std::ranges::reverse(a);
  EXPECT_EQ(a, points());
}

TEST_P(EveryDevice, AnAssignmentReadsAllOfItsRightSideFirst) {
  std::vector<std::pair<int, int>> a(many, {1, 2});
  kernel({"a"}, [](Value p) { parallel(p.size(), [&](Value i) { p[i] = tuple({p[i][1], p[i][0]}); }); })(device(), a);
  EXPECT_THAT(a, Each(std::pair(2, 1)));
}

TEST_P(EveryDevice, TheListsOfASnapshotStayViews) {
  std::vector<Track> tracks{{1, {10, 20}}, {2, {30}}};
  kernel({"tracks"}, [](Value t) {
    parallel(t.size(), [&](Value i) {
      const Value before = t[i];
      t[i]["id"] = 0;
      t[i]["hits"][0] = 5;
      before["hits"][0] += before["id"];
    });
  })(device(), tracks);
  EXPECT_THAT(tracks[0].hits, ElementsAre(6, 20));
  EXPECT_THAT(tracks[1].hits, ElementsAre(7));
}

TEST_P(EveryDevice, ACopyOfAVarIsAnotherVariable) {
  const Result result = kernel({"n"}, [](Value n) {
    Var first = n;
    Var second = first;
    const Value earlier = first;
    first += 1;
    second *= 3;
    Var third = 0;
    third = second;
    second = -1;
    return tuple({earlier, first, second, third});
  })(device(), 5);
  EXPECT_EQ((result.as<std::tuple<int, int, int, int>>()), std::tuple(5, 6, -1, 15));
}

TEST_P(EveryDevice, SwapExchangesVariablesAndPlacesAtRunTime) {
  Ints a = iota(many);
  kernel({"a"}, [](Value p) {
    parallel(p.size(), [&](Value i) {
      Var low = -1;
      Var high = -2;
      if_(i % 2 == 0, [&] { swap(low, high); });
      if_(i % 3 == 0, [&] { swap(low, p[i]); });
    });
  })(device(), a);
  EXPECT_EQ(a, generate(many, [](int i) { return i % 3 != 0 ? i : i % 2 == 0 ? -2 : -1; }));
}

TEST(Values, StdSwapOfVarsIsRefusedRatherThanWrong) {
  EXPECT_THAT(refusal([] {
                Var a = 1;
                Var b = 2;
                std::swap(a, b);
              }),
              Reports(Fault::scope, "ravel::swap"));
  EXPECT_THAT(refusal([] {
                Var pair = tuple({1, 2});
                Place a = pair[0];
                Place b = pair[1];
                std::swap(a, b);
              }),
              Reports(Fault::scope, "ravel::swap"));
}

TEST_P(EveryDevice, FixedArraysTakeRunTimeIndicesAsValuesAndAsVars) {
  std::vector<std::array<int, 3>> out(many);
  kernel({"out"}, [](Value o) {
    parallel(o.size(), [&](Value i) {
      Var grid = zero(Type::fixed_array(type_of<std::array<Point, 3>>(), 2));
      for_(i % 7, [&](Value k) { grid[k % 2][k % 3]["x"] += fixed_array({1, 10, 100, 1000})[k % 4]; });
      for_(3, [&](Value k) { o[i][k] = grid[i % 2][k]["x"]; });
    });
  })(device(), out);
  for (int i = 0; i < many; ++i) {
    std::array<std::array<int, 3>, 2> grid{};
    for (int k = 0; k < i % 7; ++k)
      grid[k % 2][k % 3] += std::array{1, 10, 100, 1000}[k % 4];
    EXPECT_EQ(out[i], grid[i % 2]) << i;
  }
}

TEST_P(EveryDevice, ASnapshotOfRecordsWithListsTakesARunTimeIndex) {
  const std::vector<std::array<Track, 2>> in(many, {Track{1, {10}}, Track{2, {20, 30}}});
  Longs out(many);
  kernel({"in", "out"}, [](Value p, Value o) {
    parallel(p.size(), [&](Value i) {
      const Value both = p[i];
      o[i] = both[i % 2]["id"] + sum(both[i % 2]["hits"]);
    });
  })(device(), in, out);
  EXPECT_EQ(out, generate<std::int64_t>(many, [](int i) { return i % 2 == 0 ? 11 : 52; }));
}

TEST_P(EveryDevice, LongFixedArraysAreCopiedAndUpdatedWhole) {
  std::vector<std::array<int, 40>> a(19);
  std::vector<std::array<std::int64_t, 40>> b(19);
  std::iota(a[18].begin(), a[18].end(), 0);
  kernel({"a", "b"}, [](Value from, Value to) {
    parallel(from.size(), [&](Value i) {
      to[i] = from[i];
      to[i] += 2;
    });
  })(device(), a, b);
  EXPECT_THAT(b[0], Each(2));
  EXPECT_THAT(b[18], testing::ElementsAreArray(generate(40, [](int k) { return k + 2; })));
}

Value add_leaves(const Place &place) {
  if (place.type().kind() == Kind::scalar)
    return cast<double>(place);
  Var total = 0.0;
  for (const std::string &name : fields(place))
    total += add_leaves(place[name]);
  if (place.type().rank() > 0)
    for_each(place, [&](Place item) { total += add_leaves(item); });
  return total;
}

TEST_P(EveryDevice, AHelperWalksFieldsByRecursion) {
  const auto shapes = generate<Shape>(many, [](int i) { return Shape{{i, 0.5f}, {1, {2, 0.25f}}, {10, 20, i}}; });
  std::vector<double> totals(many);
  kernel({"shapes", "totals"}, [](Value s, Value t) { parallel(s.size(), [&](Value i) { t[i] = add_leaves(s[i]); }); })(
      device(), shapes, totals);
  EXPECT_EQ(totals, generate<double>(many, [](int i) { return 33.75 + 2 * i; }));
}

Value factorial(Value n) {
  return if_(n <= 1, [&] { return n; }, [&] { return n * factorial(n - 1); });
}

TEST_P(EveryDevice, AHelperMayRecurseOnAConstantButNotOnData) {
  const Kernel k = kernel({"n"}, [](Value n) { return factorial(n); });
  EXPECT_EQ(k(device(), constant(5)).as<int>(), 120);
  EXPECT_EQ(k(device(), constant(6)).as<int>(), 720);
  EXPECT_EQ(k.compilations(), 2);
  EXPECT_THAT(error_of([&] { k(device(), 5); }), Reports(Fault::endless_recursion, "values_test.cpp"));
}

Value countdown(Value n) { return n.known() == 0 ? n : countdown(n - 1) + 1; }

TEST(Values, RecursionWithoutABranchIsStoppedBeforeTheStackEnds) {
  const Kernel k("k", {"n"}, [](Value n) { return countdown(n); });
  EXPECT_EQ(error_of([&] { k(cpu(), 3); }).fault(), Fault::endless_recursion);
  EXPECT_EQ(k(cpu(), constant(3)).as<int>(), 3);
}

TEST_P(EveryDevice, AKernelReturnsNestedPlainValues) {
  const std::vector<Shape> shapes{{{1, 2}, {3, {4, 5}}, {6, 7, 8}}};
  const Result result = kernel({"shapes"}, [](Value s) { return s[0]; })(device(), shapes);
  EXPECT_EQ(result.type(), type_of<Shape>());
  EXPECT_EQ(result["pair"]["1"].as<Point>(), (Point{4, 5}));
  EXPECT_EQ(result["corner"].as<Flipped>().y, 2);
  EXPECT_THAT(result.as<Shape>().sides, ElementsAre(6, 7, 8));
  EXPECT_THAT(error_of([&] { result["corner"]["y"].as<int>(); }), Reports(Fault::type, "f32"));
  EXPECT_THAT(error_of([&] { result["cornr"]; }), Reports(Fault::unknown_field, "corner"));
}

TEST(Values, OnlyAPlainValueCanBeReturned) {
  Ints a{1};
  EXPECT_THAT(error_of([&] { Kernel("k", {"a"}, [](Value p) { return p; })(cpu(), a); }),
              Reports(Fault::type, "returned"));
  const Result nothing = run([] {});
  EXPECT_FALSE(nothing.has_value());
  EXPECT_THAT(error_of([&] { nothing.as<int>(); }), Reports(Fault::type, "nothing"));
}

TEST_P(EveryDevice, AssigningAListCopiesItsItemsAndChecksItsLength) {
  const Kernel assign =
      kernel({"from", "to"}, [](Value from, Value to) { parallel(to.size(), [&](Value i) { to[i] = from[i]; }); });
  std::vector<Ints> from = generate<Ints>(many, [](int i) { return iota(i % 5); });
  std::vector<Ints> to = generate<Ints>(many, [](int i) { return Ints(i % 5, -1); });
  assign(device(), from, to);
  EXPECT_EQ(to, from);

  from[77].push_back(0);
  const Diagnostic failure = error_of([&] { assign(device(), from, to); }).diagnostics().front();
  EXPECT_EQ(failure.fault, Fault::unequal_length);
  EXPECT_EQ(failure.path, "to[]");
  EXPECT_EQ(to[77].size(), 2);
}

Error refusal_on_points(const Body &body) {
  std::vector<Point> list(2);
  Point one{};
  return error_of([&] { Kernel("test", {"list", "one"}, body)(cpu(), list, one); });
}

TEST(Values, AWriteThatWouldBeLostIsRefused) {
  EXPECT_THAT(refusal_on_points([](Value, Value one) { one["x"] = 1; }), Reports(Fault::read_only, "one.x"));
  EXPECT_THAT(refusal_on_points([](Value list, Value) { Value(list[0])["x"] += 1; }),
              Reports(Fault::read_only, "snapshot"));
  EXPECT_THAT(refusal_on_points([](Value, Value one) { fixed_array({1, 2})[one["x"]] = 1; }),
              Reports(Fault::read_only, "snapshot"));
  const Ints fixed{1};
  EXPECT_THAT(error_of([&] { Kernel("k", {"a"}, [](Value a) { a[0] = 2; })(cpu(), fixed); }),
              Reports(Fault::read_only, "const"));
}

TEST(Values, AValueCannotLeaveTheBlockThatMadeIt) {
  const std::vector<std::function<void(Value, Value)>> uses{
      [](Value x, Value list) { list[0]["y"] = x; }, [](Value x, Value) { x + 1; },
      [](Value x, Value list) { list[x]; },          [](Value x, Value) { cast<float>(x); },
      [](Value x, Value) { for_(x, [](Value) {}); }, [](Value x, Value) { Var{tuple({x})}; },
      [](Value x, Value) { if_(x > x, [] {}); },     [](Value x, Value) { 1 << x; }};
  for (const auto &use : uses)
    EXPECT_THAT(refusal_on_points([&](Value list, Value) {
                  std::optional<Value> escaped;
                  for_(2, [&](Value i) { escaped.emplace(i); });
                  use(*escaped, list);
                }),
                Reports(Fault::scope, "outside the block"));
  EXPECT_THAT(refusal_on_points([](Value, Value one) {
                std::optional<Var> escaped;
                if_(one["x"] > 0, [&] { escaped.emplace(1); });
                *escaped = 2;
              }),
              Reports(Fault::scope, "outside the block"));
}

TEST(Values, AValueCannotLeaveItsKernel) {
  std::optional<Value> kept;
  run([&] { kept.emplace(1); });
  EXPECT_THAT(error_of([&] { -*kept; }), Reports(Fault::scope, "outside a kernel"));
  EXPECT_THAT(refusal([&] { -*kept; }), Reports(Fault::scope, "another run"));
}

TEST(Values, AnUnknownFieldIsReportedWithTheNearestName) {
  std::vector<Track> tracks;
  const Kernel k("k", {"tracks"}, [](Value t) { t[0]["hist"]; });
  const unsigned line = __LINE__ - 1;
  const Diagnostic failure = error_of([&] { k(cpu(), tracks); }).diagnostics().front();
  EXPECT_EQ(failure.fault, Fault::unknown_field);
  EXPECT_THAT(failure.advice, HasSubstr("'hits'"));
  EXPECT_EQ(failure.line, line);
}

TEST(Values, BodiesMustTakeAsManyValuesAsTheyAreGiven) {
  EXPECT_EQ(error_of([] { Kernel("k", {"a"}, [](Value) {})(cpu(), 1, 2); }).fault(), Fault::argument_count);
  EXPECT_EQ(error_of([] { Kernel("k", {"a"}, [](Value, Value) {})(cpu(), 1); }).fault(), Fault::argument_count);
  EXPECT_EQ(refusal([] { parallel({2, 3}, [](Value) {}); }).fault(), Fault::argument_count);
}

} // namespace
} // namespace ravel::test
