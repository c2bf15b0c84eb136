// One kernel on every nesting and layout.

#include "unittests/support/samples.h"

namespace ravel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

struct Triple {
  double a, b, c;
  bool operator==(const Triple &) const = default;
};
struct Wrapped {
  Triple inner;
  bool operator==(const Wrapped &) const = default;
};
RAVEL_STRUCT(Triple, a, b, c);
RAVEL_STRUCT(Wrapped, inner);

TEST_P(EveryDevice, NestedRecordsCopyBetweenEveryPairOfLayouts) {
  std::vector<Wrapped> items(77);
  for (int i = 0; i < 77; ++i)
    items[i] = {{i + 0.25, i + 0.5, i + 0.75}};
  const Kernel assign = kernel({"dest", "src"}, assign_items);
  for (const auto &[from_name, from] : every_layout())
    for (const auto &[to_name, into] : every_layout()) {
      Array dest = zeros(device(), type_of<Wrapped>(), {77}, into);
      assign(device(), dest, to(device(), items, from));
      EXPECT_TRUE(dest.as<std::vector<Wrapped>>() == items) << from_name << " to " << to_name;
    }
}

TEST(NestedData, CopyOfColumnsIsThreeLoadsAndThreeStoresOfPtx) {
  Array dest = zeros(cpu(), type_of<Wrapped>(), {100});
  const Array src = zeros(cpu(), type_of<Wrapped>(), {100});
  const std::string ptx =
      Kernel("assign", {"dest", "src"}, assign_items).specialize(Target::cuda(90), dest, src).text(Stage::ptx);
  // Once for a thread that takes two items, and once for a thread that takes one.
  EXPECT_EQ(occurrences(ptx, "\tld.") - occurrences(ptx, "\tld.param"), 2 * 3) << ptx;
  EXPECT_EQ(occurrences(ptx, "\tst."), 2 * 3) << ptx;
  EXPECT_EQ(occurrences(ptx, ".v2."), 3 + 3) << ptx;
  EXPECT_THAT(ptx, Not(HasSubstr("call")));
  EXPECT_THAT(ptx, Not(HasSubstr(".local")));
}

struct Tagged {
  double a;
  std::string name;
};
struct Middle {
  Tagged inner;
};
struct Outer {
  Middle middle;
};
RAVEL_STRUCT(Tagged, a, name);
RAVEL_STRUCT(Middle, inner);
RAVEL_STRUCT(Outer, middle);

TEST_P(EveryDevice, StringThreeLevelsDownIsRefusedOnlyWhenUsed) {
  std::vector<Outer> dest(19, {{{0, "old"}}});
  const std::vector<Outer> src(19, {{{2.5, "new"}}});
  const Error error = error_of([&] { kernel({"dest", "src"}, assign_items)(device(), dest, src); });
  EXPECT_THAT(paths_of(error.diagnostics()), ElementsAre("dest[].middle.inner.name", "src[].middle.inner.name"));
  EXPECT_EQ(dest[0].middle.inner.a, 0);

  kernel({"dest", "src"}, [](Value d, Value s) {
    parallel(d.size(), [&](Value i) { d[i]["middle"]["inner"]["a"] = s[i]["middle"]["inner"]["a"]; });
  })(device(), dest, src);
  for (const Outer &item : dest) {
    EXPECT_EQ(item.middle.inner.a, 2.5);
    EXPECT_EQ(item.middle.inner.name, "old");
  }
}

void add_product(Value c, Value a, Value b) {
  parallel({c.size(), b[0].size()}, [&](Value i, Value j) {
    for_(b.size(), [&](Value k) {
      if (c.type().element().element() == Scalar::boolean)
        c[i][j] = c[i][j] | (a[i][k] & b[k][j]);
      else
        c[i][j] += a[i][k] * b[k][j];
    });
  });
}

