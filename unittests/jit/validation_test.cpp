// Launches that are refused before anything runs.

#include "unittests/support/samples.h"

namespace ravel::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Rows = std::vector<std::vector<int>>;

struct Hit {
  float charge;
  std::function<void()> on_merge;
};
struct Meta {
  int id;
  std::string label;
};
struct Track {
  Meta meta;
  std::vector<Hit> hits;
};
RAVEL_STRUCT(Hit, charge, on_merge);
RAVEL_STRUCT(Meta, id, label);
RAVEL_STRUCT(Track, meta, hits);

constexpr unsigned clone_line = __LINE__ + 2;
void clone(Value dest, Value src) {
  parallel(dest.size(), [&](Value i) { dest[i] = src[i]; });
}

TEST_P(EveryDevice, EveryOpaqueFieldOfEveryArgumentIsReportedAtOnce) {
  std::vector<Track> dest(1);
  const std::vector<Track> src(1);
  const Error error = error_of([&] { Kernel("clone", {"dest", "src"}, clone)(device(), dest, src); });
  EXPECT_EQ(error.kernel(), "clone");
  ASSERT_THAT(paths_of(error.diagnostics()),
              ElementsAre("dest[].meta.label", "dest[].hits[].on_merge", "src[].meta.label", "src[].hits[].on_merge"));
  for (int i = 0; i < 4; ++i) {
    const Diagnostic &d = error.diagnostics()[i];
    EXPECT_EQ(d.fault, Fault::not_bitstype);
    EXPECT_EQ(d.argument, 1 + i / 2);
    EXPECT_EQ(d.use, i < 2 ? "written" : "read");
    EXPECT_EQ(d.type, i % 2 == 0 ? "std::string" : "std::function<void()>");
    EXPECT_EQ(d.line, clone_line);
  }
  const std::string at = std::string(" at ") + __FILE__ + ":" + std::to_string(clone_line);
  const auto lines = [&](const std::string &name, const std::string &use) {
    return "    " + name + "[].meta.label  std::string  owns memory outside the value\n      " + use + at +
           ": use the other fields by name, or store an integer id or a char array\n    " + name +
           "[].hits[].on_merge  std::function<void()>  points to host code\n      " + use + at +
           ": use the other fields by name, or store an enum and branch on it in the kernel";
  };
  EXPECT_EQ(error.what(), "error: kernel 'clone' uses 4 fields that are not bitstypes\n"
                          "  argument 1, dest: list<ravel::test::Track>\n" +
                              lines("dest", "written") + "\n  argument 2, src: list<ravel::test::Track>\n" +
                              lines("src", "read"));
}

TEST_P(EveryDevice, WrongArgumentCountNamesTheParameters) {
  const Error error = error_of([&] { kernel({"dest", "src"}, assign_items)(device(), 1); });
  EXPECT_EQ(error.fault(), Fault::argument_count);
  EXPECT_THAT(error.what(), HasSubstr("it takes 2 arguments (dest, src), but got 1"));
  EXPECT_EQ(error_of([&] { kernel({"only"}, assign_items)(device(), 1); }).fault(), Fault::argument_count);
}

TEST_P(EveryDevice, ConstDataIsNeverWritten) {
  const Kernel increment = kernel({"items"}, add_one);
  std::vector<int> items{5};
  const Array array = to(device(), items);
  const std::span<const int> span(items);
  std::vector spans{span};
  Array borrowed = view(std::as_const(items));
  for (const Argument &each : std::vector<Argument>{std::as_const(items), array, span, spans, borrowed})
    EXPECT_EQ(error_of([&] { increment.launch(device(), {&each, 1}); }).fault(), Fault::read_only);
  EXPECT_THAT(items, ElementsAre(5));
}

TEST_P(EveryDevice, ArgumentOfTheWrongKindIsAnError) {
  const Kernel increment = kernel({"items"}, add_one);
  int number = 0;
  EXPECT_EQ(error_of([&] { increment(device(), number); }).fault(), Fault::type);
  EXPECT_THAT(error_of([&] { increment(device(), &number); }).what(), HasSubstr("int*"));
  EXPECT_THAT(error_of([&] { increment(device(), std::string("text")); }).what(), HasSubstr("std::string"));
}

void expect_overlap(detail::FunctionRef<void()> launch, const std::string &written, const std::string &other) {
  const Error error = error_of(launch);
  EXPECT_EQ(error.fault(), Fault::overlap) << error.what();
  EXPECT_EQ(error.diagnostics().front().path, written);
  EXPECT_EQ(error.diagnostics().front().other_path, other);
}

void add_items(Value a, Value b) {
  parallel(a.size(), [&](Value i) { a[i] += b[i]; });
}

