#include "unittests/support/arrow_by_hand.h"
#include "unittests/support/samples.h"

#include <ravel/algorithms.h>
#include <ravel/array_ops.h>
#include <ravel/files.h>
#include <ravel/memory.h>

#include <complex>
#include <thread>

namespace ravel::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

using Ints = std::vector<int>;
using Rows = std::vector<Ints>;

struct Entry {
  std::string name;
  bool flag;
  std::optional<std::vector<std::optional<int>>> marks;
  std::array<float, 2> at;
  std::optional<std::string> note;
};
RAVEL_STRUCT(Entry, name, flag, marks, at, note);

std::vector<Entry> entries() {
  return {
      {"one", true, {{1, std::nullopt}}, {1, 2}, {}}, {"", false, {}, {3, 4}, "x"}, {"three", true, {{3}}, {5, 6}, ""}};
}

class ArrowExport : public testing::Test {
  void TearDown() override { EXPECT_EQ(unreleased_handmade, 0); }
};

std::string outline_of(const Array &array) { return outline(Exchanged(array).schema); }
std::string json_after_trip(const Array &array) { return to_json(Exchanged(array).import()); }

std::int64_t bytes_allocated_to_export(const Array &array) {
  const Counters before = counters(cpu());
  const Exchanged out(array);
  return (counters(cpu()) - before).allocations.bytes;
}

template <class T> std::vector<T> buffer_of(const ArrowArray &array, int buffer, std::int64_t count) {
  const T *first = static_cast<const T *>(array.buffers[buffer]) + array.offset;
  return {first, first + count};
}

TEST_F(ArrowExport, ColumnsAndOffsetsAreShared) {
  const std::vector<std::vector<Point>> paths{{{1, 2, 3}}, {}, {{4, 5, 6}, {7, 8, 9}}};
  for (const auto &[layout, format] : {std::pair(Layout::soa(), "+L"), {Layout::soa().with_32_bit_offsets(), "+l"}}) {
    const Array array = to(cpu(), paths, layout);
    EXPECT_EQ(bytes_allocated_to_export(array.slice(1, 3)), 0);
    const Exchanged out(array);
    EXPECT_EQ(outline(out.schema), std::string(format) + "<item:+s<x:f,y:f,z:f>>");
    EXPECT_EQ(out.array.children[0]->children[1]->buffers[1], array.field("y").flatten().as_span<float>().data());
    EXPECT_EQ(json_after_trip(array.slice(1, 3)), to_json(array.slice(1, 3)));
  }
  const Array triples = to(cpu(), std::vector<std::array<int, 3>>{{1, 2, 3}, {4, 5, 6}}, Layout::aos());
  EXPECT_EQ(bytes_allocated_to_export(triples), 0);
  EXPECT_EQ(json_after_trip(triples.slice(1, 2)), "[[4,5,6]]");
}

TEST_P(EveryDevice, AnyLayoutGoesToArrowAndBack) {
  for (const Layout &layout : {Layout::soa(), Layout::aos(), Layout::aosoa(2)}) {
    const Array array = to(device(), entries(), layout);
    EXPECT_EQ(outline_of(array), "+s<name:u,flag:b,marks:+L<item:i>,at:+w:2<item:f>,note:u>");
    for (const Array &part : {array, array.slice(2, 3), array.slice(1, 1), array.slice({.step = -2})})
      EXPECT_EQ(json_after_trip(part), to_json(part));
  }
}

TEST_F(ArrowExport, BorrowedMemoryIsCopied) {
  auto owner = std::make_unique<std::vector<Entry>>(entries());
  Ints offsets{0, 1, 3};
  Ints items{1, 2, 3};
  Exchanged structs(view(*owner));
  Exchanged rows(lists(view(offsets), to(cpu(), items)));
  Exchanged flat(view(items));
  owner.reset();
  offsets = items = {9, 9, 9};
  EXPECT_EQ(to_json(structs.import()), to_json(entries()));
  EXPECT_EQ(to_json(rows.import()), "[[1],[2,3]]");
  EXPECT_EQ(to_json(flat.import()), "[1,2,3]");
}

TEST_F(ArrowExport, TypesThatArrowLacksTakeTheNearestForm) {
  const Array grid = to(cpu(), counting(12)).reshape({2, 3, 2});
  EXPECT_EQ(outline_of(grid), "+w:3<item:+w:2<item:i>>");
  EXPECT_EQ(json_after_trip(grid.transpose()), to_json(grid.transpose()));
  const Array mixed = to(cpu(), std::vector{std::tuple(bf16(1.5), std::complex<double>(1, 2))});
  EXPECT_EQ(outline_of(mixed), "+s<0:f,1:+s<re:g,im:g>>");
  EXPECT_EQ(json_after_trip(mixed), R"([{"0":1.5,"1":{"re":1,"im":2}}])");
  const std::vector<std::optional<std::optional<int>>> twice{std::nullopt, std::optional<int>(), 3};
  EXPECT_EQ(json_after_trip(to(cpu(), twice)), "[null,null,3]");
}