template <class T> void check_product(const Kernel &multiply, Device device) {
  SCOPED_TRACE(type_of<T>().text());
  using Matrix = std::vector<std::vector<T>>;
  constexpr int rows = 5, inner = 3, columns = 19;
  const auto entry = [](int i, int j) { return std::is_same_v<T, bool> ? (i + 2 * j) % 4 == 0 : (7 * i + 5 * j) % 23; };
  Matrix a(rows, std::vector<T>(inner));
  Matrix b(inner, std::vector<T>(columns));
  Matrix c(rows, std::vector<T>(columns));
  Matrix twice = c;
  for (int i = 0; i < rows; ++i)
    for (int j = 0; j < columns; ++j) {
      std::int64_t total = 0;
      for (int k = 0; k < inner; ++k) {
        a[i][k] = static_cast<T>(entry(i, k));
        b[k][j] = static_cast<T>(entry(k, j));
        total += entry(i, k) * entry(k, j);
      }
      twice[i][j] = static_cast<T>(2 * total);
    }
  multiply(device, c, a, b);
  multiply(device, c, a, b);
  EXPECT_TRUE(c == twice);
}

TEST_P(EveryDevice, MatrixProductOnVectorsOfVectorsOfEveryScalar) {
  const Kernel multiply = kernel({"c", "a", "b"}, add_product);
  [&]<class... T>(T...) {
    (check_product<T>(multiply, device()), ...);
  }(bool{}, std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{}, std::uint8_t{}, std::uint16_t{},
    std::uint32_t{}, std::uint64_t{}, float{}, double{});
  EXPECT_EQ(multiply.compilations(), 11);
}

TEST_P(EveryDevice, UnevenRowsChangeTwiceAndKeepTheirLengths) {
  using Rows = std::vector<std::vector<int>>;
  Rows rows{{1}, {2, 3, 4}, {5, 6}};
  const Kernel increment = kernel({"rows"}, add_one);
  increment(device(), rows);
  increment(device(), rows);
  EXPECT_EQ(rows, (Rows{{3}, {4, 5, 6}, {7, 8}}));
}

TEST_P(EveryDevice, VectorsNestedThreeAndFiveDeep) {
  using Rank3 = std::vector<std::vector<std::vector<int>>>;
  using Rank5 = std::vector<std::vector<Rank3>>;
  const auto rank3 = [](int k) { return Rank3{{{k, k + 1}, {}}, {}, {counting(21, k), {k + 7}, {k - 1}}}; };
  const auto rank5 = [&](int k) { return Rank5{{rank3(k), {}}, {}, {rank3(k + 50), rank3(k + 90)}}; };
  Rank3 three = rank3(0);
  Rank5 five = rank5(0);
  const Kernel increment = kernel({"items"}, add_one);
  for (int launch = 0; launch < 2; ++launch) {
    increment(device(), three);
    increment(device(), five);
  }
  EXPECT_TRUE(three == rank3(2));
  EXPECT_TRUE(five == rank5(2));
}

TEST_P(EveryDevice, ViewsOfRankThreeAndFive) {
  const Kernel add_position = kernel({"grid"}, [](Value grid) {
    std::vector<Range> axes;
    axes.reserve(grid.type().rank());
    for (int axis = 0; axis < grid.type().rank(); ++axis)
      axes.emplace_back(grid.extent(axis));
    parallel(axes, [&](std::span<const Value> at) {
      Var position = std::int64_t{0};
      for (int axis = 0; axis < std::ssize(at); ++axis)
        position = position * grid.extent(axis) + at[axis];
      (at.size() == 3 ? grid(at[0], at[1], at[2]) : grid(at[0], at[1], at[2], at[3], at[4])) += position;
    });
  });
  std::vector<std::int64_t> cells(2 * 3 * 2 * 2 * 19);
  for (int launch = 0; launch < 2; ++launch) {
    add_position(device(), View<std::int64_t, 3>(cells.data(), {6, 4, 19}));
    add_position(device(), View<std::int64_t, 5>(cells.data(), {2, 3, 2, 2, 19}));
  }
  for (std::size_t i = 0; i < cells.size(); ++i)
    ASSERT_EQ(cells[i], 4 * i);
}

struct Model {
  int bias;
  std::vector<int> row;
  View<int, 2> table;
  std::vector<std::vector<std::vector<int>>> cube;
};
RAVEL_STRUCT(Model, bias, row, table, cube);

TEST_P(EveryDevice, StructOfArraysOfSeveralRanksIsOneArgument) {
  std::vector<int> table = counting(6);
  Model model{1000, {0, 0, 0}, {table.data(), {3, 2}}, {{{10}}, {{20, 1}}, {{30}, {2}}}};
  kernel({"m"}, [](Value m) {
    parallel(m["row"].size(), [&](Value i) { m["row"][i] = m["bias"] + m["table"](i, 1) + m["cube"][i][0][0]; });
  })(device(), model);
  EXPECT_THAT(model.row, ElementsAre(1011, 1023, 1035));
}

