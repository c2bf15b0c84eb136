// What Ravel understands of C++ types.

#include "unittests/support/samples.h"

#include <map>
#include <memory_resource>

namespace ravel::test {
namespace {

template <class T> struct Matrix {
  T *values;
  int rows;
  short columns;
};

/// Column-major, and known only through functions.
class Sheet {
public:
  Sheet(int rows, int columns) : cells_(counting(rows * columns)), rows_(rows) {}
  int *data() { return cells_.data(); }
  int rows() const { return rows_; }
  int columns() const { return static_cast<int>(cells_.size()) / rows_; }
  const std::vector<int> &cells() const { return cells_; }

private:
  std::vector<int> cells_;
  int rows_;
};

} // namespace
} // namespace ravel::test

template <class T> struct ravel::Container<ravel::test::Matrix<T>> {
  static constexpr auto data = &test::Matrix<T>::values;
  static constexpr auto extents = std::tuple(&test::Matrix<T>::rows, &test::Matrix<T>::columns);
};

template <> struct ravel::Container<ravel::test::Sheet> {
  static constexpr auto data = &test::Sheet::data;
  static constexpr auto extents = std::tuple(&test::Sheet::rows, &test::Sheet::columns);
  static constexpr auto strides = std::tuple(1, &test::Sheet::rows);
};

namespace ravel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

enum class Colour : std::uint16_t { red, green, blue };

TEST(Reflection, StandardTypesNeedNoDescription) {
  EXPECT_EQ(type_of<Colour>().text(), "u16");
  EXPECT_EQ(type_of<float[2][3]>(), Type::fixed_array(Type::fixed_array(Scalar::f32, 3), 2));
  EXPECT_EQ((type_of<std::array<bool, 4>>().text()), "bool[4]");
  EXPECT_EQ((type_of<std::tuple<std::int8_t, double, std::pair<int, long>>>().text()), "(i8, f64, (i32, i64))");
  EXPECT_EQ((type_of<std::span<const float, 3>>().text()), "list<f32>");
  EXPECT_EQ(type_of<std::pmr::vector<std::vector<Point>>>().text(), "list<list<ravel::test::Point>>");
  EXPECT_EQ((type_of<View<unsigned, 3>>().text()), "array<u32, 3>");
}

TEST(Reflection, ValidateListsEveryOpaqueLeafWithItsReason) {
  using Odd = std::tuple<int, std::string, int *, std::map<int, int>, std::vector<std::function<void()>>, long double>;
  std::vector<std::string> lines;
  for (const Diagnostic &d : validate<Odd>("odd"))
    lines.push_back(d.path + " " + d.reason);
  EXPECT_THAT(lines, ElementsAre("odd.1 owns memory outside the value", "odd.2 is a pointer with no length",
                                 "odd.3 owns memory outside the value", "odd.4[] points to host code",
                                 "odd.5 is wider than 64 bits"));
  EXPECT_THAT(validate<std::vector<Point>>(), testing::IsEmpty());
}

struct Tree {
  int value;
  std::vector<Tree> children;
};
RAVEL_STRUCT(Tree, value, children);

TEST_P(EveryDevice, TypeThatContainsItselfIsOpaqueWhereItRecurs) {
  EXPECT_THAT(paths_of(validate<Tree>("tree")), ElementsAre("tree.children[]"));
  const std::vector<Tree> trees{{10, {{1, {{7, {}}}}, {2, {}}}}, {20, {}}};
  Array array = to(device(), trees);
  kernel({"t"}, [](Value t) {
    parallel(t.size(), [&](Value i) { t[i]["value"] += cast<int>(t[i]["children"].size()); });
  })(device(), array);
  const auto back = array.as<std::vector<Tree>>();
  EXPECT_EQ(back[0].value, 12);
  EXPECT_EQ(back[1].value, 20);
  EXPECT_EQ(back[0].children[0].children[0].value, 7);
  EXPECT_THAT(error_of([&] { kernel({"a", "b"}, assign_items)(device(), array, trees); }).what(),
              HasSubstr("contains itself"));
}

struct Mixture {
  Colour colour;
  short grid[2][3];
  std::tuple<char, double, int> tuple;
  std::span<int, 2> two;
  std::pmr::vector<std::pair<float, std::int8_t>> pairs;
};
RAVEL_STRUCT(Mixture, colour, grid, tuple, two, pairs);

TEST_P(EveryDevice, KernelReachesEveryLeafOfStandardTypes) {
  std::vector<int> backing(2 * 19);
  std::vector<Mixture> items;
  items.reserve(19);
  for (int i = 0; i < 19; ++i)
    items.push_back({Colour::green,
                     {{1, 2, 3}, {4, 5, 6}},
                     {'a', i, -i},
                     std::span(backing).subspan(2 * i).first<2>(),
                     {{0.5f, 1}, {1.5f, 2}}});
  kernel({"items"}, add_one)(device(), items);
  for (int i = 0; i < 19; ++i) {
    EXPECT_EQ(items[i].colour, Colour::blue);
    EXPECT_THAT(items[i].grid[1], ElementsAre(5, 6, 7));
    EXPECT_TRUE(items[i].tuple == std::tuple('b', i + 1.0, 1 - i));
    EXPECT_TRUE((items[i].pairs[1] == std::pair<float, std::int8_t>(2.5f, 3)));
  }
  EXPECT_EQ(backing, std::vector(2 * 19, 1));
}

