// Array::field, Array::slice and Array::row.

#include "unittests/support/devices.h"

#include <numeric>

namespace ravel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using Ints = std::vector<int>;
using Rows = std::vector<Ints>;

struct Hit {
  int charge;
  int layer;
};
RAVEL_STRUCT(Hit, charge, layer);

struct Track {
  int id;
  std::pair<int, int> ends;
  std::array<Hit, 2> seeds;
  std::vector<Hit> hits;
  std::string label;
};
RAVEL_STRUCT(Track, id, ends, seeds, hits, label);

/// Track i has i % 3 hits, whose charges count on from 10 i.
std::vector<Track> make_tracks(int count) {
  std::vector<Track> tracks;
  for (int i = 0; i < count; ++i) {
    tracks.push_back({i, {-i, 2 * i}, {{{i, 0}, {100 + i, 0}}}, {}, std::to_string(i)});
    for (int k = 0; k < i % 3; ++k)
      tracks.back().hits.push_back({10 * i + k, k});
  }
  return tracks;
}

std::vector<Layout> every_layout() {
  return {Layout::soa(), Layout::aos(), Layout::aosoa(4), Layout::aosoa(3).with_32_bit_offsets()};
}

/// The tracks in every layout on `device`, and in place.
std::vector<Array> every_form(Device device, std::vector<Track> &tracks) {
  std::vector<Array> forms{view(tracks)};
  for (const Layout &layout : every_layout())
    forms.push_back(to(device, tracks, layout));
  return forms;
}

/// Holds 0, 1, 2 and so on in the field "charge".
Array make_grid(Device device, int rows, int columns, const Layout &layout) {
  Ints numbers(static_cast<std::size_t>(rows) * columns);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Array grid = zeros(device, type_of<Hit>(), {rows, columns}, layout);
  copy(wrap(Scalar::i32, Layout::aos(), {numbers.data()}, {rows, columns}), grid.field("charge"));
  return grid;
}

const auto add_items = [](Value to, Value from) { parallel(to.size(), [&](Value i) { to[i] += from[i]; }); };

TEST_P(EveryDevice, AFieldReachesThroughListsFixedArraysAndTuples) {
  std::vector<Track> tracks = make_tracks(3);
  for (const Array &all : every_form(device(), tracks)) {
    EXPECT_THAT(all.field("id").as<Ints>(), ElementsAre(0, 1, 2));
    EXPECT_THAT(all.field("ends").field("1").as<Ints>(), ElementsAre(0, 2, 4));
    EXPECT_THAT(all.field("label").as<std::vector<std::string>>(), ElementsAre("0", "1", "2"));
    EXPECT_EQ(all.field("hits").field("charge").as<Rows>(), (Rows{{}, {10}, {20, 21}}));
    EXPECT_THAT((all.field("seeds").field("charge").as<std::vector<std::array<int, 2>>>()),
                ElementsAre(ElementsAre(0, 100), ElementsAre(1, 101), ElementsAre(2, 102)));
  }
}

TEST_P(EveryDevice, AKernelWritesThroughASliceOfASliceOfAField) {
  const Kernel add = kernel({"to", "from"}, add_items);
  std::vector<Track> tracks = make_tracks(9);
  for (const Array &all : every_form(device(), tracks)) {
    add(device(), all.field("id").slice(1, 8).slice(1, 6), all.slice(3, 8).field("ends").field("1"));
    EXPECT_THAT(all.field("id").as<Ints>(), ElementsAre(0, 1, 8, 11, 14, 17, 20, 7, 8));
  }
}

TEST_P(EveryDevice, TwoFieldsOfOneListDoNotOverlap) {
  const Kernel add = kernel({"to", "from"}, add_items);
  std::vector<Track> tracks = make_tracks(6);
  for (const Array &all : every_form(device(), tracks)) {
    const Array hits = all.slice(2, 6).field("hits");
    add(device(), hits.field("layer"), hits.field("charge"));
    EXPECT_EQ(all.field("hits").field("layer").as<Rows>(), (Rows{{}, {0}, {20, 22}, {}, {40}, {50, 52}}));
  }
}

TEST_P(EveryDevice, SlicesOverlapOnlyIfTheyShareAnItem) {
  const Kernel add = kernel({"to", "from"}, add_items);
  std::vector<Track> tracks = make_tracks(11);
  for (const Array &all : every_form(device(), tracks)) {
    Array ids = all.field("id");
    add(device(), ids.slice(0, 5), ids.slice(5, 10));
    add(device(), ids.slice(9, 11), ids.slice(9, 11));
    EXPECT_EQ(error_of([&] { add(device(), ids.slice(1, 6), ids.slice(5, 10)); }).fault(), Fault::overlap);
    EXPECT_THAT(ids.as<Ints>(), ElementsAre(5, 7, 9, 11, 13, 5, 6, 7, 8, 18, 20));
  }
}

