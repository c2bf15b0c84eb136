// Types and layouts as values, arrays that own their memory, and arrays that borrow it.

#include "unittests/support/samples.h"

namespace ravel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Rows = std::vector<std::vector<int>>;

Fault fault_of(detail::FunctionRef<void()> action) { return error_of(action).fault(); }

Type pair_type() { return Type::record({{"a", Scalar::i16}, {"b", Scalar::f64}}); }

TEST(Type, EqualDescriptionsAreOneType) {
  EXPECT_EQ(Type::list(pair_type()), Type::list(pair_type()));
  EXPECT_NE(Type::list(pair_type()), Type::nd_array(pair_type(), 1));
  EXPECT_EQ(Type::list(pair_type()).text(), "list<{a: i16, b: f64}>");
  EXPECT_EQ(pair_type().find_field("b"), 1);
  EXPECT_TRUE(pair_type().is_plain());
  EXPECT_FALSE(Type::tuple({Type::opaque("Handle", "is a handle")}).is_plain());
}

TEST(Type, NonsenseIsRefused) {
  EXPECT_EQ(fault_of([] { Type::record({{"a", Scalar::i8}, {"a", Scalar::i8}}); }), Fault::bad_layout);
  EXPECT_EQ(fault_of([] { Type::fixed_array(Scalar::i8, -1); }), Fault::bad_layout);
  EXPECT_EQ(fault_of([] { Type::nd_array(Scalar::i8, 0); }), Fault::bad_layout);
  EXPECT_EQ(fault_of([] { pair_type().element(); }), Fault::type);
  EXPECT_EQ(fault_of([] { Type(static_cast<Scalar>(99)).text(); }), Fault::bad_layout);
  EXPECT_EQ(fault_of([] {
              for (Type type = Scalar::i8;;)
                type = Type::list(type);
            }),
            Fault::too_large);
}

TEST(Layout, NonsenseIsRefused) {
  const auto allocate = [](const Layout &layout) { return fault_of([&] { zeros(cpu(), pair_type(), {1}, layout); }); };
  EXPECT_EQ(fault_of([] { Layout::aosoa(0); }), Fault::bad_layout);
  EXPECT_EQ(allocate(Layout::structure(16, {{0}})), Fault::bad_layout);
  EXPECT_EQ(allocate(Layout::structure(16, {{0}, {9}})), Fault::bad_layout);
  EXPECT_EQ(allocate(Layout::structure(16, {{4}, {0}})), Fault::bad_layout);
  EXPECT_EQ(fault_of([] { zeros(cpu(), Scalar::i8, {-1}); }), Fault::bad_layout);
  EXPECT_EQ(fault_of([] { zeros(cpu(), Scalar::i8, {}); }), Fault::bad_layout);
  EXPECT_EQ(fault_of([] { zeros(cpu(), Scalar::i8, {1LL << 40, 1LL << 40}); }), Fault::too_large);
}

TEST(Wrap, NonsenseIsRefused) {
  int cell = 0;
  const auto wrapping = [&](const std::vector<std::int64_t> &shape, const std::vector<std::int64_t> &strides) {
    return fault_of([&] { wrap(Scalar::i8, Layout::aos(), {&cell}, shape, {.strides = strides}); });
  };
  EXPECT_EQ(wrapping({1}, {1, 1}), Fault::bad_layout);
  EXPECT_EQ(wrapping({2}, {INT64_MIN}), Fault::too_large);
  EXPECT_EQ(wrapping({2, 2, 2}, {1LL << 62, 1LL << 62, 1LL << 62}), Fault::too_large);
  EXPECT_EQ(fault_of([&] { wrap(pair_type(), Layout::soa(), {&cell}, {1}); }), Fault::bad_layout);
  EXPECT_EQ(fault_of([&] { wrap(Scalar::i32, Layout::aos(), {nullptr}, {1}); }), Fault::bad_layout);
  EXPECT_EQ(fault_of([&] { wrap(Type::list(Scalar::i32), Layout::aos(), {&cell}, {1}); }), Fault::bad_layout);
  EXPECT_EQ(fault_of([&] { view(cell); }), Fault::type);
  EXPECT_EQ(fault_of([&] { to(cpu(), cell); }), Fault::type);
}

