#include "unittests/formats/fixture.h"

#include <cmath>

namespace ravel::test {
namespace {

struct Track {
  std::vector<Point> points;
  std::array<bool, 2> flags;
  std::string label;
};
RAVEL_STRUCT(Track, points, flags, label);

struct Linked {
  int *next;
};
RAVEL_STRUCT(Linked, next);

using JsonSave = Files;

TEST(ToJson, AFloatIsTheShortestTextOfItsOwnType) {
  EXPECT_EQ(to_json(std::vector<float>{2, 0.1f, 1e30f, NAN, -INFINITY}), "[2,0.1,1e+30,NaN,-Infinity]");
  EXPECT_EQ(to_json(double{0.1f}), "0.10000000149011612");
}

TEST(ToJson, TakesAnyRoot) {
  EXPECT_EQ(to_json(UINT64_MAX), "18446744073709551615");
  EXPECT_EQ(to_json(Point{1.5f, -2}), R"({"x":1.5,"id":-2})");
  EXPECT_EQ(to_json(std::tuple(std::int8_t{-1}, std::vector{true, false})), "[-1,[true,false]]");
  EXPECT_EQ(to_json(zeros(cpu(), Type::option(Scalar::i32), {2, 1})), "[[null],[null]]");
  EXPECT_EQ(to_json(zeros(cpu(), Scalar::i32, {2, 0, 3})), "[[],[]]");
}

TEST(ToJson, EscapesOnlyWhatJsonRequires) {
  EXPECT_EQ(to_json(std::string("é/\"\\\n\x01")), R"("é/\"\\\n\u0001")");
  EXPECT_EQ(to_json(std::string("é\xe9!")), R"("é\ufffd!")");
}

TEST(ToJson, IsTheSameInEveryLayoutAndOnAnyDevice) {
  const std::vector<Track> tracks{{{{1, 2}, {3, 4}, {5, 6}}, {true, false}, "a"}, {{}, {false, true}, ""}};
  const std::string expected = R"([{"points":[{"x":1,"id":2},{"x":3,"id":4},{"x":5,"id":6}],"flags":[true,false],)"
                               R"("label":"a"},{"points":[],"flags":[false,true],"label":""}])";
  EXPECT_EQ(to_json(tracks), expected);
  for (const Layout &layout : {Layout::aos(), Layout::soa().with_32_bit_offsets(), Layout::aosoa(2)})
    EXPECT_EQ(to_json(to(best_device(), tracks, layout)), expected);
}

TEST_F(JsonSave, FloatsStayFloats) {
  save(path("a.json"), std::vector<Point>{{2, 2}, {-0.0f, 0}});
  EXPECT_EQ(read("a.json"), "[\n{\"x\":2.0,\"id\":2},\n{\"x\":-0.0,\"id\":0}\n]\n");
  EXPECT_EQ(load(path("a.json")).type().text(), "list<{x: f64, id: i64}>");
}

TEST_F(JsonSave, JsonLinesHasOneItemOnEachLine) {
  save(path("a.jsonl"), zeros(cpu(), Scalar::u8, {2, 3}));
  EXPECT_EQ(read("a.jsonl"), "[0,0,0]\n[0,0,0]\n");
}

TEST_F(JsonSave, ALargeArrayComesBackExactly) {
  std::vector<double> values(100'000);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = std::ldexp(std::sin(i), static_cast<int>(i % 2100) - 1080);
  for (const char *name : {"a.json", "a.jsonl"}) {
    save(path(name), values);
    EXPECT_TRUE(load(path(name)).as<std::vector<double>>() == values) << name;
  }
}

TEST_F(JsonSave, WhatJsonCannotHoldIsRefusedWithItsPath) {
  EXPECT_EQ(save_fault(path("a.json"), std::vector<Linked>(1)).path, "[].next");
  EXPECT_EQ(save_fault(path("a.json"), std::vector<Track>{{{}, {}, "\xff"}}).path, "[].label");
}

} // namespace
} // namespace ravel::test