TEST_P(EveryDevice, JaggedSlicesOverlapOnlyIfTheyShareARow) {
  const Kernel add = kernel({"to", "from"}, add_items);
  std::vector<Track> tracks = make_tracks(9);
  for (const Array &all : every_form(cpu(), tracks)) {
    const Array charges = all.field("hits").field("charge");
    add(device(), charges.slice(0, 3), charges.slice(3, 6));
    EXPECT_EQ(error_of([&] { add(device(), charges.slice(0, 5), charges.slice(3, 8)); }).fault(), Fault::overlap);
    EXPECT_EQ(charges.slice(0, 4).as<Rows>(), (Rows{{}, {50}, {70, 72}, {}}));
  }
}

TEST_P(EveryDevice, AFieldOverlapsTheArrayThatItComesFrom) {
  const Kernel mirror = kernel({"charges", "tracks"}, [](Value charges, Value tracks) {
    parallel(2, [&](Value k) { charges[2][k] = tracks[2]["hits"][1 - k]["charge"]; });
  });
  std::vector<Track> tracks = make_tracks(3);
  for (const Array &all : every_form(device(), tracks))
    EXPECT_EQ(error_of([&] { mirror(device(), all.field("hits").field("charge"), all); }).fault(), Fault::overlap);
}

TEST_P(EveryDevice, SlicesWithAnyStartShareOneCompiledKernel) {
  for (const Layout &layout : every_layout()) {
    const Kernel fill = kernel({"a"}, [](Value a) { parallel(a.size(), [&](Value i) { a[i]["layer"] += 1; }); });
    const Array hits = zeros(device(), type_of<Hit>(), {6}, layout);
    for (int start = 0; start < 4; ++start)
      fill(device(), hits.slice(start, 6));
    fill(device(), hits.slice(1, 6).slice(4, 5));
    EXPECT_THAT(hits.field("layer").as<Ints>(), ElementsAre(1, 2, 3, 4, 4, 5));
    EXPECT_EQ(fill.compilations(), 1);
  }
}

TEST_P(EveryDevice, ColumnsOfAGridAreSlicesThatDoNotOverlap) {
  const Kernel add = kernel({"to", "from"}, add_items);
  for (const Layout &layout : every_layout()) {
    const Array grid = make_grid(device(), 2, 5, layout).field("charge");
    add(device(), grid.slice(1, 3, 1), grid.slice(3, 5, 1));
    EXPECT_EQ(error_of([&] { add(device(), grid.slice(1, 3, 1), grid.slice(2, 4, 1)); }).fault(), Fault::overlap);
    EXPECT_THAT(grid.row(0).as<Ints>(), ElementsAre(0, 4, 6, 3, 4));
    EXPECT_THAT(grid.slice(1, 4, 1).row(1).as<Ints>(), ElementsAre(14, 16, 8));
    EXPECT_EQ(grid.row(1).type(), Type::list(Scalar::i32));
  }
}

TEST_P(EveryDevice, ARowOfAListOfListsIsWritable) {
  const Kernel add = kernel({"to", "from"}, add_items);
  std::vector<Track> tracks = make_tracks(6);
  for (const Array &all : every_form(device(), tracks)) {
    const Array hits = all.field("hits");
    add(device(), hits.slice(3, 6).row(2).field("charge"), hits.field("charge").row(2));
    EXPECT_THAT(hits.row(5).field("charge").as<Ints>(), ElementsAre(70, 72));
    EXPECT_THAT(hits.row(3).field("charge").as<Ints>(), IsEmpty());
  }
}

TEST_P(EveryDevice, ZipLinesUpSlicesWithDifferentStarts) {
  const Kernel add = kernel({"z"}, [](Value z) {
    parallel(z.size(), [&](Value i) {
      z[i]["id"] = z[i]["track"]["seeds"][1]["charge"] + cast(Scalar::i32, z[i]["track"]["hits"].size());
    });
  });
  std::vector<Track> tracks = make_tracks(9);
  for (const Array &all : every_form(device(), tracks)) {
    Array zipped = zip({{"id", all.field("id").slice(1, 5)}, {"track", all.slice(5, 9)}});
    add(device(), zipped);
    EXPECT_THAT(all.field("id").as<Ints>(), ElementsAre(0, 107, 106, 108, 110, 5, 6, 7, 8));
    EXPECT_THAT(zipped.slice(1, 3).field("track").field("label").as<std::vector<std::string>>(), ElementsAre("6", "7"));
  }
}