TEST_P(EveryDevice, ArraysRoundTripThroughEveryPairOfLayoutsWithTheirStrings) {
  const std::vector<Body> bodies = make_bodies(77);
  for (const auto &[first_name, first] : every_layout())
    for (const auto &[second_name, second] : every_layout()) {
      const Array array = to(device(), to(device(), bodies, first), second.with_32_bit_offsets());
      EXPECT_TRUE(array.is_on(device()));
      EXPECT_TRUE(array.as<std::vector<Body>>() == bodies) << first_name << " to " << second_name;
    }
}

TEST_P(EveryDevice, ZerosHasEmptyListsAndStringsAndTakesACopy) {
  std::vector<Body> bodies = make_bodies(5);
  for (Body &body : bodies)
    body.hits.clear();
  for (const auto &[name, layout] : every_layout()) {
    Array array = zeros(device(), type_of<Body>(), {5}, layout);
    EXPECT_TRUE(array.as<std::vector<Body>>() == std::vector<Body>(5)) << name;
    copy(bodies, array);
    EXPECT_TRUE(array.as<std::vector<Body>>() == bodies) << name;
  }
  EXPECT_THAT(zeros(device(), Scalar::f32, {2, 0, 3}).shape(), ElementsAre(2, 0, 3));
}

TEST_P(EveryDevice, CopyThatCannotFinishWritesNothing) {
  const Array from = to(device(), Rows{{1}, {2, 3}});
  Rows rows{{0}, {0}};
  EXPECT_THAT(error_of([&] { copy(from, rows); }).what(), HasSubstr("to[]  has 1 item in row 1, but from[] has 2"));
  EXPECT_EQ(rows, (Rows{{0}, {0}}));
  EXPECT_EQ(fault_of([&] { copy(from, std::as_const(rows)); }), Fault::read_only);
  EXPECT_EQ(fault_of([&] { from.as<std::vector<std::vector<float>>>(); }), Fault::type);
}

TEST(Copy, OverlappingSidesBehaveAsIfTheSourceWereReadFirst) {
  std::vector<int> cells = counting(4);
  copy(View<int, 1>(&cells[3], {4}, {-1}), cells);
  EXPECT_THAT(cells, ElementsAre(3, 2, 1, 0));
  EXPECT_EQ(fault_of([&] { copy(counting(4), View<int, 1>(cells.data(), {4}, {0})); }), Fault::overlap);
}

struct Backwards {
  float z, y, x;
};
RAVEL_STRUCT(Backwards, z, y, x);

TEST(Copy, RecordsMatchByFieldName) {
  const Backwards item = to(cpu(), std::vector<Point>{{1, 2, 3}}).as<std::vector<Backwards>>().at(0);
  EXPECT_THAT((std::array{item.x, item.y, item.z}), ElementsAre(1, 2, 3));
}

