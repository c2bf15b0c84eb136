#include "unittests/formats/fixture.h"

namespace ravel::test {
namespace {

class JsonLoad : public Files {
protected:
  std::string json(const std::string &text) const { return write("data.json", text); }
  std::string lines(const std::string &text) const { return write("data.jsonl", text); }
};

TEST_F(JsonLoad, ANumberColumnIsIntegerOnlyIfAllOfItIsWrittenSo) {
  EXPECT_EQ(shown(load(json("[1, -9223372036854775808]"))), "i64 [1,-9223372036854775808]");
  EXPECT_EQ(shown(load(json("[1, 1.5, 2]"))), "f64 [1,1.5,2]");
  EXPECT_EQ(shown(load(json("[[1], [], [2e0]]"))), "list<f64> [[1],[],[2]]");
  EXPECT_EQ(shown(load(json("[1, NaN, Infinity, -Infinity, -1e-999]"))), "f64 [1,NaN,Infinity,-Infinity,-0]");
}

TEST_F(JsonLoad, LargeIntegersKeepTheirDigitsOrAreRefused) {
  EXPECT_EQ(shown(load(json("[1, 18446744073709551615]"))), "u64 [1,18446744073709551615]");
  EXPECT_EQ(shown(load(json("[123456789012345680000, 1152921504606846976]"))),
            "f64 [1.2345678901234568e+20,1.152921504606847e+18]");
  for (const char *text : {"[9007199254740993, 0.5]", "[0.5, 9007199254740993]", "[-1, 18446744073709551615]",
                           "[18446744073709551615, -1]", "[18446744073709551617]"})
    EXPECT_THAT(load_fault(json(text)).reason, HasSubstr("would lose digits")) << text;
  EXPECT_EQ(to_json(load(json("[9007199254740993]"), Scalar::f64)), "[9007199254740992]");
}

TEST_F(JsonLoad, KeysComeInAnyOrderAndMayBeMissing) {
  EXPECT_EQ(shown(load(json(R"([{"a": 1, "ab": true}, {"c": "x", "ab": false, "\u0061": 2}, {"a": 3}])"))),
            "{a: i64, ab: option<bool>, c: option<string>} "
            R"([{"a":1,"ab":true,"c":null},{"a":2,"ab":false,"c":"x"},{"a":3,"ab":null,"c":null}])");
}

TEST_F(JsonLoad, AKeyThatNeedsEscapesIsNotMistakenForTheTextAroundAnother) {
  EXPECT_EQ(to_json(load(json(R"([{"a\":1,\"b":0},{"a":1,"b":2}])"))),
            R"([{"a\":1,\"b":0,"a":null,"b":null},{"a\":1,\"b":null,"a":1,"b":2}])");
}

TEST_F(JsonLoad, ANullObjectDoesNotMakeItsFieldsOptions) {
  EXPECT_EQ(shown(load(json(R"([null, {"a": [1], "s": "x"}, null, {"a": [2, 3], "s": "y"}])"))),
            R"(option<{a: list<i64>, s: string}> [null,{"a":[1],"s":"x"},null,{"a":[2,3],"s":"y"}])");
}

TEST_F(JsonLoad, AColumnWithoutValuesIsF64) {
  EXPECT_EQ(shown(load(json("[]"))), "f64 []");
  EXPECT_EQ(shown(load(lines(""))), "f64 []");
  EXPECT_EQ(load(json(R"([{"a": [], "b": null}])")).type().text(), "list<{a: list<f64>, b: option<f64>}>");
}

TEST_F(JsonLoad, AValueThatIsNoArrayIsOneItem) {
  EXPECT_EQ(shown(load(json(R"({"a": 1})"))), R"({a: i64} [{"a":1}])");
  EXPECT_EQ(shown(load(json(" NaN\n"))), "f64 [NaN]");
}