TEST_P(EveryDevice, VerySameLeafIsAllowedAtItsOwnIndexOnly) {
  const Kernel write_then_read = kernel({"a", "b"}, [](Value a, Value b) {
    parallel(a.size(), [&](Value i) {
      a[i] = b[i] + 1;
      a[i] = b[i] + 1;
    });
  });
  const Kernel reverse =
      kernel({"a", "b"}, [](Value a, Value b) { parallel(a.size(), [&](Value i) { a[i] = b[b.size() - 1 - i]; }); });
  std::vector<int> items = counting(37);
  std::vector<int> other = counting(37);
  write_then_read(device(), items, other);
  EXPECT_EQ(items, counting(37, 1));
  write_then_read(device(), items, items);
  write_then_read(device(), items, std::span(items));
  EXPECT_EQ(items, counting(37, 5));
  expect_overlap([&] { reverse(device(), items, items); }, "a[]", "b[]");

  Array array = to(device(), items);
  write_then_read(device(), array, array);
  EXPECT_EQ(array.as<std::vector<int>>(), counting(37, 7));
  expect_overlap([&] { reverse(device(), array, array); }, "a[]", "b[]");
}

TEST_P(EveryDevice, ShiftedOrRetypedViewsOfOneBufferOverlap) {
  const Kernel add = kernel({"a", "b"}, add_items);
  std::vector<int> items = counting(8);
  const std::span all(items);
  expect_overlap([&] { add(device(), all.first(4), all.subspan(3, 4)); }, "a[]", "b[]");
  expect_overlap([&] { add(device(), all.first(4), std::span(reinterpret_cast<std::int8_t *>(&items[3]), 4)); }, "a[]",
                 "b[]");
  add(device(), all.first(4), all.last(4));
  EXPECT_THAT(items, ElementsAre(4, 6, 8, 10, 4, 5, 6, 7));
}