TEST_P(EveryDevice, ACopyIntoZippedFieldsOfOneArrayKeepsBoth) {
  for (const Layout &layout : every_layout()) {
    const Array hits = zeros(device(), type_of<Hit>(), {3}, layout);
    copy(std::vector<Hit>{{1, 2}, {3, 4}},
         zip({{"charge", hits.field("layer").slice(0, 2)}, {"layer", hits.field("charge").slice(1, 3)}}));
    EXPECT_THAT(hits.field("layer").as<Ints>(), ElementsAre(1, 3, 0));
    EXPECT_THAT(hits.field("charge").as<Ints>(), ElementsAre(0, 2, 4));
  }
}

TEST_P(EveryDevice, ACopyBetweenShiftedSlicesReadsTheSourceFirst) {
  std::vector<Track> tracks = make_tracks(5);
  for (const Array &all : every_form(device(), tracks)) {
    copy(all.field("id").slice(0, 4), all.field("id").slice(1, 5));
    EXPECT_THAT(all.field("id").as<Ints>(), ElementsAre(0, 0, 1, 2, 3));
  }
}

TEST(Views, ListsTakeSlicesAsOffsetsAndAsItems) {
  std::vector<Track> tracks = make_tracks(9);
  for (const Array &all : every_form(cpu(), tracks))
    EXPECT_EQ(lists(all.field("id").slice(2, 6), all.slice(1, 9).field("ends").field("1")).as<Rows>(),
              (Rows{{6}, {8}, {10}}));
}

TEST(Views, ARowOfBorrowedOffsetsIsCheckedWhenItIsTaken) {
  Ints offsets{0, 1, 2};
  Ints items{7, 8};
  const Array rows = lists(view(offsets), view(items));
  offsets[2] = 5;
  EXPECT_EQ(error_of([&] { rows.row(1); }).fault(), Fault::bad_offsets);
}

TEST(Views, AReversedArrayIsSlicedInItsOwnOrder) {
  Ints numbers{0, 1, 2, 3};
  const Array reversed = wrap(Scalar::i32, Layout::aos(), {&numbers[3]}, {4}, {.strides = {-1}});
  EXPECT_THAT(reversed.slice(1, 4).slice(1, 3).as<Ints>(), ElementsAre(1, 0));
}

TEST(Views, BitsAreSlicedAndZipped) {
  std::vector<bool> bits{false, false, true, false};
  EXPECT_THAT(zip({{"bit", view(bits).slice(2, 4)}}).field("bit").as<std::vector<bool>>(), ElementsAre(true, false));
}

TEST(Views, AViewOutlivesItsArray) {
  const Array labels = to(cpu(), make_tracks(3)).slice(1, 3).field("label");
  EXPECT_THAT(labels.as<std::vector<std::string>>(), ElementsAre("1", "2"));
}

TEST(Views, AViewOfConstDataIsReadOnly) {
  const std::vector<Track> tracks = make_tracks(2);
  EXPECT_EQ(error_of([&] { copy(Ints{1}, view(tracks).field("hits").row(1).field("charge")); }).fault(),
            Fault::read_only);
}

TEST(Views, MistakesSayWhatIsWrong) {
  const Array tracks = to(cpu(), make_tracks(3));
  EXPECT_EQ(tracks.slice(2, 1).size(), 0);
  const Diagnostic past = error_of([&] { tracks.slice(1, 4); }).diagnostics().front();
  EXPECT_EQ(past.fault, Fault::out_of_range);
  EXPECT_EQ(past.index, 4);
  EXPECT_EQ(past.extent, 3);
  EXPECT_EQ(error_of([&] { tracks.field("hits").row(-1); }).diagnostics().front().index, -1);
  EXPECT_THAT(error_of([&] { tracks.slice(0, 1, 1); }).what(), HasSubstr("has no axis 1"));
  EXPECT_THAT(error_of([&] { tracks.row(0); }).what(), HasSubstr("has no rows"));
  EXPECT_THAT(error_of([&] { tracks.field("hits").field("chrage"); }).what(), HasSubstr("did you mean 'charge'"));
}

} // namespace
} // namespace ravel::test
