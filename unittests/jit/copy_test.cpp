#include "unittests/support/samples.h"

#include <ravel/copy.h>
#include <ravel/memory.h>
#include <ravel/stream.h>

#include <cstring>
#include <random>

namespace ravel::test {
namespace {

using Rows = std::vector<std::vector<float>>;

constexpr CopyOptions compiled{.compile = Compile::always};
constexpr std::int64_t megabyte = 1 << 20;

struct Gappy {
  std::uint8_t tag;
  double value;
  std::int32_t secret;
  std::array<std::int16_t, 20> samples;
};
RAVEL_STRUCT(Gappy, tag, value, samples);

struct Mixed {
  double weight;
  std::int32_t id;
  std::array<std::int64_t, 2> keys;
  bool operator==(const Mixed &) const = default;
};
RAVEL_STRUCT(Mixed, weight, id, keys);

struct Deep {
  std::array<std::vector<std::int16_t>, 2> sides;
  std::optional<std::vector<int>> maybe;
  std::vector<std::vector<Point>> paths;
  std::optional<std::string> note;
  std::vector<bool> flags;
  std::int8_t id;
  bool operator==(const Deep &) const = default;
};
RAVEL_STRUCT(Deep, sides, maybe, paths, note, flags, id);

std::vector<Deep> make_deep(int count) {
  std::vector<Deep> all(count);
  for (int i = 0; i < count; ++i) {
    const auto f = static_cast<float>(i);
    all[i] = {{counting<std::int16_t>(i % 3, static_cast<std::int16_t>(i)), counting<std::int16_t>(i % 5)},
              i % 2 == 0 ? std::nullopt : std::optional(counting(i % 4, i)),
              std::vector(i % 3, std::vector(i % 4, Point{f, 1, -f})),
              i % 3 == 0 ? std::nullopt : std::optional("a note on item " + std::to_string(i)),
              std::vector(i % 6, i % 2 == 0),
              static_cast<std::int8_t>(i)};
  }
  return all;
}

Rows short_rows(int count) {
  Rows rows(count);
  for (int i = 0; i < count; ++i)
    rows[i].assign(i % 5, static_cast<float>(i));
  return rows;
}

template <class Work> Counters traffic_of(const Work &work) {
  const Counters before = counters(cuda());
  work();
  return counters(cuda()) - before;
}

class CopyOn : public testing::TestWithParam<bool> {
protected:
  void SetUp() override {
    if (GetParam() && cuda_device_count() == 0)
      GTEST_SKIP() << "there is no CUDA driver";
  }
  static Device device() { return GetParam() ? cuda() : cpu(); }
};
INSTANTIATE_TEST_SUITE_P(, CopyOn, testing::Bool(), [](const auto &each) { return each.param ? "Cuda" : "Cpu"; });

TEST_P(CopyOn, KernelsMoveNestedItemsBetweenAllLayouts) {
  const std::vector<Body> bodies = make_bodies(70);
  std::vector<Body> blank = bodies;
  for (Body &body : blank)
    body = {.pos = {}, .vel = {}, .hits = std::vector<float>(body.hits.size()), .energy = 0, .label = ""};
  for (const NamedLayout &from : every_layout())
    for (const NamedLayout &into : every_layout()) {
      Array target = to(device(), blank, into.layout);
      copy(to(device(), bodies, from.layout), target, compiled);
      EXPECT_EQ(target.as<std::vector<Body>>(), bodies) << from.name << " to " << into.name;
    }
}

TEST_P(CopyOn, StridedSlicesOfDeeplyNestedItemsGoBothWays) {
  const std::vector<Deep> all = make_deep(40);
  std::vector<Deep> expected;
  for (int i = 36; i >= 5; i -= 3)
    expected.push_back(all[i]);
  std::vector<Deep> changed = all;
  for (int i = 36; i >= 5; i -= 3)
    changed[i].id = -1, std::ranges::fill(changed[i].sides[1], 9);
  for (const Layout &layout : {Layout::soa().with_32_bit_offsets(), Layout::aosoa(8)}) {
    const Array array = to(device(), all, layout);
    Array some = array.slice({5, 37, -3});
    std::vector<Deep> found = to(device(), some, Layout::aos()).as<std::vector<Deep>>();
    EXPECT_EQ(found, expected);
    for (Deep &item : found)
      item.id = -1, std::ranges::fill(item.sides[1], 9);
    copy(found, some, compiled);
    EXPECT_EQ(array.as<std::vector<Deep>>(), changed);
    copy(to(cpu(), all).slice({5, 37, -3}), some);
    copy(some, found, compiled);
    EXPECT_EQ(found, expected);
  }
}

TEST_P(CopyOn, PaddingAndUndescribedFieldsStayUntouched) {
  std::vector<Gappy> given(37);
  std::memset(given.data(), 0x11, given.size() * sizeof(Gappy));
  std::vector<Gappy> expected(given.size());
  std::memset(expected.data(), 0xee, given.size() * sizeof(Gappy));
  std::vector<Gappy> found(given.size());
  for (Gappy &item : expected)
    item.tag = given[0].tag, item.value = given[0].value, item.samples = given[0].samples;
  const Array array = to(device(), given);
  for (const Argument &from : {Argument(given), Argument(array)})
    for (const Compile compile : {Compile::never, Compile::always}) {
      std::memset(found.data(), 0xee, found.size() * sizeof(Gappy));
      copy(from, found, {.compile = compile});
      const auto bytes = [](const std::vector<Gappy> &items) { return std::as_bytes(std::span(items)); };
      EXPECT_TRUE(std::ranges::equal(bytes(found), bytes(expected)));
    }
}

TEST_P(CopyOn, LargeNestedArraysArriveWhole) {
  std::vector<Deep> all = make_deep(3000);
  all[7].sides[1] = counting<std::int16_t>(2'500'000);
  all[1001].paths = {std::vector(400'000, Point{1, 2, 3}), {}, std::vector(5, Point{4, 5, 6})};
  Array array = to(device(), all);
  EXPECT_TRUE(array.as<std::vector<Deep>>() == all);
  all[1001].paths[0].back().z = 7;
  all.back().id = 0;
  copy(all, array);
  EXPECT_TRUE(array.as<std::vector<Deep>>() == all);
}

TEST_P(CopyOn, RowsOfEveryLengthArePackedWithEitherOffsets) {
  for (const int count : {0, 1, 70, 20'000}) {
    std::vector<std::vector<std::int16_t>> rows(count);
    for (int i = 0; i < count; ++i)
      rows[i] = counting<std::int16_t>(i * 7 % 67, static_cast<std::int16_t>(i));
    for (const Layout &layout : {Layout::soa(), Layout::aos().with_32_bit_offsets()}) {
      EXPECT_TRUE(to(device(), rows, layout).as<decltype(rows)>() == rows) << count;
      EXPECT_TRUE(to(device(), view(rows).slice({.step = -1}), layout).as<decltype(rows)>() ==
                  decltype(rows)(rows.rbegin(), rows.rend()))
          << count;
    }
  }
}

TEST_P(CopyOn, StructsOfLongAndShortFieldsAreFilledFromAnyLayout) {
  std::vector<Mixed> given(53);
  for (int i = 0; i < 53; ++i)
    given[i] = {i + 0.1, i, {-i * 0x1'0000'0001LL, i}};
  for (const NamedLayout &from : every_layout()) {
    std::vector<Mixed> found(50);
    copy(to(device(), given, from.layout).slice(3, 53), found, compiled);
    EXPECT_TRUE(std::ranges::equal(found, std::span(given).subspan(3))) << from.name;
  }
}

TEST_P(CopyOn, UnequalInnerLengthsLeaveTheTargetWhole) {
  Rows rows = short_rows(1000);
  Array array = to(device(), rows);
  rows[1][0] = -1;
  rows[700].push_back(0);
  EXPECT_THAT(error_of([&] { copy(rows, array); }).what(), testing::HasSubstr("in row 700"));
  EXPECT_EQ(array.as<Rows>(), short_rows(1000));
}

TEST_F(CudaDevice, RandomSlicesOfNestedItemsGoBetweenAllMemories) {
  constexpr int period = 60; // of the lengths in make_deep
  const std::vector<Deep> given = make_deep(2 * period);
  const std::array layouts{Layout::soa(), Layout::aos().with_32_bit_offsets(), Layout::aosoa(4)};
  const std::array devices{cpu(), cuda(), new_stream(cuda()), cuda(cuda_device_count() - 1)};
  for (int seed = 1; seed <= 400 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto below = [&](std::size_t limit) { return static_cast<int>(random() % limit); };
    const auto place = [&](std::vector<Deep> &items) {
      const Device &device = devices[below(devices.size())];
      return below(4) == 0 ? view(items) : to(device, items, layouts[below(layouts.size())]);
    };
    std::array on_host{given, given};
    const Array from = place(on_host[0]);
    const Array into = below(4) == 0 ? from : place(on_host[1]);
    const int begin = below(period);
    const int end = begin + below(period - begin + 1);
    const int step = std::array{1, 1, 3, -1}[below(4)];
    copy(from.slice({begin, end, step}), into.slice({begin + period, end + period, step}));
    std::vector<Deep> expected = given;
    for (int i = begin; i < end; i += std::abs(step))
      expected[i + period] = given[i];
    EXPECT_TRUE(into.as<std::vector<Deep>>() == expected);
  }
}

TEST_F(CudaDevice, SlicesMoveOnlyTheirPart) {
  const Array values = to(cuda(), counting(100'000));
  std::vector<int> part(10);
  EXPECT_EQ(traffic_of([&] { copy(values.slice(500, 510), part); }).downloads, (Tally{1, 40}));
  EXPECT_EQ(part, counting(10, 500));
  EXPECT_EQ(traffic_of([&] { copy(values.slice({.step = 10'000}), part); }).downloads, (Tally{1, 40}));
  EXPECT_EQ(part[3], 30'000);
  const Counters upload = traffic_of([&] { copy(part, values.slice({.begin = 1, .step = 10'000})); });
  EXPECT_EQ(upload.uploads, (Tally{1, 40}));
  EXPECT_EQ(upload.downloads.calls, 0);

  const Rows rows = short_rows(20'000);
  const Array jagged = to(cuda(), rows);
  Rows few;
  EXPECT_LT(traffic_of([&] { few = jagged.slice(9000, 9005).as<Rows>(); }).downloads.bytes, 256);
  EXPECT_EQ(few, Rows(rows.begin() + 9000, rows.begin() + 9005));
}

TEST_F(CudaDevice, LargeColumnGoesInPiecesUnlessItIsPinned) {
  const std::vector<int> values = counting(2'500'000);
  Array on_gpu = zeros(cuda(), Scalar::i32, {std::ssize(values)});
  EXPECT_EQ(traffic_of([&] { copy(values, on_gpu); }).uploads, (Tally{3, 10'000'000}));
  std::pmr::vector<int> pinned(values.size(), pinned_memory(cuda()));
  EXPECT_EQ(traffic_of([&] { copy(on_gpu, std::span(pinned)); }).downloads, (Tally{1, 10'000'000}));
  EXPECT_TRUE(std::ranges::equal(pinned, values));
  EXPECT_TRUE(on_gpu.as<std::vector<int>>() == values);
}

TEST_F(CudaDevice, CopiesWithinAGpuStayThere) {
  const std::vector<Point> points(100, {1, 2, 3});
  const Array structs = to(cuda(), points, Layout::aos());
  std::optional<Array> columns;
  const Counters used = traffic_of([&] {
    columns = to(cuda(), structs);
    copy(columns->slice(0, 50), columns->slice(25, 75));
  });
  EXPECT_EQ(used.uploads.calls + used.downloads.calls, 0);
  EXPECT_EQ(columns->as<std::vector<Point>>(), points);
}

TEST_F(CudaDevice, KernelThatReadsTwoOfFiftyFieldsUploadsThoseTwo) {
  constexpr int count = 1024;
  std::vector<Field> fields;
  fields.reserve(50);
  for (int k = 0; k < 50; ++k)
    fields.push_back({"f" + std::to_string(k), Scalar::f32});
  std::vector<float> memory = counting<float>(50 * count);
  const Array structs = wrap(Type::record(fields), Layout::aos(), {memory.data()}, {count});
  std::vector<float> out(count);
  const Kernel add("add", {"s", "out"}, [](Value s, Value sums) {
    parallel(sums.size(), [&](Value i) { sums[i] = s[i]["f3"] + s[i]["f41"]; });
  });
  const Counters used = traffic_of([&] { add(cuda(), structs, out); });
  EXPECT_EQ(used.uploads, (Tally{1, 2 * 4 * count}));
  EXPECT_EQ(used.downloads, (Tally{1, 4 * count}));
  EXPECT_EQ(out[2], 103 + 141);
}

TEST_F(CudaDevice, MillionShortRowsTravelInAHandfulOfBoundedTransfers) {
  Rows rows = short_rows(1'000'000);
  const Kernel touch("touch", {"rows"},
                     [](Value all) { parallel(10, [&](Value i) { all[i * 100'000 + 99'999][3] += 0.5f; }); });
  const Counters host_before = counters(cpu());
  const Counters used = traffic_of([&] { touch(cuda(), rows); });
  const Tally on_host = (counters(cpu()) - host_before).allocations;
  EXPECT_LE(used.uploads.calls, 5);
  EXPECT_NEAR(used.uploads.bytes, 16'000'000, 1000);
  EXPECT_LE(used.downloads.calls, 7);
  EXPECT_LE(on_host.bytes, on_host.calls * 4 * megabyte);
  Rows expected = short_rows(1'000'000);
  for (int i = 99'999; i < 1'000'000; i += 100'000)
    expected[i][3] += 0.5f;
  EXPECT_TRUE(rows == expected);
}

TEST_F(CudaDevice, StagingManyStructsTakesNoHostMemory) {
  std::vector<Point> points(3'000'000, {1, 2, 3});
  const Kernel touch("touch", {"p"}, [](Value p) { parallel(3, [&](Value i) { p[i * 1'499'999]["z"] = p[i]["x"]; }); });
  touch(cuda(), points); // the first use of a GPU allocates its pinned buffers
  const Counters host_before = counters(cpu());
  const Counters used = traffic_of([&] { touch(cuda(), points); });
  EXPECT_EQ((counters(cpu()) - host_before).allocations.bytes, 0);
  EXPECT_NEAR(used.uploads.bytes, 24'000'000, 1000);
  EXPECT_NEAR(used.downloads.bytes, 12'000'000, 1000);
  EXPECT_EQ(std::ranges::count(points, Point{1, 2, 3}), 2'999'997);
  EXPECT_EQ(points[2'999'998], (Point{1, 2, 1}));
}

TEST_F(CudaDevice, ItemLargerThanAPieceArrivesWhole) {
  struct Huge {
    std::array<int, 1'100'000> values;
    int spare;
  };
  const Type type = Type::record({{"values", type_of<decltype(Huge::values)>()}});
  std::vector<Huge> given(2);
  given[1].values.back() = 5;
  const auto viewed = [&](std::vector<Huge> &items) {
    return wrap(type, Layout::structure(sizeof(Huge), {{0}}), {items.data()}, {2});
  };
  std::vector<Huge> back(2);
  back[0].values[0] = back[0].spare = 9;
  copy(to(cuda(), viewed(given)), viewed(back));
  EXPECT_THAT((std::array{back[0].values[0], back[0].spare, back[1].values.back()}), testing::ElementsAre(0, 9, 5));
}

} // namespace
} // namespace ravel::test
