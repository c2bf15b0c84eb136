#include "unittests/support/arrow_by_hand.h"
#include "unittests/support/samples.h"

#include <ravel/algorithms.h>
#include <ravel/array_ops.h>
#include <ravel/files.h>
#include <ravel/inspect.h>
#include <ravel/memory.h>

#include <sys/mman.h>
#include <unistd.h>

namespace ravel::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

using Ints = std::vector<int>;
using Texts = std::vector<std::string>;

class ArrowImport : public testing::Test {
  void TearDown() override { EXPECT_EQ(unreleased_handmade, 0); }
};

std::string type_of_items(const Handmade &made) { return imported(made).type().element().text(); }

/// Pseudo-random digits.
std::string digits(int count, int seed) {
  std::string text;
  for (std::int64_t i = 0; i < count; ++i)
    text += (i * i + seed * i) % 7 < 3 ? '0' : '1';
  return text;
}

/// Row 1 is null, and hides two items.
Handmade tracks() {
  const Handmade hits =
      struct_of({ints({1, 2, -9, -9, 3, 4}).with_validity("101111").named("charge"), bools("101101").named("good")});
  return struct_of({strings({"a", "bb", "", "dddd"}).named("name"),
                    list_of({0, 2, 4, 4, 6}, hits).with_validity("1011").named("hits")});
}

const std::string tracks_json =
    R"([{"name":"a","hits":[{"charge":1,"good":true},{"charge":null,"good":false}]},{"name":"bb","hits":null},)"
    R"({"name":"","hits":[]},{"name":"dddd","hits":[{"charge":3,"good":false},{"charge":4,"good":true}]}])";

TEST_F(ArrowImport, NumbersAreUsedWhereTheyLie) {
  const std::pair<const char *, const char *> types[] = {
      {"c", "i8"},  {"s", "i16"}, {"i", "i32"}, {"l", "i64"}, {"C", "u8"},    {"S", "u16"},       {"I", "u32"},
      {"L", "u64"}, {"e", "f16"}, {"f", "f32"}, {"g", "f64"}, {"tdD", "i32"}, {"tsn:UTC", "i64"}, {"tDs", "i64"}};
  for (const auto &[format, type] : types)
    EXPECT_EQ(type_of_items({format, 1, {{}, Bytes(8)}}), type);
  Exchanged given(ints({1, 2, 3, 4}).sliced(1, 3));
  const auto *first = static_cast<const int *>(given.array.buffers[1]);
  const Array array = given.import();
  EXPECT_EQ(array.as_span<const int>().data(), first + 1);
  EXPECT_THAT(array.as<Ints>(), ElementsAre(2, 3));
}

TEST_F(ArrowImport, NestedDataAllocatesNoBuffer) {
  const Counters before = counters(cpu());
  const Array array = imported(tracks());
  EXPECT_EQ((counters(cpu()) - before).allocations.calls, 0);
  EXPECT_EQ(array.type().text(), "list<{name: string, hits: option<list<{charge: option<i32>, good: bool}>>}>");
  EXPECT_EQ(to_json(array), tracks_json);
}

TEST_F(ArrowImport, TheArrayIsReleasedWithItsLastView) {
  std::optional<Array> view;
  {
    Exchanged given(tracks());
    view = given.import().field("name").slice(1, 2);
    EXPECT_EQ(given.array.release, nullptr);
    EXPECT_NE(given.schema.release, nullptr);
  }
  EXPECT_EQ(unreleased_handmade, 1);
  EXPECT_EQ((*view)[0].as<std::string>(), "bb");
}

TEST_F(ArrowImport, OffsetsAddUpAtEveryLevel) {
  const Handmade values = ints(counting(20)).sliced(1, 20);
  const Handmade pairs = fixed_list_of(2, values).sliced(2, 9);
  const Handmade flags = bools("000110100110").sliced(3, 12);
  const Handmade records = struct_of({pairs.named("p"), flags.named("f")}).sliced(1, 7);
  EXPECT_EQ(to_json(imported(list_of({0, 1, 3, 4}, records).sliced(1, 3))),
            R"([[{"p":[9,10],"f":false},{"p":[11,12],"f":true}],[{"p":[13,14],"f":false}]])");
  const Handmade large{"+L", 2, {{}, bytes_of<std::int64_t>({1, 1, 3})}, {values}};
  EXPECT_EQ(to_json(imported(large)), "[[],[2,3]]");
}