TEST_P(EveryDevice, FlatContainersOfEveryKindAreArguments) {
  const Kernel assign = kernel({"dest", "src"}, assign_items);
  const int c_array[3]{1, 2, 3};
  std::array<int, 3> array{};
  std::pmr::vector<int> pmr(3);
  int last[3]{};
  assign(device(), array, c_array);
  assign(device(), pmr, std::span<const int, 3>(array));
  assign(device(), last, pmr);
  EXPECT_THAT(last, ElementsAre(1, 2, 3));
}

TEST_P(EveryDevice, VectorOfBoolIsReadAndWritten) {
  std::vector<bool> flags(77);
  std::vector<bool> expected(77, true);
  for (int i = 0; i < 77; i += 3)
    expected[i] = !(flags[i] = true);
  kernel({"f"}, [](Value f) { parallel(f.size(), [&](Value i) { f[i] ^= true; }); })(device(), flags);
  EXPECT_TRUE(flags == expected);
}

template <class T, int N> class Secret {
public:
  explicit Secret(T value) : hidden_{value, value} {}
  T last() const { return hidden_[N - 1]; }

private:
  T hidden_[N];
  RAVEL_FRIEND_STRUCT(Secret, hidden_);
};

TEST_P(EveryDevice, FriendFormDescribesPrivateMembersOfATemplate) {
  std::vector ints(19, Secret<int, 2>(4));
  std::vector doubles(19, Secret<double, 3>(4));
  const Kernel increment = kernel({"items"}, add_one);
  increment(device(), ints);
  increment(device(), doubles);
  EXPECT_EQ(ints.back().last(), 5);
  EXPECT_EQ(doubles.back().last(), 1);
}

#define TEN(p) p##0, p##1, p##2, p##3, p##4, p##5, p##6, p##7, p##8, p##9
#define HUNDRED TEN(a), TEN(b), TEN(c), TEN(d), TEN(e), TEN(f), TEN(g), TEN(h), TEN(i), TEN(j)
struct Hundred {
  int HUNDRED;
};
RAVEL_STRUCT(Hundred, HUNDRED);

TEST_P(EveryDevice, StructOfAHundredFields) {
  EXPECT_EQ(type_of<Hundred>().fields().size(), 100);
  std::vector<Hundred> items(19);
  items[18].e5 = 7;
  kernel({"h"}, [](Value h) { parallel(h.size(), [&](Value i) { h[i]["j9"] = h[i]["e5"] + 1; }); })(device(), items);
  EXPECT_THAT((std::array{items[0].j9, items[18].j9, items[18].j8}), ElementsAre(1, 8, 0));
}

void add_row_number(const Traced &grid) {
  for_(grid.extent(0), [&](Value i) { for_(grid.extent(1), [&](Value j) { grid(i, j) += 100 * cast<int>(i); }); });
}

TEST_P(EveryDevice, ContainerTraitWithMembersOrFunctions) {
  const Kernel mark = kernel({"grid"}, [](Value grid) { add_row_number(grid); });
  std::vector<int> cells = counting(6);
  mark(device(), Matrix<int>{cells.data(), 2, 3});
  EXPECT_THAT(cells, ElementsAre(0, 1, 2, 103, 104, 105));
  Sheet sheet(2, 3);
  mark(device(), sheet);
  EXPECT_THAT(sheet.cells(), ElementsAre(0, 101, 2, 103, 4, 105));
}

TEST_P(EveryDevice, ContainerTraitNestedInVectors) {
  const Kernel mark = kernel({"grids"}, [](Value g) { parallel(g.size(), [&](Value k) { add_row_number(g[k]); }); });
  std::vector<int> cells = counting(7);
  std::vector<Matrix<int>> matrices{{cells.data(), 2, 2}, {nullptr, 0, 5}, {cells.data() + 4, 3, 1}};
  mark(device(), matrices);
  EXPECT_THAT(cells, ElementsAre(0, 1, 102, 103, 4, 105, 206));
  std::vector<Sheet> sheets{{2, 2}, {3, 1}};
  mark(device(), sheets);
  EXPECT_THAT(sheets[0].cells(), ElementsAre(0, 101, 2, 103));
  EXPECT_THAT(sheets[1].cells(), ElementsAre(0, 101, 202));

  Array array = to(device(), matrices);
  mark(device(), array);
  copy(array, matrices);
  EXPECT_THAT(cells, ElementsAre(0, 1, 202, 203, 4, 205, 406));
}

