// take, concatenate, append, resize, erase, similar, fill, jagged and replace_storage.

#include "unittests/support/samples.h"

#include <random>

namespace ravel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using Ints = std::vector<int>;
using Rows = std::vector<Ints>;
using Bodies = std::vector<Body>;

struct Cluster {
  std::optional<Ints> cells;
  std::string name;
  bool operator==(const Cluster &) const = default;
};
RAVEL_STRUCT(Cluster, cells, name);

/// Lists three deep, under options, fixed arrays and tuples, with strings at each level.
struct Event {
  int id = 0;
  std::vector<Cluster> clusters;
  std::array<std::pair<Ints, short>, 2> sides;
  std::optional<std::string> note;
  std::optional<std::vector<Cluster>> vetoed;
  std::optional<float> weight;
  bool operator==(const Event &) const = default;
};
RAVEL_STRUCT(Event, id, clusters, sides, note, vetoed, weight);

using Events = std::vector<Event>;

Events make_events(int count) {
  Events events(count);
  for (int i = 0; i < count; ++i) {
    Event &event = events[i];
    event.id = i;
    for (int k = 0; k < i % 4; ++k)
      event.clusters.push_back({(i + k) % 3 == 0 ? std::nullopt : std::optional(counting(i % 5, k)),
                                "a cluster with the long name " + std::to_string(10 * i + k)});
    event.sides = {{{counting(i % 3, i), 1}, {counting(i % 2, -i), 2}}};
    if (i % 2 == 1)
      event.note = "note " + std::to_string(i);
    if (i % 3 != 0)
      event.vetoed = event.clusters;
    if (i % 5 != 0)
      event.weight = i;
  }
  return events;
}

template <class T> std::vector<T> picked(const std::vector<T> &items, const Ints &indices) {
  std::vector<T> result;
  result.reserve(indices.size());
  for (const int index : indices)
    result.push_back(items[index]);
  return result;
}