TEST_F(JsonLoad, FilesFromOtherSystemsLoadLikeCleanOnes) {
  EXPECT_EQ(to_json(load(lines("1\r2\r"))), "[1,2]");
  EXPECT_EQ(to_json(load(write("A.NDJSON", "\xef\xbb\xbf\r\n\"é\"\r\n  \r\nnull\r\n\"\\u00e9\\ud83d\\ude00\""))),
            R"(["é",null,"é😀"])");
  EXPECT_EQ(to_json(load(json(std::string("\xff\xfe\"\0\xe9\0\"\0", 8)))), R"(["é"])");
}

TEST_F(JsonLoad, AnElementTypeConvertsAndSelects) {
  const Type type = Type::record({{"pair", Type::tuple({Scalar::u8, Type::string()})},
                                  {"box", Type::option(Type::fixed_array(Type::list(Scalar::i16), 2))}});
  const std::string text =
      R"([{"other": [1, "a", {}], "pair": [2.0, "x"]}, {"box": [[1e2], [-1, 0]], "pair": [255, ""]}])";
  const Array array = load(json(text), type);
  EXPECT_EQ(array.type(), Type::list(type));
  EXPECT_EQ(to_json(array), R"([{"pair":[2,"x"],"box":null},{"pair":[255,""],"box":[[100],[-1,0]]}])");
  EXPECT_EQ(load(lines(R"({"id": 7, "x": 0.5})"), type_of<Point>()).as<std::vector<Point>>().at(0).id, 7);
}

TEST_F(JsonLoad, AnF32IsRoundedOnce) {
  // Just above the middle of two f32, and exactly there once it is an f64.
  EXPECT_EQ(to_json(load(json("[1.00000005960464477539062500001]"), Scalar::f32)), "[1.0000001]");
}

TEST_F(JsonLoad, WhatAnElementTypeCannotHoldIsRefused) {
  const std::tuple<const char *, Type, const char *> cases[] = {
      {"[256]", Scalar::u8, "256 does not fit in u8"},
      {"[-1]", Scalar::u64, "-1 does not fit in u64"},
      {"[1.5]", Scalar::i32, "1.5 does not fit in i32"},
      {"[1.00000000000000000001]", Scalar::i32, "does not fit in i32"},
      {"[NaN]", Scalar::i64, "NaN does not fit in i64"},
      {"[1e39]", Scalar::f32, "1e39 does not fit in f32"},
      {"[null]", Scalar::f32, "is null"},
      {"[1]", Scalar::boolean, "is a number"},
      {"[[1]]", Type::fixed_array(Scalar::i32, 2), "has 1 item"},
      {"[[1, 2]]", Type::tuple({Scalar::i32}), "one item too many"},
      {R"([{"x": 1}])", type_of<Point>(), "has no key \"id\""},
      {R"([{"x": 1, "id": 2, "other": [nul]}])", type_of<Point>(), "expected a value"},
      {"[]", Type::opaque("Handle", "is a pointer"), "cannot be read as Handle"}};
  for (const auto &[text, type, reason] : cases)
    EXPECT_THAT(load_fault(json(text), type).reason, HasSubstr(reason)) << text;
}

TEST_F(JsonLoad, AFaultNamesItsPlace) {
  const Diagnostic fault = load_fault(json("[{\"é\": [[1]]},\r\n {\"é\": [[], [2, \"3\"]]}\r\n]"));
  EXPECT_EQ(fault.file, path("data.json"));
  EXPECT_EQ(fault.path, "[1].é[1][1]");
  EXPECT_EQ(fault.line, 2);
  EXPECT_EQ(fault.column, 17);
  EXPECT_EQ(fault.source_line, R"( {"é": [[], [2, "3"]]})");
  EXPECT_THAT(fault.reason, HasSubstr("is a string, but an earlier value in this place is a number"));
}

TEST_F(JsonLoad, AFaultInJsonLinesCountsBlankLinesOnlyAsLines) {
  const Diagnostic fault = load_fault(lines("[1]\n\n[2\n[3]\n"));
  EXPECT_EQ(fault.path, "[1][0]");
  EXPECT_EQ(fault.line, 3);
  EXPECT_THAT(fault.reason, HasSubstr("the line ends"));
}