TEST_P(EveryDevice, MatrixPlusItsOwnTransposeInPlaceIsRefused) {
  std::vector<int> cells = counting(10'000);
  const Kernel add = kernel({"a", "t"}, [](Value a, Value t) {
    parallel({a.extent(0), a.extent(1)}, [&](Value i, Value j) { a(i, j) += t(i, j); });
  });
  View<int, 2> matrix(cells.data(), {100, 100});
  const View<int, 2> transpose(cells.data(), {100, 100}, {1, 100});
  expect_overlap([&] { add(device(), matrix, transpose); }, "a[]", "t[]");
  add(device(), matrix, to(device(), transpose));
  EXPECT_EQ(std::accumulate(cells.begin(), cells.end(), 0), 99'990'000);
}

TEST_P(EveryDevice, InterleavedStridesAndDifferentFieldsDoNotOverlap) {
  std::vector<int> cells = counting(6);
  kernel({"a", "b"}, add_items)(device(), View<int, 1>(&cells[0], {3}, {2}), View<int, 1>(&cells[5], {3}, {-2}));
  EXPECT_THAT(cells, ElementsAre(5, 1, 5, 3, 5, 5));

  const Kernel mirror = kernel(
      {"a", "b"}, [](Value a, Value b) { parallel(a.size(), [&](Value i) { a[i]["x"] = b[b.size() - 1 - i]["y"]; }); });
  std::vector<Point> points{{0, 1, 0}, {0, 2, 0}, {0, 3, 0}, {0, 4, 0}};
  const std::vector<Point> expected{{4, 1, 0}, {3, 2, 0}, {2, 3, 0}, {1, 4, 0}};
  for (const auto &[name, layout] : every_layout()) {
    Array array = to(device(), points, layout);
    mirror(device(), array, array);
    EXPECT_TRUE(array.as<std::vector<Point>>() == expected) << name;
  }
  mirror(device(), points, points);
  EXPECT_TRUE(points == expected);
}

TEST_P(EveryDevice, AxesThatInterleaveWithoutMeetingMayBeWritten) {
  const Kernel increment = kernel({"grid"}, add_one);
  std::vector<int> cells(9);
  increment(device(), View<int, 2>(cells.data(), {3, 2}, {2, 3}));
  EXPECT_THAT(cells, ElementsAre(1, 0, 1, 1, 1, 1, 0, 1, 0));
  expect_overlap([&] { increment(device(), View<int, 2>(cells.data(), {3, 2}, {2, 4})); }, "grid[]", "grid[]");
}

TEST_P(EveryDevice, RowOfAVectorOfVectorsOverlapsWhateverPointsIntoIt) {
  const Kernel add_first = kernel({"rows", "x"}, [](Value rows, Value x) {
    parallel(rows.size(), [&](Value i) { for_each(rows[i], [&](Place item) { item += x[0]; }); });
  });
  Rows rows{{1}, {2, 3, 4}, {5, 6}};
  expect_overlap([&] { add_first(device(), rows, std::span(rows[1]).subspan(2)); }, "rows[][]", "x[]");
  expect_overlap([&] { add_first(device(), rows, rows[2]); }, "rows[][]", "x[]");
  expect_overlap([&] { add_first(device(), rows, view(rows[2])); }, "rows[][]", "x[]");
  expect_overlap([&] { add_first(device(), view(rows), rows[0]); }, "rows[][]", "x[]");
  add_first(device(), std::span(rows).first(2), rows[2]);
  EXPECT_EQ(rows, (Rows{{6}, {7, 8, 9}, {5, 6}}));
}

TEST_P(EveryDevice, VectorOfVectorsPassedTwice) {
  const Kernel add = kernel({"a", "b"}, [](Value a, Value b) {
    parallel(a.size(), [&](Value i) { for_(a[i].size(), [&](Value j) { a[i][j] += b[i][j]; }); });
  });
  Rows rows{{1}, {2}, {3}};
  add(device(), rows, rows);
  EXPECT_EQ(rows, (Rows{{2}, {4}, {6}}));
  expect_overlap([&] { add(device(), std::span(rows).first(2), std::span(rows).last(2)); }, "a[][]", "b[][]");
}

TEST_P(EveryDevice, RepeatedSpanRowsMayBeReadButNotWritten) {
  std::vector<int> items{1, 2, 3};
  std::vector<std::span<int>> rows{std::span(items).last(2), std::span(items).first(2)};
  expect_overlap([&] { kernel({"rows"}, add_one)(device(), rows); }, "rows[][]", "rows[][]");
  Rows out{{0, 0}, {0, 0}};
  kernel({"dest", "src"}, assign_items)(device(), out, rows);
  EXPECT_EQ(out, (Rows{{2, 3}, {1, 2}}));
}

TEST_P(EveryDevice, OneColumnZippedTwiceIsOneLeaf) {
  std::vector<int> column{1, 2, 3};
  kernel({"records"}, add_one)(device(), zip({{"a", view(column)}, {"b", view(column)}}));
  EXPECT_THAT(column, ElementsAre(3, 4, 5));
  Rows rows{{1}, {2, 3}};
  kernel({"records"}, add_one)(device(), zip({{"a", view(rows)}, {"b", view(rows)}}));
  EXPECT_EQ(rows, (Rows{{3}, {4, 5}}));
}

TEST_P(EveryDevice, ByValueArgumentThatLiesInAWrittenArrayKeepsItsValue) {
  std::vector<Point> points(37, {1, 2, 3});
  kernel({"all", "one"}, [](Value all, Value one) { parallel(all.size(), [&](Value i) { all[i] += one; }); })(
      device(), points, points[0]);
  EXPECT_TRUE(points == std::vector<Point>(37, {2, 4, 6}));
}

TEST_F(CudaSimulator, ColumnOnAnotherDeviceIsNamedBeforeAnyLaunch) {
  const Kernel increment("increment", {"t"}, add_one);
  Array table = zip({{"near", to(cuda(0), counting(3))}, {"far", to(cuda(1), counting(3))}});
  const long long launches = counter("launches");
  const Error error = error_of([&] { increment(cuda(0), table); });
  EXPECT_EQ(error.fault(), Fault::memory_space);
  EXPECT_THAT(error.what(), AllOf(HasSubstr("t[].far  is on cuda:1"), HasSubstr("launched on cuda:0")));
  EXPECT_THAT(paths_of(error_of([&] { increment(cpu(), table); }).diagnostics()), ElementsAre("t[].near", "t[].far"));
  EXPECT_EQ(counter("launches"), launches);
}

TEST_F(CudaDevice, HostColumnsBesideADeviceColumnAreReachedOnlyByTheCpu) {
  Rows rows{{1}, {2, 3}};
  std::vector<bool> flags{false, true};
  Array table = zip({{"id", to(cuda(), counting(2))}, {"rows", view(rows)}, {"flag", view(flags)}});
  const Kernel bump("bump", {"t"}, [](Value t) {
    parallel(t.size(), [&](Value i) { if_(t[i]["flag"], [&] { add_one_below(t[i]["rows"]); }); });
  });
  const Error error = error_of([&] { bump(cuda(), table); });
  EXPECT_EQ(error.fault(), Fault::memory_space);
  EXPECT_THAT(paths_of(error.diagnostics()), ElementsAre("t[].rows", "t[].flag"));
  bump(cpu(), table);
  EXPECT_EQ(rows, (Rows{{1}, {3, 4}}));
}

} // namespace
} // namespace ravel::test