TEST_F(ArrowExport, WhatArrowCannotHoldIsRefusedByPath) {
  const auto refusal = [](const Array &array) {
    return std::string(error_of([&] { const Exchanged out(array); }).what());
  };
  EXPECT_THAT(refusal(to(cpu(), std::vector<std::pair<int, void *>>(1))),
              AllOf(HasSubstr("array[].1"), HasSubstr("no form")));
  EXPECT_THAT(refusal(zeros(cpu(), Type::nd_array(Scalar::i32, 2), {1})), HasSubstr("only one axis"));
  EXPECT_THAT(refusal(to(cpu(), std::vector{std::pair(1, std::string("\xff"))})),
              AllOf(HasSubstr("array[].1"), HasSubstr("not UTF-8")));
}

TEST_F(ArrowExport, AnImportedSliceGoesOutWithoutACopyAtAnyBit) {
  const std::string valid = "1101110111011011101101";
  const Handmade inner = struct_of({ints(counting(25)).with_validity("101" + valid).sliced(3, 25).named("x"),
                                    bools(valid).with_validity("0" + valid.substr(0, 21)).named("b"),
                                    strings(std::vector<std::string>(22, "s")).with_validity(valid).named("s")});
  const Array array = imported(list_of(counting(22), inner.with_validity(valid.substr(1) + "1").sliced(1, 22))
                                   .with_validity(valid.substr(0, 21)));
  for (int first = 0; first < 20; ++first) {
    const Array part = array.slice(first, 21);
    EXPECT_EQ(bytes_allocated_to_export(part), 0);
    EXPECT_EQ(json_after_trip(part), to_json(part));
  }
}

TEST_F(ArrowExport, AFieldOfANullStructIsNull) {
  const Handmade fields =
      struct_of({bools("0011111").sliced(2, 7).named("b"), ints(counting(5)).with_validity("11011").named("x"),
                 strings({"-", "a", "b", "c", "d", "e"}).sliced(1, 6).named("s")});
  const Array array = imported(fields.with_validity("11101").sliced(1, 5));
  EXPECT_EQ(json_after_trip(array.field("b")), "[true,true,null,true]");
  EXPECT_EQ(json_after_trip(array.field("x")), "[1,null,null,4]");
  EXPECT_EQ(json_after_trip(array.field("s")), R"(["b","c",null,"e"])");
}

TEST_P(EveryDevice, WhatArrowSaidAboutAColumnGoesBackOut) {
  const Handmade time = numbers<std::int64_t>("tsu:UTC", {3, 1, 2}).with_metadata("unit", "wall").named("time");
  Handmade line =
      list_of({0, 1, 1, 2}, fixed_list_of(2, ints({1, 2, 3, 4}))).with_metadata("ARROW:extension:name", "line");
  line.children[0].name = "vertices";
  const Array table = imported(struct_of({time, line.named("line")}).with_metadata("source", "test"));
  const std::string whole = "+s<time:tsu:UTC,line:+l<vertices:+w:2<item:i>>>";
  const auto by_time = [](const Value &row) { return Value(row["time"]); };
  for (const Array &moved : {table.slice(1, 2), to(device(), table), take(device(), table, Ints{2}),
                             sort(on(device(), table), by_time), concatenate(device(), {table, table})}) {
    const Exchanged out(moved);
    EXPECT_EQ(outline(out.schema), whole);
    ASSERT_TRUE(out.schema.metadata && out.schema.children[1]->metadata);
    EXPECT_EQ(std::string(out.schema.children[1]->metadata, line.metadata.size()), line.metadata);
  }
  EXPECT_EQ(outline_of(sort(on(device(), table.field("time")))), "tsu:UTC");

  const Exchanged renamed(zip({{"when", table.field("time")}}));
  EXPECT_EQ(outline(renamed.schema), "+s<when:tsu:UTC>");
  EXPECT_EQ(renamed.schema.metadata, nullptr);
  EXPECT_EQ(outline_of((on(device(), table.field("time")) + 1).evaluate()), "l");
  const Array seconds = imported(numbers<std::int64_t>("tss:", {1}));
  EXPECT_EQ(outline_of(concatenate(device(), {table.field("time"), seconds})), "l");
}

TEST_F(ArrowExport, WhatLiesUnderANullIsNeverLeftOverMemory) {
  const Handmade fields = struct_of({ints(Ints(300, 7)).named("x"), strings(std::vector<std::string>(300)).named("s")});
  const Array nulls = imported(fields.with_validity(std::string(300, '0')));
  concatenate(cpu(), {imported(fields.with_validity("0" + std::string(299, '1')))}); // its memory is used again
  const Exchanged out(concatenate(cpu(), {nulls}));
  EXPECT_EQ(buffer_of<int>(*out.array.children[0], 1, 300), Ints(300, 0));
}