TEST_F(JsonLoad, BadTextIsRefusedAtItsColumn) {
  const std::tuple<const char *, unsigned, const char *> cases[] = {{"", 1, "no JSON value"},
                                                                    {"[1 2]", 4, "expected ','"},
                                                                    {"[1,]", 4, "expected a value"},
                                                                    {"[True]", 2, "expected a value, but found 'True'"},
                                                                    {"[01]", 2, "not a number"},
                                                                    {"[1.]", 2, "not a number"},
                                                                    {"[1e]", 2, "not a number"},
                                                                    {"[1e999]", 2, "does not fit"},
                                                                    {"[1] [2]", 5, "more text"},
                                                                    {"1 2", 3, "more text"},
                                                                    {R"({"a":1,"a":2})", 8, "twice"},
                                                                    {R"(["\q"])", 2, "invalid escape"},
                                                                    {"[\"a\tb\"]", 4, "control character"},
                                                                    {"[\"caf\xe9\"]", 6, "0xe9 is not UTF-8"}};
  for (const auto &[text, column, reason] : cases) {
    const Diagnostic fault = load_fault(json(text));
    EXPECT_THAT(fault.reason, HasSubstr(reason)) << text;
    EXPECT_EQ(fault.column, column) << text;
  }
}

TEST_F(JsonLoad, AFileCutAnywhereIsRefusedAsCut) {
  const std::string whole = R"([{"a": [[1.5e3, NaN], []], "b": {"c": "é\u00e9"}}, {"a": null, "d": true}])";
  for (std::size_t length = 1; length < whole.size(); ++length)
    EXPECT_THAT(load_fault(json(whole.substr(0, length))).advice, HasSubstr("cut short")) << whole.substr(0, length);
}

TEST_F(JsonLoad, NestingIsLimited) {
  const auto nested = [](int depth) { return std::string(depth, '[') + "1" + std::string(depth, ']'); };
  EXPECT_EQ(to_json(load(json(nested(255)))), nested(255));
  for (const int depth : {256, 1'000'000})
    EXPECT_THAT(load_fault(json(nested(depth))).reason, HasSubstr("more than 256 deep"));
  EXPECT_THAT(load_fault(json("{\"ignored\":" + nested(1'000'000) + "}"), Type::record({})).reason,
              HasSubstr("more than 256 deep"));
}

TEST_F(JsonLoad, ObjectsThatServeAsMapsAreRefused) {
  std::string one_object = "{";
  std::string one_key_each;
  for (int i = 0; i < 70'000; ++i) {
    one_object += "\"" + std::to_string(i) + "\":0,";
    one_key_each += "{\"" + std::to_string(i) + "\":0}\n";
  }
  one_object.back() = '}';
  EXPECT_THAT(load_fault(json(one_object)).reason, HasSubstr("more than 65536 different keys"));
  EXPECT_THAT(load_fault(lines(one_key_each)).reason, HasSubstr("so many values are missing"));
}

TEST_F(JsonLoad, AHugeKeyAboveManyOthersIsRefused) {
  std::string text = "{\"" + std::string(1'000'000, 'k') + "\":{";
  for (int i = 0; i < 200; ++i)
    text += "\"" + std::to_string(i) + "\":0,";
  text.back() = '}';
  EXPECT_THAT(load_fault(json(text + "}")).reason, HasSubstr("the paths to a type's fields"));
}

TEST_F(JsonLoad, APathThatIsNoDataFileIsRefused) {
  std::filesystem::create_directory(path("folder.json"));
  EXPECT_THAT(load_fault(path("folder.json")).reason, HasSubstr("it is a folder"));
  EXPECT_THAT(load_fault(path("absent.json")).reason, HasSubstr("No such file"));
  EXPECT_THAT(load_fault(write("data.csv", "1")).reason, HasSubstr("extension"));
}

} // namespace
} // namespace ravel::test