TEST_P(EveryDevice, ContainerWithANullPointerOrANegativeExtentIsRefusedAtAnyDepth) {
  const Kernel increment = kernel({"m"}, add_one);
  int cell = 0;
  for (Matrix<int> bad : {Matrix<int>{nullptr, 2, 2}, Matrix<int>{&cell, 1, -1}}) {
    EXPECT_EQ(error_of([&] { increment(device(), bad); }).fault(), Fault::bad_layout);
    std::vector<std::vector<std::array<Matrix<int>, 2>>> deep{{}, {{{{&cell, 1, 1}, bad}}}};
    const Error error = error_of([&] { increment(device(), deep); });
    EXPECT_EQ(error.fault(), Fault::bad_layout);
    EXPECT_THAT(paths_of(error.diagnostics()), ElementsAre("m[][][]"));
    EXPECT_EQ(error_of([&] { to(device(), deep); }).fault(), Fault::bad_layout);
  }
  EXPECT_EQ(cell, 0);
}

struct Flags {
  bool a, b;
  double c;
};
struct [[gnu::packed]] Packed {
  std::int8_t a;
  std::int16_t b;
  double c;
};
struct alignas(64) Aligned {
  Colour a;
  float b;
  double c;
};
struct Base {
  std::int8_t a;
};
struct Derived : Base {
  virtual void polymorphic() {}
  int b;
  int left_out;
  double c;
};
RAVEL_STRUCT(Flags, a, b, c);
RAVEL_STRUCT(Packed, a, b, c);
RAVEL_STRUCT(Aligned, a, b, c);
RAVEL_STRUCT(Derived, a, b, c);

/// Compares every byte, in records that start out filled with a pattern.
template <class T> void check_padding(const Kernel &fill, Device device) {
  SCOPED_TRACE(type_of<T>().text());
  std::vector<T> items(19);
  std::vector<T> expected(19);
  for (std::vector<T> *each : {&items, &expected})
    for (T &item : *each) // a virtual table's pointer comes first, and stays
      std::fill(reinterpret_cast<char *>(&item) + 8 * std::is_polymorphic_v<T>, reinterpret_cast<char *>(&item + 1),
                0x5a);
  for (T &item : expected) {
    item.a = static_cast<decltype(item.a)>(1);
    item.b = 0;
    item.c = -2.5;
  }
  fill(device, items, expected[0]);
  const auto bytes = [](const std::vector<T> &all) { return std::as_bytes(std::span(all)); };
  EXPECT_TRUE(std::ranges::equal(bytes(items), bytes(expected)));
}

TEST_P(EveryDevice, PaddingAndUndescribedFieldsAreUntouched) {
  const Kernel fill =
      kernel({"all", "one"}, [](Value all, Value one) { parallel(all.size(), [&](Value i) { all[i] = one; }); });
  check_padding<Flags>(fill, device());
  check_padding<Packed>(fill, device());
  check_padding<Aligned>(fill, device());
  check_padding<Derived>(fill, device());
}

struct alignas(16) Quad {
  std::int8_t small;
  double large;
};
RAVEL_STRUCT(Quad, small, large);

TEST_P(EveryDevice, ArgumentsKeepTheirBitsInEveryOrder) {
  const Kernel gather = kernel({"a", "b", "c"}, [](std::span<const Value> given) {
    const auto of = [&](Kind kind) { return *std::ranges::find(given, kind, [](Value v) { return v.type().kind(); }); };
    of(Kind::list)[0] = of(Kind::scalar);
    of(Kind::list)[1] = of(Kind::record)["small"];
    of(Kind::list)[2] = of(Kind::record)["large"];
  });
  const int number = -7;
  const Quad quad{-3, 1e300};
  std::array order{0, 1, 2};
  do {
    std::vector<double> out(3);
    const std::array<Argument, 3> all{number, out, quad};
    gather.launch(device(), std::array{all[order[0]], all[order[1]], all[order[2]]});
    EXPECT_THAT(out, ElementsAre(-7, -3, 1e300));
  } while (std::ranges::next_permutation(order).found);
}

struct Nothing {};
RAVEL_STRUCT(Nothing);

TEST(Offsets, ThirtyTwoBitsRefuseTooManyItems) {
  Nothing nothing;
  const std::vector<View<Nothing, 1>> rows(2, {&nothing, {1 << 30}, {0}});
  EXPECT_EQ(error_of([&] { to(cpu(), rows, Layout::soa().with_32_bit_offsets()); }).fault(), Fault::too_large);
}

TEST_P(EveryDevice, FieldsWithNoLeavesTakeNoRoom) {
  std::vector<std::tuple<Nothing, std::array<int, 0>, int, std::vector<Nothing>>> items(19);
  std::get<3>(items[18]).resize(2);
  const Kernel increment = kernel({"items"}, add_one);
  increment(device(), items);
  for (const Layout &layout : {Layout::aos(), Layout::soa(), Layout::aosoa(4)}) {
    Array array = to(device(), items, layout);
    increment(device(), array);
    copy(array, items);
  }
  EXPECT_EQ(std::get<2>(items[18]), 4);
}

} // namespace
} // namespace ravel::test