TEST_P(EveryDevice, ScalarInAStructOfArraysIsWrittenInPlace) {
  Model model{1000, counting(37), {}, {}};
  kernel({"m"}, [](Value m) {
    parallel(m["row"].size(), [&](Value i) { m["bias"] += m["row"][i]; });
    m["row"][0] = m["bias"];
  })(device(), model);
  EXPECT_EQ(model.bias, 1666);
  EXPECT_EQ(model.row[0], 1666);
}

struct Window {
  std::span<int> own;
  std::span<const int> shared;
};
RAVEL_STRUCT(Window, own, shared);

TEST_P(EveryDevice, TwoStructsWhoseSpansShareOneBuffer) {
  std::vector<int> buffer = counting(9);
  const std::span all(buffer);
  kernel({"a", "b"}, [](Value a, Value b) {
    parallel(a["own"].size(), [&](Value i) {
      a["own"][i] += a["shared"][i];
      b["own"][i] *= b["shared"][i];
    });
  })(device(), Window{all.first(3), all.last(3)}, Window{all.subspan(3, 3), all.last(3)});
  EXPECT_THAT(buffer, ElementsAre(6, 8, 10, 18, 28, 40, 6, 7, 8));
}

TEST_P(EveryDevice, RecordsWithListsRunInEveryLayoutAndOffsetWidth) {
  const Kernel step = kernel({"p"}, [](Value p) {
    parallel(p.size(), [&](Value i) {
      p[i]["pos"] += p[i]["vel"];
      p[i]["energy"] = sum(p[i]["hits"]);
      add_one_below(p[i]["hits"]);
    });
  });
  std::vector<Body> expected = make_bodies(37);
  for (Body &body : expected) {
    body.pos = {body.pos.x + body.vel.x, body.pos.y + body.vel.y, body.pos.z + body.vel.z};
    body.energy = 0;
    for (float &hit : body.hits)
      body.energy += hit++;
  }
  for (const auto &[name, layout] : every_layout())
    for (const Layout &each : {layout, layout.with_32_bit_offsets()}) {
      Array bodies = to(device(), make_bodies(37), each);
      step(device(), bodies);
      EXPECT_TRUE(bodies.as<std::vector<Body>>() == expected) << name;
    }
}

TEST_P(EveryDevice, FixedArraysOfRecordsAndOfListsRunInEveryLayout) {
  using Item = std::tuple<std::array<std::pair<std::int8_t, double>, 3>, std::array<std::vector<int>, 2>>;
  const auto make = [](int k) {
    std::vector<Item> items(21);
    for (int i = 0; i < 21; ++i)
      items[i] = {{{{i + k, 0.5 + k}, {k - i, 1.5 + k}, {k, i + k}}}, {counting(i % 3, k), counting(i % 2, i + k)}};
    return items;
  };
  const Kernel increment = kernel({"items"}, add_one);
  std::vector<Item> in_place = make(0);
  increment(device(), in_place);
  EXPECT_TRUE(in_place == make(1));
  for (const auto &[name, layout] : every_layout()) {
    Array items = to(device(), make(0), layout);
    increment(device(), items);
    EXPECT_TRUE(items.as<std::vector<Item>>() == make(1)) << name;
  }
}

TEST_P(EveryDevice, AssigningListsCopiesItemsAndNeverLengths) {
  using Rows = std::vector<std::vector<int>>;
  const Kernel assign = kernel({"dest", "src"}, assign_items);
  Rows dest{{0, 0}, {}, {0}};
  assign(device(), dest, Rows{{1, 2}, {}, {3}});
  EXPECT_EQ(dest, (Rows{{1, 2}, {}, {3}}));
  const Error error = error_of([&] { assign(device(), dest, Rows{{1, 2}, {9}, {3}}); });
  EXPECT_EQ(error.fault(), Fault::unequal_length);
  EXPECT_THAT(paths_of(error.diagnostics()), ElementsAre("dest[]"));
}

} // namespace
} // namespace ravel::test