TEST_F(ArrowImport, EmptyArraysNeedNoBuffers) {
  const Handmade none{"i", 0, {{}, {}}};
  const Handmade no_rows{"+l", 0, {{}, {}}, {none}};
  const Array array = imported(struct_of(
      {no_rows.named("rows"), Handmade{"u", 0, {{}, {}, {}}}.named("text"), Handmade{"b", 0, {{}, {}}}.named("flag")}));
  EXPECT_EQ(to_json(to(cpu(), array)), "[]");
  EXPECT_EQ(array.field("rows").flatten().size(), 0);
  EXPECT_EQ(to_json(imported(list_of({0, 0, 0}, no_rows))), "[[],[]]");
  EXPECT_EQ(to_json(imported(strings({"", ""}))), R"(["",""])");
}

TEST_F(ArrowImport, AFieldIsAnOptionOnlyWhereAKernelCouldMeetANull) {
  const Handmade values = ints(counting(200)).with_validity(std::string(150, '1') + "0" + std::string(49, '1'));
  EXPECT_EQ(type_of_items(values), "option<i32>");
  EXPECT_EQ(type_of_items(values.sliced(3, 151)), "option<i32>");
  EXPECT_EQ(type_of_items(values.sliced(3, 150)), "i32");
  EXPECT_EQ(type_of_items(values.sliced(151, 200)), "i32");
  EXPECT_EQ(type_of_items(ints({1}).with_validity("1")), "i32");
  EXPECT_EQ(type_of_items(struct_of({values.named("x")}).sliced(0, 150)), "{x: i32}");

  const Handmade rows = list_of({0, 100, 100, 151, 200}, values);
  EXPECT_EQ(type_of_items(rows), "list<option<i32>>");
  EXPECT_EQ(type_of_items(rows.sliced(3, 4)), "list<i32>");
  EXPECT_EQ(type_of_items(rows.with_validity("1101")), "option<list<i32>>");
  EXPECT_EQ(type_of_items(rows.with_validity("1011")), "option<list<option<i32>>>");
  const Handmade halves = struct_of({fixed_list_of(100, values).named("x")});
  EXPECT_EQ(type_of_items(halves.with_validity("10")), "option<{x: i32[100]}>");
  EXPECT_EQ(type_of_items(halves.with_validity("01")), "option<{x: option<i32>[100]}>");
}

TEST_F(ArrowImport, AMapIsAListOfRecords) {
  Handmade map = list_of({0, 2}, struct_of({strings({"a", "b"}).named("key"), ints({1, 2}).named("value")}));
  map.format = "+m";
  EXPECT_EQ(to_json(imported(map)), R"([[{"key":"a","value":1},{"key":"b","value":2}]])");
}

TEST_P(EveryDevice, ArrowBitsAreReadAtAnyOffsetByOneKernel) {
  const Kernel pick = kernel({"out", "rows"}, [](const Value &out, const Value &rows) {
    parallel(out.size(), [&](const Value &i) { out[i] = select(rows[i]["on"], value_or(rows[i]["x"], -1), -2); });
  });
  const std::string on = digits(150, 1);
  const std::string valid = digits(150, 3);
  const Handmade rows =
      struct_of({bools("101" + on).sliced(3, 153).named("on"), ints(counting(150)).with_validity(valid).named("x")});
  for (int first = 0; first < 20; ++first) {
    Ints expected;
    for (int i = first; i < 150 - first; ++i)
      expected.push_back(on[i] == '0' ? -2 : valid[i] == '0' ? -1 : i);
    Ints out(expected.size());
    pick(device(), out, imported(rows.sliced(first, 150 - first)));
    EXPECT_EQ(out, expected);
  }
  EXPECT_EQ(pick.compilations(), 1);
}