TEST_P(EveryDevice, RawMemoryIsWrappedAsStructsColumnsOrBlocks) {
  const Type two = Type::record({{"a", Scalar::i32}, {"b", Scalar::i32}});
  const Kernel increment = kernel({"items"}, add_one);
  const Kernel add_b = kernel({"r"}, [](Value r) { parallel(r.size(), [&](Value i) { r[i]["a"] += r[i]["b"]; }); });
  const auto after = [&](const Layout &layout, std::int64_t length, bool is_split = false) {
    std::vector<int> cells = counting(8);
    add_b(device(),
          wrap(two, layout, is_split ? std::vector<void *>{&cells[0], &cells[4]} : std::vector<void *>{&cells[0]},
               {length}));
    return cells;
  };
  EXPECT_THAT(after(Layout::aos(), 3), ElementsAre(1, 1, 5, 3, 9, 5, 6, 7));
  EXPECT_THAT(after(Layout::soa(), 3, true), ElementsAre(4, 6, 8, 3, 4, 5, 6, 7));
  EXPECT_THAT(after(Layout::aosoa(2), 3), ElementsAre(2, 4, 2, 3, 10, 5, 6, 7));
  EXPECT_THAT(after(Layout::structure(16, {{12}, {4}}), 2), ElementsAre(0, 1, 2, 4, 4, 5, 6, 12));

  std::vector<int> cells(6);
  increment(device(), wrap(Scalar::i32, Layout::aos(), {&cells[4]}, {2, 2}, {.strides = {-3, 1}}));
  EXPECT_THAT(cells, ElementsAre(0, 1, 1, 0, 1, 1));
  EXPECT_EQ(
      fault_of([&] { increment(device(), wrap(Scalar::i32, Layout::aos(), {&cells[0]}, {2}, {.read_only = true})); }),
      Fault::read_only);
}

struct Table {
  std::vector<int> id;
  std::pair<std::vector<float>, Rows> more;
};
RAVEL_STRUCT(Table, id, more);

TEST_P(EveryDevice, StructOfColumnsIsAnArrayOfRecordsWithoutACopy) {
  Table table{{1, 2}, {{0.5f, 1.5f}, {{}, {7, 8}}}};
  Array records = columns(table);
  EXPECT_EQ(records.type().text(), "list<{id: i32, more: (f32, list<i32>)}>");
  kernel({"records"}, add_one)(device(), records);
  EXPECT_THAT(table.id, ElementsAre(2, 3));
  EXPECT_THAT(table.more.first, ElementsAre(1.5f, 2.5f));
  EXPECT_EQ(table.more.second, (Rows{{}, {8, 9}}));
}

TEST(Columns, EveryColumnOfAnotherLengthIsNamed) {
  Table table{{1, 2}, {{0.5f}, {{}, {}, {}}}};
  const Error nested = error_of([&] { columns(table); });
  EXPECT_EQ(nested.fault(), Fault::unequal_length);
  EXPECT_THAT(paths_of(nested.diagnostics()), ElementsAre("columns.more.0", "columns.more.1"));
  const Error zipped =
      error_of([&] { zip({{"a", view(table.id)}, {"b", view(table.more.first)}, {"c", view(table.more.second)}}); });
  EXPECT_THAT(paths_of(zipped.diagnostics()), ElementsAre("b", "c"));
  EXPECT_THAT(zipped.what(), HasSubstr("b  has 1 item, but a has 2"));
}

TEST_P(EveryDevice, OffsetsMayStartAnywhereAndBeSlicedTwice) {
  std::vector<int> items = counting(8);
  std::vector<int> inner{1, 2, 4, 4, 7, 8};
  std::vector<std::int64_t> outer{0, 1, 3, 4};
  const Array rows = lists(view(std::span(inner)), view(items));
  EXPECT_EQ(rows.as<Rows>(), (Rows{{1}, {2, 3}, {}, {4, 5, 6}, {7}}));
  Array groups = lists(view(std::span(outer).subspan(1)), rows);
  EXPECT_TRUE(groups.as<std::vector<Rows>>() == (std::vector<Rows>{{{2, 3}, {}}, {{4, 5, 6}}}));
  kernel({"groups"}, add_one)(device(), groups);
  EXPECT_THAT(items, ElementsAre(0, 1, 3, 4, 5, 6, 7, 7));
}

