// option<T> in kernels, and std::optional in place.

#include "unittests/support/devices.h"

#include <numeric>

namespace ravel::test {
namespace {

using std::nullopt;
using testing::ElementsAre;
using testing::HasSubstr;

using Ints = std::vector<int>;
using MaybeInts = std::vector<std::optional<int>>;
using MaybeRows = std::vector<std::optional<Ints>>;

struct Point {
  int x, y;
  bool operator==(const Point &) const = default;
};
RAVEL_STRUCT(Point, x, y);

struct Event {
  std::optional<std::string> name;
  std::optional<std::array<Ints, 2>> sides;
  std::optional<std::optional<Point>> vertex;
  bool operator==(const Event &) const = default;
};
RAVEL_STRUCT(Event, name, sides, vertex);

/// Fills the payload of a null with bytes that crash whatever follows them.
template <class T> void spoil(std::optional<T> &option) {
  auto *bytes = reinterpret_cast<unsigned char *>(&option);
  std::iota(bytes, bytes + sizeof(T), 0x41);
}

MaybeRows spoiled_rows() {
  MaybeRows rows{Ints{1, 2}, nullopt, Ints{}, Ints{5}};
  spoil(rows[1]);
  return rows;
}

TEST_P(EveryDevice, AnOptionIsTestedAndGivenAFallback) {
  const MaybeInts in{4, nullopt, 0};
  Ints out(3);
  kernel({"in", "out"}, [](Value in, Value out) {
    parallel(in.size(), [&](Value i) { out[i] = value_or(in[i], -1) + select(is_null(in[i]), 100, 0); });
  })(device(), in, out);
  EXPECT_THAT(out, ElementsAre(4, 99, 0));
}

TEST_P(EveryDevice, AValueThatIsNoOptionIsNeverNull) {
  const Kernel k = kernel({"x"}, [](Value x) { return select(is_null(x), 0, value(x) + value_or(x, 1)); });
  EXPECT_EQ(k(device(), 4).as<int>(), 8);
}

TEST_P(EveryDevice, TheValueOfANullIsAnErrorWithLineAndPath) {
  const MaybeInts in{4, nullopt};
  Ints out(2);
  const unsigned line = __LINE__ + 2;
  const Kernel k = kernel({"in", "out"}, [](Value in, Value out) {
    parallel(in.size(), [&](Value i) { out[i] = value(in[i]); }); // the line
  });
  const Error error = error_of([&] { k(device(), in, out); });
  EXPECT_EQ(error.kernel(), "test");
  EXPECT_EQ(error.diagnostics().front().path, "in[]");
  EXPECT_EQ(error.diagnostics().front().line, line);
  EXPECT_THAT(error.what(), HasSubstr("is null"));
}

TEST_P(EveryDevice, ValuesOptionsAndNullAreStoredInAnOptionInEveryLayout) {
  const Kernel k = kernel({"a"}, [](Value a) {
    a[0] = null();
    a[1] = 7;
    a[2] = a[3];
    a[3] = some(9);
  });
  MaybeInts start{1, nullopt, 3, nullopt};
  for (const Array &a :
       {to(device(), start), to(device(), start, Layout::aos()), to(device(), start, Layout::aosoa(3)), view(start)}) {
    k(device(), Array(a)); // a const Array would be read-only
    EXPECT_THAT(a.as<MaybeInts>(), ElementsAre(nullopt, 7, nullopt, 9));
  }
}

TEST_P(EveryDevice, NullMeetsAnyTypeInAChoice) {
  std::vector<std::optional<Point>> points(3);
  std::vector<std::optional<float>> halves(3);
  kernel({"points", "halves"}, [](Value points, Value halves) {
    parallel(3, [&](Value i) {
      const Value n = cast(Scalar::i32, i);
      points[i] = if_(i == 1, [&] { return null(); }, [&] { return record({{"y", n * 2}, {"x", 5}}); });
      halves[i] = select(i > 0, 0.5, null());
    });
  })(device(), points, halves);
  EXPECT_THAT(points, ElementsAre(Point{5, 0}, nullopt, Point{5, 4}));
  EXPECT_THAT(halves, ElementsAre(nullopt, 0.5F, 0.5F));
}

TEST_P(EveryDevice, AVariableHoldsAnOptionAndAKernelReturnsIt) {
  const Kernel last_negative = kernel({"a"}, [](Value a) {
    Var found(Type::option(Scalar::i32), null());
    for_each(a, [&](Value x) { if_(x < 0, [&] { found = x; }); });
    return Value(found);
  });
  EXPECT_EQ(last_negative(device(), Ints{-1, 2, -3, 4}).as<std::optional<long>>(), -3);
  EXPECT_EQ(last_negative(device(), Ints{1}).as<std::optional<int>>(), nullopt);
  EXPECT_EQ(error_of([&] { last_negative(device(), Ints{-1}).as<int>(); }).fault(), Fault::type);
}

TEST_P(EveryDevice, AnOptionalIsPassedByValue) {
  const Kernel k = kernel({"x"}, [](Value x) { return value_or(x, 3); });
  EXPECT_EQ(k(device(), std::optional(8)).as<int>(), 8);
  EXPECT_EQ(k(device(), std::optional<int>()).as<int>(), 3);
}

TEST_P(EveryDevice, TheListsOfANullAreNeverFollowed) {
  MaybeRows rows = spoiled_rows();
  Ints step{10};
  kernel({"rows", "step"}, [](Value rows, Value step) {
    parallel(rows.size(), [&](Value i) {
      if_(!is_null(rows[i]), [&] {
        const Value row = value(rows[i]);
        for_(row.size(), [&](Value k) { row[k] += step[0]; });
      });
    });
  })(device(), rows, std::span(step));
  EXPECT_THAT(rows, ElementsAre(Ints{11, 12}, nullopt, Ints{}, Ints{15}));
}

TEST_P(EveryDevice, AnOptionalContainerIsAnArgument) {
  const Kernel add = kernel({"out", "extra"}, [](Value out, Value extra) {
    parallel(2, [&](Value i) {
      for_(out.size(), [&](Value k) { if_((k == i) & (!is_null(extra)), [&] { out[i] += value(extra)[0]; }); });
    });
  });
  Ints out{1, 2};
  int ten = 10;
  std::optional<Ints> list;
  std::optional<std::span<int, 1>> span;
  spoil(list);
  spoil(span);
  add(device(), out, list);
  add(device(), out, span);
  add(device(), out, list = Ints{100});
  add(device(), out, span = std::span<int, 1>(&ten, 1));
  EXPECT_THAT(out, ElementsAre(111, 112));
}

TEST_P(EveryDevice, AKernelCopiesOptionalListsButCannotMakeThemNullOrNot) {
  const Kernel assign =
      kernel({"to", "from"}, [](Value to, Value from) { parallel(to.size(), [&](Value i) { to[i] = from[i]; }); });
  MaybeRows rows = spoiled_rows();
  assign(device(), rows, MaybeRows{Ints{7, 8}, nullopt, Ints{}, Ints{9}});
  EXPECT_THAT(rows, ElementsAre(Ints{7, 8}, nullopt, Ints{}, Ints{9}));
  EXPECT_THAT(error_of([&] { assign(device(), rows, MaybeRows(4)); }).what(), HasSubstr("cannot make it null or not"));
  EXPECT_THAT(error_of([&] { kernel({"a"}, [](Value a) { a[0] = null(); })(device(), rows); }).what(),
              HasSubstr("cannot make it null or not"));
}

TEST_P(EveryDevice, OptionsSurviveARoundTripThroughEveryLayout) {
  std::vector<Event> events{{}, {"a name too long to be stored inline", {{Ints{1}, Ints{2, 3}}}, Point{4, 5}}, {}};
  events[2].vertex.emplace();
  spoil(events[0].name);
  spoil(events[0].sides);
  for (const Layout &layout : {Layout::soa(), Layout::aos(), Layout::aosoa(2)})
    EXPECT_EQ(to(device(), events, layout).as<std::vector<Event>>(), events);
  EXPECT_THAT(zeros(device(), type_of<Event>(), {2}).as<std::vector<Event>>(), ElementsAre(Event{}, Event{}));
}

TEST_P(EveryDevice, AFieldOfAnOptionIsAnOptionThatKeepsItsNulls) {
  using Points = std::vector<std::optional<Point>>;
  Points points{Point{1, 2}, nullopt};
  for (const Array &all : {to(device(), points), view(points)}) {
    kernel({"x"}, [](Value x) { x[0] = 7; })(device(), all.field("x"));
    copy(MaybeInts{8, nullopt}, all.field("y"));
    EXPECT_EQ(error_of([&] { copy(MaybeInts{0, 0}, all.field("y")); }).fault(), Fault::unequal_length);
    EXPECT_THAT(all.as<Points>(), ElementsAre(Point{7, 8}, nullopt));
    const auto fill_null = [&] {
      kernel({"x"}, [](Value x) { x[1] = 7; })(device(), all.field("x"));
      all.as<Points>(); // a launch on device arrays reports at the next read
    };
    EXPECT_THAT(error_of(fill_null).what(), HasSubstr("cannot make it null or not"));
  }
}

TEST(Options, ACopyMakesStringsNullOrNotButNeverLists) {
  using Names = std::vector<std::optional<std::string>>;
  Names names{nullopt, "old", nullopt};
  spoil(names[2]);
  copy(Names{nullopt, "new"}, zip({{"name", view(names).slice(1, 3)}}).field("name"));
  EXPECT_THAT(names, ElementsAre(nullopt, nullopt, "new"));
  MaybeRows rows = spoiled_rows();
  EXPECT_EQ(error_of([&] { copy(MaybeRows(4), rows); }).fault(), Fault::unequal_length);
}

TEST(Options, ABenchmarkCopiesNullsWithoutFollowingThem) {
  const Kernel first("first", {"rows"}, [](Value rows) { return value(rows[0])[0]; });
  EXPECT_NO_THROW(benchmark({.seconds = 0.001}, first, cpu(), spoiled_rows()));
}

TEST(Options, PathsNameTheValueAsTheOptionItself) { EXPECT_EQ(validate<Event>("event").front().path, "event.name"); }

TEST(Options, UsingOneAsItsValueSaysToUnwrapIt) {
  MaybeInts options{1};
  Ints plain{1};
  const auto expect_refused = [&](void (*body)(Value, Value)) {
    const Kernel k("test", {"a", "plain"}, [body](Value a, Value b) { body(a, b); });
    EXPECT_THAT(error_of([&] { k(cpu(), options, plain); }).what(), HasSubstr("unwrap it"));
  };
  expect_refused([](Value a, Value) { a[0] = a[0] + 1; });
  expect_refused([](Value a, Value) { a[0] += 1; });
  expect_refused([](Value a, Value) { if_(a[0], [] {}); });
  expect_refused([](Value a, Value) { select(a[0], 1, 2); });
  expect_refused([](Value a, Value) { a[0]["has_value"] = false; });
  expect_refused([](Value a, Value) { a[0][0] = 1; });
  expect_refused([](Value a, Value b) { b[0] = a[0]; });
  expect_refused([](Value a, Value b) { b[0] = a[0]["value"]; });
}

} // namespace
} // namespace ravel::test