TEST_P(EveryDevice, NoByteOutsideAnArrowBitmapIsRead) {
  const Kernel shifted =
      kernel({"out", "flags", "shift"}, [](const Value &out, const Value &flags, const Value &shift) {
        parallel(out.size(), [&](const Value &i) {
          if_((i >= shift) & (i - shift < flags.size()), [&] { out[i] = flags[i - shift]; });
        });
      });
  // The bitmap fills a page between two that fault.
  const std::size_t page = getpagesize();
  auto *pages = static_cast<std::uint8_t *>(mmap(nullptr, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(pages + page, page, PROT_READ | PROT_WRITE), 0);
  const std::string pattern = digits(static_cast<int>(8 * page), 2);
  const Handmade all = bools(pattern);
  std::ranges::copy(all.buffers[1], pages + page);
  for (const std::int64_t first : {std::int64_t{0}, all.length - 83})
    for (const int shift : {0, 5, 21}) {
      Exchanged given(all.sliced(first, first + 83));
      given.array.buffers[1] = pages + page;
      std::array<bool, 200> out{};
      shifted(device(), std::span(out.data(), out.size()), given.import(), shift);
      for (int i = 0; i < std::ssize(out); ++i)
        EXPECT_EQ(out[i], i >= shift && i - shift < 83 && pattern[first + i - shift] == '1') << i;
    }
  munmap(pages, 3 * page);
}

TEST_P(EveryDevice, BitsAreReadAlongRowsOfAnyLength) {
  const std::string pattern = digits(2100, 4);
  const Handmade flags = bools(pattern);
  Ints offsets{3};
  std::vector<std::int64_t> expected;
  for (const int length : {0, 1, 7, 8, 9, 31, 64, 65, 130, 1500}) {
    expected.push_back(std::ranges::count(pattern.substr(offsets.back(), length), '1'));
    offsets.push_back(offsets.back() + length);
  }
  std::vector<std::int64_t> out(expected.size());
  kernel({"out", "rows"}, [](const Value &totals, const Value &rows) {
    parallel(totals.size(), [&](const Value &i) { totals[i] = sum(rows[i]); });
  })(device(), out, imported(list_of(offsets, flags)));
  EXPECT_EQ(out, expected);

  // A kernel that indexes bytes in the same way gets whole bytes.
  Bytes spread(100);
  kernel({"out", "bytes", "first"}, [](const Value &to, const Value &bytes, const Value &first) {
    parallel(to.size(), [&](const Value &i) { to[i] = bytes[(first + i) >> 3]; });
  })(device(), spread, flags.buffers[1], std::int64_t{13});
  for (std::size_t i = 0; i < spread.size(); ++i)
    EXPECT_EQ(spread[i], flags.buffers[1][(13 + i) / 8]) << i;
}

TEST_P(EveryDevice, AKernelSkipsWhatArrowHidesUnderANull) {
  const Kernel total = kernel({"out", "tracks"}, [](const Value &out, const Value &all) {
    parallel(out.size(), [&](const Value &i) {
      if_(!is_null(all[i]["hits"]), [&] {
        for_each(value(all[i]["hits"]),
                 [&](const Value &hit) { out[i] += value_or(hit["charge"], 100) * select(hit["good"], 10, 1); });
      });
    });
  });
  Ints out(4);
  total(device(), out, imported(tracks()));
  EXPECT_THAT(out, ElementsAre(110, 0, 0, 43));
}

TEST_P(EveryDevice, ArrowDataSurvivesTheOperationsThatMoveIt) {
  const Array array = imported(tracks());
  for (const Layout &layout : {Layout::soa(), Layout::aos(), Layout::aosoa(4)})
    EXPECT_EQ(to_json(to(device(), array, layout)), tracks_json);
  const std::string backwards = to_json(array.slice({.step = -1}));
  EXPECT_THAT(backwards, testing::StartsWith(R"([{"name":"dddd","hits":[{"charge":3,)"));
  EXPECT_EQ(to_json(take(device(), array, Ints{3, 2, 1, 0})), backwards);
  EXPECT_EQ(to_json(concatenate(device(), {array.slice(0, 1), array.slice(1, 4)})), tracks_json);
  const Array keyed = zip({{"key", imported(ints({0, 4, 3, 2, 1})).slice(1, 5)}, {"track", array}});
  const auto key = [](const Value &item) { return Value(item["key"]); };
  EXPECT_EQ(to_json(sort(on(device(), keyed), key).field("track")), backwards);
  EXPECT_THAT(filter_by(on(device(), imported(bools("0101"))), array).field("name").as<Texts>(),
              ElementsAre("bb", "dddd"));
}

TEST_P(EveryDevice, ArrowListsOfTheFixedSizeZeroAreLoopedOverAndMoved) {
  const Kernel count_items = kernel({"a"}, [](const Value &a) {
    Var count = 0;
    for_each(value(a[0]), [&](const Value &) { count += 1; });
    return Value(count);
  });
  for (const Handmade &items : {ints({}), list_of({0}, ints({}))}) {
    const Array array = imported(Handmade{"+w:0", 2, {{}}, {items}}.with_validity("10"));
    EXPECT_EQ(count_items(device(), array).as<int>(), 0);
    EXPECT_EQ(to_json(take(device(), array, Ints{1, 0})), "[null,[]]");
  }
}

TEST_P(EveryDevice, ManyArrowBitsAreCopiedAndCounted) {
  const std::string pattern = digits(300'000, 5);
  const Array flags = imported(bools(pattern).sliced(5, 300'000));
  std::vector<bool> expected;
  for (const char digit : pattern.substr(5))
    expected.push_back(digit == '1');
  EXPECT_EQ(to(device(), flags).as<std::vector<bool>>(), expected);
  EXPECT_EQ(count(on(device(), flags.slice(0, 999))), std::count(expected.begin(), expected.begin() + 999, true));
}

TEST_F(ArrowImport, ViewsOfBitsAndStringsShareOneLayoutWhereverTheyStart) {
  const Array array = imported(struct_of({bools("0010110").named("flag"), strings(Texts(7, "x")).named("text")}));
  const auto zipped = [&](int first) { return zip({{"a", array.slice(first, 7)}}); };
  EXPECT_EQ(&zipped(1).layout_tree(), &zipped(4).layout_tree());
  EXPECT_EQ(to_json(zipped(4).field("a.flag")), "[true,true,false]");
  EXPECT_TRUE(array[2]["flag"].as<bool>());
  const Array moved = replace_storage(array.slice(3, 6), [](std::string_view, const Array &values) { return values; });
  EXPECT_EQ(to_json(moved.field("flag")), "[false,true,true]");
}

TEST_F(ArrowImport, EveryWayToWriteIsRefusedWithTheReason) {
  Array array = imported(struct_of({ints({1}).named("x"), strings({"a"}).named("s")}));
  const auto explains = AllOf(HasSubstr("[].x"), HasSubstr("its owner keeps read-only"), HasSubstr("ravel::to"));
  const Kernel write("write", {"a"}, [](const Value &a) { a[0]["x"] = 2; });
  EXPECT_THAT(error_of([&] { write(cpu(), array); }).what(), explains);
  EXPECT_THAT(error_of([&] { array[0]["x"] = 2; }).what(), explains);
  EXPECT_THAT(error_of([&] { copy(to(cpu(), array), array); }).what(), explains);
  EXPECT_EQ(error_of([&] { array[0]["s"] = "b"; }).fault(), Fault::read_only);
  EXPECT_EQ(error_of([&] { array.field("x").as_span<int>(); }).fault(), Fault::read_only);
  EXPECT_EQ(error_of([&] { array.field("s").as_span<const std::string>(); }).fault(), Fault::bad_layout);
  Array own = to(cpu(), array);
  write(cpu(), own);
  EXPECT_EQ(to_json(own), R"([{"x":2,"s":"a"}])");
}

TEST_F(ArrowImport, AWriteToTheBytesOfABitmapIsAnOverlap) {
  Exchanged given(bools(std::string(64, '1')).sliced(20, 30));
  const std::span bytes(static_cast<std::uint8_t *>(const_cast<void *>(given.array.buffers[1])), 8);
  const Array flags = given.import();
  const Kernel mark("mark", {"out", "flags"}, [](const Value &out, const Value &in) {
    parallel(out.size(), [&](const Value &i) { out[i] = cast<std::uint8_t>(in[i]); });
  });
  EXPECT_EQ(error_of([&] { mark(cpu(), bytes.subspan(3, 1), flags); }).fault(), Fault::overlap);
  mark(cpu(), bytes.subspan(4, 1), flags);
  EXPECT_EQ(bytes[4], 1);
}

TEST_F(ArrowImport, OpaqueLeavesAreReportedByPathWhenAKernelUsesThem) {
  const Array array = imported(struct_of({Handmade{"d:10,2", 1, {{}, Bytes(16)}}.named("price"), ints({7}).named("n"),
                                          dictionary_of({0}, strings({"red"})).named("colour")}));
  const Kernel harmless("harmless", {"a"}, [](const Value &a) { return Value(a[0]["n"]); });
  EXPECT_EQ(harmless(cpu(), array).as<int>(), 7);
  const Kernel uses("uses", {"a"}, [](const Value &a) { return a[0]["price"] + a[0]["colour"]; });
  EXPECT_THAT(
      error_of([&] { uses(cpu(), array); }).what(),
      AllOf(HasSubstr("a[].price  arrow::decimal(10,2)"), HasSubstr("a[].colour  arrow::dictionary<i8, string>")));
}

TEST_F(ArrowImport, ItsLayoutCanBeDrawnAndItsKernelsTimed) {
  const Array array = imported(tracks());
  EXPECT_THAT(draw_layout(array), AllOf(HasSubstr("packed bits"), HasSubstr("i32 offsets into 6 items")));
  const Kernel last("last", {"a"}, [](const Value &a) { return Value(value(a[3]["hits"])[1]["good"]); });
  EXPECT_TRUE(profile(last, cpu(), std::array{Argument(array)}).result.as<bool>());
  EXPECT_NO_THROW(benchmark(last, cpu(), std::array{Argument(array)}, {.seconds = 0.001}));
}

TEST_F(ArrowImport, TheChunksOfAStreamHaveOneType) {
  const Handmade whole = struct_of({ints({1, 2}).named("x"), ints({3, 4}).named("y")});
  const Handmade holed = struct_of({ints({5, 6}).with_validity("01").named("x"), ints({7, 8}).named("y")});
  ArrowArrayStream stream = stream_of(whole, {whole.sliced(1, 2), holed, whole.sliced(0, 0)});
  const std::vector<Array> chunks = from_arrow(stream);
  EXPECT_EQ(stream.release, nullptr);
  ASSERT_EQ(chunks.size(), 3);
  EXPECT_EQ(chunks[0].type().text(), "list<{x: option<i32>, y: i32}>");
  EXPECT_EQ(&chunks[0].layout_tree(), &chunks[2].layout_tree());
  EXPECT_EQ(to_json(chunks[0]) + to_json(chunks[1]), R"([{"x":2,"y":4}][{"x":null,"y":7},{"x":6,"y":8}])");
}

TEST_F(ArrowImport, AnEmptyStreamGivesOneEmptyArray) {
  ArrowArrayStream stream = stream_of(tracks(), {});
  const std::vector<Array> chunks = from_arrow(stream);
  ASSERT_EQ(chunks.size(), 1);
  EXPECT_EQ(chunks[0].size(), 0);
  EXPECT_EQ(chunks[0].type().text(), "list<{name: string, hits: list<{charge: i32, good: bool}>}>");
}

TEST_F(ArrowImport, AStreamThatFailsGivesItsMessageAndStaysTheCallers) {
  ArrowArrayStream stream = stream_of(ints({}), {ints({1})}, "the disk is on fire");
  EXPECT_THAT(error_of([&] { from_arrow(stream); }).what(), HasSubstr("chunk 1: the disk is on fire"));
  stream.release(&stream);
  EXPECT_THAT(error_of([&] { from_arrow(stream); }).what(), HasSubstr("released"));
  stream = stream_of(ints({}), {ints({1}), strings({"a"})});
  EXPECT_THAT(error_of([&] { from_arrow(stream); }).what(), HasSubstr("has 3 buffers"));
  stream.release(&stream);
}

TEST_F(ArrowImport, SchemasThatDifferOnlyInMetadataShareALayout) {
  const Array first = imported(ints({1}));
  for (int i = 0; i < 40; ++i)
    EXPECT_EQ(&imported(ints({1}).with_metadata("batch", std::to_string(i))).layout_tree(), &first.layout_tree());
}

TEST_F(ArrowImport, MalformedInputIsRefusedByPathAndStaysTheCallers) {
  using Spoil = void (*)(ArrowSchema &, ArrowArray &);
  const std::pair<Spoil, const char *> cases[] = {
      {[](ArrowSchema &s, ArrowArray &) { s.format = "q"; }, "the format \"q\", which Arrow does not define"},
      {[](ArrowSchema &s, ArrowArray &) { s.format = nullptr; }, "the format \"\""},
      {[](ArrowSchema &s, ArrowArray &) { s.format = "+w:x"; }, "not 32-bit integers"},
      {[](ArrowSchema &s, ArrowArray &) { s.format = "+w:-1"; }, "one size that is not negative"},
      {[](ArrowSchema &s, ArrowArray &) { s.format = "d:5"; }, "a precision, a scale"},
      {[](ArrowSchema &s, ArrowArray &) { s.format = "+us:1,1"; }, "type ids differ"},
      {[](ArrowSchema &s, ArrowArray &) { s.format = "+m"; }, "not structs of a key and a value"},
      {[](ArrowSchema &s, ArrowArray &) { s.format = "i"; }, "1 children, but the format \"i\" takes 0"},
      {[](ArrowSchema &s, ArrowArray &) { s.children = nullptr; }, "0 children, but the format \"+l\" takes 1"},
      {[](ArrowSchema &s, ArrowArray &) { s.children[0] = nullptr; }, "null pointer for a schema"},
      {[](ArrowSchema &s, ArrowArray &) { s.children[0]->release = nullptr; }, "schema that was released"},
      {[](ArrowSchema &s, ArrowArray &) { s.children[0] = &s; }, "nested more than 100 deep"},
      {[](ArrowSchema &s, ArrowArray &) { s.dictionary = s.children[0]; }, "indices are integers"},
      {[](ArrowSchema &s, ArrowArray &) { s.metadata = "\xff\xff\xff\xff"; }, "metadata with a negative length"},
      {[](ArrowSchema &, ArrowArray &a) { a.length = -1; }, "neither may be negative"},
      {[](ArrowSchema &, ArrowArray &a) { a.offset = -1; }, "neither may be negative"},
      {[](ArrowSchema &, ArrowArray &a) { a.offset = INT64_MAX; }, "no memory holds"},
      {[](ArrowSchema &, ArrowArray &a) { a.length = 1; }, "has 1 item, but array[] needs 2"},
      {[](ArrowSchema &, ArrowArray &a) { a.null_count = 3; }, "3 nulls among 2 items"},
      {[](ArrowSchema &, ArrowArray &a) { a.null_count = 1; }, "no validity buffer"},
      {[](ArrowSchema &, ArrowArray &a) { a.n_buffers = 1; }, "1 buffers, but the format \"+l\" takes 2"},
      {[](ArrowSchema &, ArrowArray &a) { a.buffers[1] = nullptr; }, "buffer 1 is a null pointer"},
      {[](ArrowSchema &, ArrowArray &a) { a.n_children = 0; }, "0 children, but a schema with 1"},
      {[](ArrowSchema &, ArrowArray &a) { a.children[0] = nullptr; }, "null pointer for an array"},
      {[](ArrowSchema &, ArrowArray &a) { a.release = nullptr; }, "array that was released"},
      {[](ArrowSchema &, ArrowArray &a) { a.dictionary = &a; }, "a dictionary only in its array"},
  };
  const Handmade sound = struct_of({list_of({0, 1, 2}, ints({1, 2})).named("rows")});
  imported(sound); // so that the spoiled schemas are compared with a known one
  for (const auto &[spoil, message] : cases) {
    Exchanged given(sound);
    spoil(*given.schema.children[0], *given.array.children[0]);
    EXPECT_THAT(error_of([&] { given.import(); }).what(), AllOf(HasSubstr("array[].rows"), HasSubstr(message)));
    EXPECT_NE(given.array.release, nullptr);
  }
  const Handmade x = ints({1}).named("x");
  EXPECT_THAT(error_of([&] { imported(struct_of({x, x})); }).what(), HasSubstr("array[]  has two fields named 'x'"));
  EXPECT_THAT(error_of([&] { imported(struct_of({x, x.named("")})); }).what(), HasSubstr("no name for field 1"));
}

TEST_F(ArrowImport, OffsetsOutOfRangeAreReportedWhenTheyAreUsed) {
  const Kernel sizes("sizes", {"a"}, [](const Value &a) { return a[0].size(); });
  for (const Ints &offsets : {Ints{0, 3}, Ints{-1, 1}, Ints{2, 1}}) {
    const Array rows = imported(list_of(offsets, ints({1, 2}).with_validity("10")));
    EXPECT_EQ(error_of([&] { sizes(cpu(), rows); }).fault(), Fault::bad_offsets);
    EXPECT_EQ(error_of([&] { to(cpu(), rows); }).fault(), Fault::bad_offsets);
    EXPECT_EQ(error_of([&] { const Exchanged out(rows); }).fault(), Fault::bad_offsets);
  }
  Handmade text = strings({"ab", "c"});
  text.buffers[1] = bytes_of(Ints{0, 9, 3});
  EXPECT_THAT(error_of([&] { to_json(imported(struct_of({text.named("s")}))); }).what(),
              HasSubstr("array[].s  row 0 has the offsets 0 to 9"));
}

} // namespace
} // namespace ravel::test