TEST_F(ArrowExport, AListThatOutgrowsItsOffsetsWidensThemInEveryChunk) {
  const Handmade nothings{"+w:0", INT32_MAX, {{}}, {ints({})}};
  const Array part = to(cpu(), imported(list_of({0, INT32_MAX}, nothings)));
  EXPECT_THAT(outline_of(part), testing::StartsWith("+l"));
  ArrowArrayStream stream{};
  to_arrow({part, concatenate(cpu(), {part, part})}, stream);
  const std::vector<Array> chunks = from_arrow(stream);
  EXPECT_THAT(outline_of(chunks[0]), testing::StartsWith("+L"));
  EXPECT_EQ(chunks[0][0].size(), INT32_MAX);
  EXPECT_EQ(chunks[1].flatten().size(), 2 * std::int64_t{INT32_MAX});
}

TEST_F(ArrowExport, FieldsThatShareABufferTakeNoLabelFromEachOther) {
  const Array table = imported(struct_of({ints({1}).named("n"), numbers<int>("tdD", {2}).named("day")}));
  EXPECT_EQ(outline_of(to(cpu(), table, Layout::aos())), "+s<n:i,day:i>");
}

TEST_F(ArrowExport, OpaqueEntriesAreGatheredFromWhereTheyCameIn) {
  const Array first = imported(dictionary_of({1, 0, 0}, strings({"red", "green"})).with_validity("110"));
  const Array second = imported(dictionary_of({0, 1, 0}, strings({"blue", "red"})).with_validity("011"));
  Exchanged out(take(cpu(), concatenate(cpu(), {first, second}), Ints{0, 5, 4, 2}));
  EXPECT_EQ(outline(out.schema), "c{u}");
  EXPECT_THAT(buffer_of<std::int8_t>(out.array, 1, 3), ElementsAre(1, 2, 0));
  EXPECT_EQ(out.array.null_count, 1);
  EXPECT_EQ(to_json(from_arrow(*out.schema.dictionary, *out.array.dictionary)), R"(["red","green","blue"])");

  const Handmade either{
      "+ud:4,7", 3, {bytes_of<std::int8_t>({7, 4, 7}), bytes_of(Ints{0, 0, 1})}, {ints({10}), strings({"a", "b"})}};
  Exchanged reversed(imported(either).slice({.step = -1}));
  EXPECT_THAT(buffer_of<std::int8_t>(reversed.array, 0, 3), ElementsAre(7, 4, 7));
  EXPECT_EQ(to_json(from_arrow(*reversed.schema.children[1], *reversed.array.children[1])), R"(["b","a"])");
  EXPECT_EQ(Exchanged(zeros(cpu(), imported(strings({}, "z")).type().element(), {2})).array.null_count, 2);
}

TEST_F(ArrowExport, OpaqueEntriesThatPointNowhereAreRefused) {
  const std::pair<Handmade, const char *> cases[] = {
      {dictionary_of({2}, strings({"a"})), "the index 2 in a dictionary of 1"},
      {{"+us:0", 1, {{5}}, {ints({1})}}, "the type id 5"},
      {{"+ud:0", 1, {{0}, bytes_of(Ints{1})}, {ints({1})}}, "runs past the 1 items"},
      {{"+vl", 1, {{}, bytes_of(Ints{0}), bytes_of(Ints{2})}, {ints({1})}}, "runs past the 1 items"},
      {{"+r", 2, {}, {ints({1}), ints({7})}}, "row 1 lies past its last run"},
      {{"vz", 1, {{}, bytes_of(Ints{20, 0, 0, 0}), {}}}, "a view into buffer 0"},
  };
  for (const auto &[made, message] : cases) {
    const Array copied = to(cpu(), imported(made));
    EXPECT_THAT(error_of([&] { const Exchanged out(copied); }).what(), HasSubstr(message));
  }
}

TEST_F(ArrowExport, AChildOutlivesItsParentAndIsReleasedOnAnyThread) {
  const std::int64_t before = counters(cpu()).live_bytes();
  Exchanged child;
  {
    const Exchanged parent(to(cpu(), entries()));
    child.schema = std::exchange(*parent.schema.children[2], {});
    child.array = std::exchange(*parent.array.children[2], {});
  }
  std::thread([&] { EXPECT_EQ(to_json(child.import()), "[[1,null],null,[3]]"); }).join();
  EXPECT_EQ(counters(cpu()).live_bytes(), before);
}

TEST_F(ArrowExport, ChunksOfAnyLayoutMakeOneStream) {
  const Rows rows{{1}, {2, 3}};
  ArrowArrayStream stream{};
  to_arrow({imported(list_of({1, 2}, ints({0, 9}))), to(cpu(), rows, Layout::aos()), view(rows).slice(0, 0)}, stream);
  std::string all;
  for (const Array &chunk : from_arrow(stream))
    all += to_json(chunk);
  EXPECT_EQ(all, "[[9]][[1],[2,3]][]");

  to_arrow({imported(ints({1}))}, stream);
  stream.release(&stream); // unread
  EXPECT_THAT(error_of([&] { to_arrow({}, stream); }).what(), HasSubstr("at least one array"));
  EXPECT_THAT(error_of([&] { to_arrow({view(rows), view(rows[0])}, stream); }).what(),
              HasSubstr("chunk 1 is list<i32>"));
  EXPECT_EQ(stream.release, nullptr);
}

} // namespace
} // namespace ravel::test