template <class T> std::vector<T> joined(std::vector<T> first, const std::vector<T> &second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Ints items_of(const Array &array) { return to(cpu(), array).reshape({-1}).as<Ints>(); }

TEST_P(EveryDevice, TakeKeepsTheLayoutAndCarriesListsAndStrings) {
  const Bodies bodies = make_bodies(21);
  const Ints indices{20, 3, 3, 0, 7, 18, 1, 2, 15, 11};
  for (const Layout &layout : {Layout::soa(), Layout::aos(), Layout::aosoa(4).with_32_bit_offsets()}) {
    const Array taken = take(device(), to(device(), bodies, layout), indices);
    EXPECT_TRUE(taken.is_on(device()));
    EXPECT_EQ(taken.as<Bodies>(), picked(bodies, indices));
    EXPECT_EQ(draw_layout(taken), draw_layout(to(device(), picked(bodies, indices), layout)));
  }
}

TEST_P(EveryDevice, TakeFollowsListsAndOptionsAtAnyDepth) {
  const Events events = make_events(16);
  const Ints indices{7, 0, 15, 7, 11, 6, 2};
  EXPECT_EQ(take(device(), events, indices).as<Events>(), picked(events, indices));
  const Array backwards = to(device(), events).slice({.step = -1});
  EXPECT_EQ(take(device(), backwards, to(device(), indices)).as<Events>(), picked(events, {8, 15, 0, 8, 4, 9, 13}));
  EXPECT_EQ(take(device(), events, Ints()).size(), 0);
}

TEST_P(EveryDevice, TakeChoosesRowsOfAMatrix) {
  const Array matrix = to(device(), counting(6)).reshape({3, 2});
  EXPECT_THAT(items_of(take(device(), matrix, std::array{2, 0})), ElementsAre(4, 5, 0, 1));
  const Array words = to(device(), std::vector<std::string>{"a", "b", "c", "d"}).reshape({2, 2}).transpose();
  EXPECT_THAT(take(device(), words, Ints{1}).row(0).as<std::vector<std::string>>(), ElementsAre("b", "d"));
}

TEST_P(EveryDevice, TakeRefusesAnIndexOutOfRange) {
  const auto fault_of = [&](const Argument &items, int index) {
    const Error error = error_of([&] { take(device(), items, Ints{0, index}); });
    EXPECT_EQ(error.diagnostics().front().index, index);
    return error.fault();
  };
  EXPECT_EQ(fault_of(counting(3), 3), Fault::out_of_range);
  EXPECT_EQ(fault_of(make_bodies(3), -1), Fault::out_of_range);
  EXPECT_EQ(fault_of(std::vector<std::string>(3), 5), Fault::out_of_range);
  EXPECT_EQ(fault_of(zeros(device(), Scalar::i32, {3, 0}), 4), Fault::out_of_range);
  EXPECT_THAT(error_of([&] { take(device(), counting(3), std::vector{1.0}); }).what(), HasSubstr("list of integers"));
}

TEST_P(EveryDevice, RowsThatAreMatricesAreTakenAndJoined) {
  Ints cells = counting(10);
  const std::vector<View<int, 2>> images{{cells.data(), {2, 3}}, {cells.data(), {0, 5}}, {&cells[6], {4, 1}}};
  const Array taken = take(device(), to(device(), images), Ints{2, 1, 0});
  const Array both = concatenate(device(), {taken, taken});
  EXPECT_THAT(both.row(3).shape(), ElementsAre(4, 1));
  EXPECT_THAT(items_of(both.row(3)), ElementsAre(6, 7, 8, 9));
  EXPECT_THAT(items_of(both.row(5)), ElementsAre(0, 1, 2, 3, 4, 5));
}

TEST_P(EveryDevice, ConcatenateJoinsHostAndDeviceData) {
  const Events events = make_events(9);
  const Array all = to(device(), events);
  const Array both = concatenate(device(), {all.slice(5, 9), all.slice(0, 0), events});
  EXPECT_TRUE(both.is_on(device()));
  EXPECT_EQ(both.as<Events>(), joined(picked(events, {5, 6, 7, 8}), events));
}

TEST_P(EveryDevice, ConcatenateWorksAlongAnyAxis) {
  const Array matrix = to(device(), Rows{{0}, {}, {2, 2}, {3}}).reshape({2, 2});
  const Array wide = concatenate(device(), {matrix, matrix.slice(0, 1, 1)}, 1);
  EXPECT_THAT(wide.shape(), ElementsAre(2, 3));
  EXPECT_EQ(wide.reshape({6}).as<Rows>(), (Rows{{0}, {}, {0}, {2, 2}, {3}, {2, 2}}));
  EXPECT_THAT(error_of([&] { concatenate(device(), {matrix, wide}); }).what(), HasSubstr("2 x 2 and 2 x 3"));
}

TEST_P(EveryDevice, GrowingAndShrinkingAgreeWithAVector) {
  const Bodies pool = make_bodies(12);
  std::mt19937 random(7); // NOLINT(bugprone-random-generator-seed)
  Bodies expected;
  Array array = to(device(), expected, Layout::aosoa(4));
  std::vector<std::pair<Array, Bodies>> earlier;
  for (int step = 0; step < 60; ++step) {
    const int a = static_cast<int>(random() % (expected.size() + 1));
    const int b = a + static_cast<int>(random() % (expected.size() - a + 1));
    switch (random() % 6) {
    case 0: array.append(pool), expected = joined(expected, pool); break;
    case 1: array.append(array.slice(a, b)), expected = joined(expected, picked(expected, counting(b - a, a))); break;
    case 2: array.push_back(pool[step % 12]), expected.push_back(pool[step % 12]); break;
    case 3: array.resize(b + 2), expected.resize(b + 2); break;
    case 4: array.erase(a, b), expected.erase(expected.begin() + a, expected.begin() + b); break;
    default: earlier.emplace_back(step % 2 == 0 ? array : array.slice(0, array.size()), expected);
    }
    ASSERT_EQ(array.as<Bodies>(), expected) << "step " << step;
  }
  for (const auto &[view, items] : earlier)
    EXPECT_EQ(view.as<Bodies>(), items);
}

TEST_P(EveryDevice, TwoCopiesOfAnArrayGrowApart) {
  Array first = to(device(), Rows{{1}, {2, 2}, {}});
  first.push_back(Ints{3});
  first.push_back(to(device(), Ints{4}));
  Array second = first;
  first.push_back(Ints{5, 5});
  second.push_back(Ints{6});
  EXPECT_EQ(first.as<Rows>(), (Rows{{1}, {2, 2}, {}, {3}, {4}, {5, 5}}));
  EXPECT_EQ(second.as<Rows>(), (Rows{{1}, {2, 2}, {}, {3}, {4}, {6}}));
}

TEST_P(EveryDevice, AppendingMovesTheItemsOnlyNowAndThen) {
  Array stack = zeros(device(), Scalar::i64, {0});
  int moves = 0;
  for (int i = 0; i < 300; ++i) {
    const auto *before = stack.as_pointer<const std::int64_t>();
    stack.push_back(i);
    stack.push_back(-1);
    stack.resize(i + 1);
    moves += stack.as_pointer<const std::int64_t>() != before ? 1 : 0;
  }
  EXPECT_LE(moves, 10);
  EXPECT_EQ(stack.as<std::vector<std::int64_t>>(), counting<std::int64_t>(300));
}

TEST_P(EveryDevice, AFailedAppendLeavesTheArrayAsItWas) {
  Array matrix = to(device(), counting(4)).reshape({2, 2});
  matrix.push_back(Ints{4, 5});
  EXPECT_EQ(error_of([&] { matrix.push_back(Ints{1}); }).fault(), Fault::unequal_length);
  EXPECT_EQ(error_of([&] { matrix.push_back(std::vector{1.0, 2.0}); }).fault(), Fault::type);
  EXPECT_EQ(error_of([&] { matrix.erase(2, 4); }).fault(), Fault::out_of_range);
  EXPECT_EQ(items_of(matrix), counting(6));

  Array rows = to(device(), Rows{{1}});
  EXPECT_THAT(error_of([&] { rows.append(Ints{2}); }).what(), HasSubstr("is list<i32>, but from[] is i32"));
  EXPECT_EQ(rows.as<Rows>(), Rows{{1}});
}

TEST_P(EveryDevice, SimilarHasRoomForACopy) {
  const Events events = make_events(7);
  Array twin = similar(device(), to(device(), events).slice(2, 7));
  copy(std::span(events).subspan(2), twin);
  EXPECT_EQ(twin.as<Events>(), picked(events, {2, 3, 4, 5, 6}));
}

TEST_P(EveryDevice, FillReachesViewsInnerListsAndStrings) {
  const Array bodies = to(device(), make_bodies(4), Layout::aos());
  fill(device(), bodies.field("vel").slice({.step = 2}), Point{7, 8, 9});
  fill(device(), bodies.field("hits"), 0.5);
  fill(device(), bodies.field("label"), "same");
  const Bodies found = bodies.as<Bodies>();
  EXPECT_EQ(found[2], (Body{{2, 2, 3}, {7, 8, 9}, {0.5, 0.5}, -1, "same"}));
  EXPECT_EQ(found[1].vel, (Point{4, -1, 8}));

  Rows pairs(3, Ints(2));
  fill(device(), pairs, Ints{1, 2});
  EXPECT_EQ(pairs, Rows(3, {1, 2}));
  EXPECT_EQ(error_of([&] { fill(device(), pairs, 0.5); }).fault(), Fault::type);

  using Pages = std::vector<std::vector<std::vector<std::string>>>;
  const Array pages = to(device(), Pages{{{"a"}, {}}, {{"b"}}, {{"c", "d"}}});
  fill(device(), pages.slice({.step = -2}), "z");
  EXPECT_EQ(pages.as<Pages>(), (Pages{{{"z"}, {}}, {{"b"}}, {{"z", "z"}}}));
}

TEST_P(EveryDevice, AKernelFillsAJaggedArray) {
  const Kernel number = kernel({"rows"}, [](Value rows) {
    parallel(rows.size(),
             [&](Value i) { for_(rows[i].size(), [&](Value k) { rows[i][k] += cast<int>(10 * i + k); }); });
  });
  const Rows expected{{0, 1}, {}, {20, 21, 22}};
  for (Array &rows :
       std::array{jagged(device(), Scalar::i32, to(device(), std::vector<std::uint8_t>{2, 0, 3})),
                  jagged_from_offsets(device(), Scalar::i32, Ints{4, 6, 6, 9}, Layout::soa().with_32_bit_offsets())}) {
    number(device(), rows);
    EXPECT_EQ(rows.as<Rows>(), expected);
    EXPECT_THAT(lengths(device(), rows).as<std::vector<std::int64_t>>(), ElementsAre(2, 0, 3));
  }
  const Ints many = counting(2500);
  EXPECT_EQ(jagged(device(), Scalar::u8, many).slice(2000, 2500).flatten().size(), 500 * 4499 / 2);
  EXPECT_EQ(jagged(device(), type_of<Body>(), Ints{0, 2}).row(1).as<Bodies>(), Bodies(2));
}

TEST_P(EveryDevice, BadCountsAndOffsetsNameTheirRow) {
  const auto report = [&](const auto &make) { return std::string(error_of(make).what()); };
  const Array items = zeros(device(), Scalar::i32, {4});
  EXPECT_THAT(report([&] { jagged(device(), Scalar::i32, Ints{1, -2, -3}); }),
              HasSubstr("row 1 cannot have the length -2"));
  EXPECT_THAT(report([&] { jagged(device(), Scalar::i32, std::vector(4, INT64_MAX / 2)); }), HasSubstr("row 0"));
  EXPECT_THAT(report([&] { jagged_from_offsets(device(), Scalar::i32, Ints{0, 3, 2}); }), HasSubstr("offsets 3 to 2"));
  EXPECT_THAT(report([&] { lists(to(device(), Ints{0, 3, 5}), items); }), HasSubstr("row 1 has the offsets 3 to 5"));
}

TEST_P(EveryDevice, ListsShareTheItemsThatTheyCutUp) {
  const Array items = to(device(), counting(5));
  Array rows = lists(to(device(), Ints{1, 3, 3, 4}), items);
  kernel({"rows"}, add_one)(device(), rows);
  EXPECT_EQ(rows.as<Rows>(), (Rows{{2, 3}, {}, {4}}));
  EXPECT_THAT(items.as<Ints>(), ElementsAre(0, 2, 3, 4, 4));
}

TEST_P(EveryDevice, ReplacingStorageKeepsTheStructure) {
  const Events events = make_events(9);
  std::vector<std::string> paths;
  const Array moved = replace_storage(to(cpu(), events), [&](std::string_view path, const Array &values) {
    paths.emplace_back(path);
    return to(device(), values);
  });
  EXPECT_THAT(paths, ElementsAre("id", "clusters.cells", "sides.0", "sides.1", "vetoed.cells", "weight"));
  EXPECT_TRUE(moved.is_on(device()));
  EXPECT_EQ(moved.as<Events>(), events);

  const Array rows = to(device(), Rows{{1}, {2, 3}, {}, {4}}).slice(1, 4);
  const Array zeroed = replace_storage(
      rows, [&](std::string_view, const Array &values) { return zeros(device(), Scalar::f64, {values.size()}); });
  EXPECT_EQ(zeroed.as<std::vector<std::vector<double>>>(), (std::vector<std::vector<double>>{{0, 0}, {}, {0}}));
  EXPECT_EQ(error_of([&] {
              replace_storage(rows, [](std::string_view, const Array &values) { return values.slice(0, 1); });
            }).fault(),
            Fault::unequal_length);
}

} // namespace
} // namespace ravel::test