TEST_P(EveryDevice, BadOffsetsNameThePathAndRowEvenIfChangedLater) {
  const Kernel increment = kernel({"t"}, add_one);
  std::vector<int> items(4);
  std::vector<int> offsets{0, 1, 3, 4};
  Array table = zip({{"hits", lists(view(offsets), view(items))}});
  const std::pair<std::vector<int>, int> cases[] = {{{-1, 1, 3, 4}, 0}, {{0, 3, 1, 4}, 1}, {{0, 1, 3, 5}, 2}};
  for (const auto &[bad, row] : cases) {
    std::ranges::copy(bad, offsets.begin());
    const Diagnostic found = error_of([&] { increment(device(), table); }).diagnostics().front();
    EXPECT_EQ(found.fault, Fault::bad_offsets);
    EXPECT_EQ(found.path, "t[].hits");
    EXPECT_EQ(found.index, row);
    EXPECT_EQ(fault_of([&] { lists(view(offsets), view(items)); }), Fault::bad_offsets);
    EXPECT_EQ(fault_of([&] { to(device(), table); }), Fault::bad_offsets);
  }
  EXPECT_THAT(items, ElementsAre(0, 0, 0, 0));
  EXPECT_EQ(fault_of([&] { lists(zeros(cpu(), Scalar::f32, {2}), view(items)); }), Fault::bad_offsets);
}

TEST_P(EveryDevice, WritingToOffsetsThatAreInUseIsAnOverlap) {
  std::vector<int> items(4);
  std::vector<int> offsets{0, 1, 4};
  const Kernel totals = kernel({"out", "rows"}, [](Value out, Value rows) {
    parallel(out.size(), [&](Value i) { out[i] = cast<int>(sum(rows[i])) + 1'000'000; });
  });
  const Array rows = lists(view(offsets), view(items));
  EXPECT_THAT(error_of([&] { totals(device(), std::span(offsets).last(1), rows); }).what(),
              HasSubstr("out[]  shares memory with the offsets of rows[]"));
  std::vector<int> both{0, 1, 2};
  Array tangled = lists(view(both), view(both));
  EXPECT_EQ(fault_of([&] { kernel({"rows"}, add_one)(device(), tangled); }), Fault::overlap);
  EXPECT_EQ(fault_of([&] { copy(Rows{{7}, {8}}, tangled); }), Fault::overlap);
}

TEST_P(EveryDevice, StridesMayBeNegativeOrZeroForReading) {
  const Kernel assign = kernel({"dest", "src"}, assign_items);
  std::vector<int> cells = counting(4);
  std::vector<int> out(4);
  assign(device(), out, View<int, 1>(&cells[3], {4}, {-1}));
  EXPECT_THAT(out, ElementsAre(3, 2, 1, 0));
  assign(device(), out, View<int, 1>(&cells[2], {4}, {0}));
  EXPECT_THAT(out, ElementsAre(2, 2, 2, 2));
  assign(device(), out, View<int, 1>(cells.data(), {4}));
  EXPECT_THAT(out, ElementsAre(0, 1, 2, 3));
  EXPECT_EQ(fault_of([&] { assign(device(), View<int, 1>(out.data(), {4}, {0}), cells); }), Fault::overlap);
}

TEST_P(EveryDevice, NothingToDoSucceeds) {
  const Kernel increment = kernel({"items"}, add_one);
  EXPECT_NO_THROW(increment(device(), std::vector<int>()));
  EXPECT_NO_THROW(increment(device(), to(device(), Rows())));
  EXPECT_NO_THROW(increment(device(), to(device(), Rows(3))));
  for (const View<int, 2> empty : {View<int, 2>(nullptr, {0, 5}), View<int, 2>(nullptr, {5, 0})}) {
    EXPECT_NO_THROW(increment(device(), View<int, 2>(empty)));
    EXPECT_NO_THROW(increment(device(), to(device(), empty)));
    EXPECT_NO_THROW(
        increment(device(), wrap(Scalar::i32, Layout::aos(), {nullptr}, {empty.extents[0], empty.extents[1]})));
  }
}

} // namespace
} // namespace ravel::test
