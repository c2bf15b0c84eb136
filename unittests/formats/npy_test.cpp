#include "unittests/formats/fixture.h"

#include <ravel/ravel.h>

#include <algorithm>

namespace ravel::test {
namespace {

using namespace std::string_literals;

template <class T> std::string little(std::initializer_list<T> values) {
  return {reinterpret_cast<const char *>(values.begin()), values.size() * sizeof(T)};
}

template <class T> std::string big(std::initializer_list<T> values) {
  std::string bytes = little(values);
  for (auto value = bytes.begin(); value != bytes.end(); value += sizeof(T))
    std::reverse(value, value + sizeof(T));
  return bytes;
}

std::string npy_bytes(const std::string &header, char version = 1) {
  const auto length = static_cast<std::uint32_t>(header.size());
  return "\x93NUMPY"s + version + '\0' + little({length}).substr(0, version == 1 ? 2 : 4) + header;
}

std::string header(const std::string &descr, const std::string &shape, const std::string &fortran = "False") {
  return "{'descr': " + descr + ", 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n";
}

class Npy : public Files {
protected:
  std::string npy(const std::string &descr, const std::string &shape, const std::string &data) const {
    return write("a.npy", npy_bytes(header(descr, shape)) + data);
  }

  template <class T> void expect_both_orders(const std::string &code) const {
    const T low = std::numeric_limits<T>::lowest();
    const T high = std::numeric_limits<T>::max();
    EXPECT_EQ(load(npy("'<" + code + "'", "(3,)", little<T>({low, 1, high}))).template as<std::vector<T>>(),
              (std::vector<T>{low, 1, high}));
    EXPECT_EQ(load(npy("'>" + code + "'", "(3,)", big<T>({low, 1, high}))).template as<std::vector<T>>(),
              (std::vector<T>{low, 1, high}));
  }
};

TEST_F(Npy, EveryScalarLoadsInBothByteOrders) {
  expect_both_orders<std::int8_t>("i1");
  expect_both_orders<std::int16_t>("i2");
  expect_both_orders<std::int32_t>("i4");
  expect_both_orders<std::int64_t>("i8");
  expect_both_orders<std::uint8_t>("u1");
  expect_both_orders<std::uint16_t>("u2");
  expect_both_orders<std::uint32_t>("u4");
  expect_both_orders<std::uint64_t>("u8");
  expect_both_orders<float>("f4");
  expect_both_orders<double>("f8");
  EXPECT_EQ(shown(load(npy("'|b1'", "(2,)", "\0\1"s))), "bool [false,true]");
}

TEST_F(Npy, HalvesComplexNumbersAndStringsGetTypesThatHoldThem) {
  EXPECT_EQ(shown(load(npy("'>f2'", "(5,)", big<std::uint16_t>({0xc100, 0x7bff, 1, 0xfc00, 0x7e00})))),
            "f16 [-2.5,65500,6e-08,-Infinity,NaN]");
  EXPECT_EQ(shown(load(npy("'>c16'", "(1,)", big({1.5, -2.0})))), R"(complex<f64> [{"re":1.5,"im":-2}])");
  EXPECT_EQ(to_json(load(npy("'|S3'", "(2,)", "abcd\0\0"s))), R"(["abc","d"])");
  EXPECT_EQ(to_json(load(npy("'>U2'", "(2,)", big({U'é', U'😀', U'a', U'\0'})))), R"(["é😀","a"])");
}

TEST_F(Npy, ShapesAndOrdersAreKept) {
  const std::string fortran = write("f.npy", npy_bytes(header("'|u1'", "(2L, 3L)", "True")) + "\1\2\3\4\5\6");
  EXPECT_EQ(to_json(load(fortran)), "[[1,3,5],[2,4,6]]");
  EXPECT_EQ(shown(load(fortran, Type::fixed_array(Scalar::f32, 3))), "f32[3] [[1,3,5],[2,4,6]]");
  EXPECT_EQ(to_json(load(npy("'|u1'", "(2, 3)", "\1\2\3\4\5\6"))), "[[1,2,3],[4,5,6]]");
  EXPECT_EQ(to_json(load(npy("'|u1'", "()", "\7"))), "[7]");
  EXPECT_THAT(load(npy("'>f8'", "(0, 4)", "")).shape(), testing::ElementsAre(0, 4));
}

TEST_F(Npy, StructuredDtypesNestWithSubarraysPaddingAndTitles) {
  const std::string descr = "[(('a title', 'a'), '|u1'), ('', '|V2'), ('b', [('c', '>i2', (2,)), ('', '|V1')], (2,))]";
  const std::string item = "\1.." + big<std::int16_t>({2, 3}) + "." + big<std::int16_t>({4, -5}) + ".";
  const std::string values = R"({"a":1,"b":[{"c":[2,3]},{"c":[4,-5]}]})";
  EXPECT_EQ(shown(load(npy(descr, "(2,)", item + item))), "{a: u8, b: {c: i16[2]}[2]} [" + values + "," + values + "]");
}

TEST_F(Npy, NamesAreLatin1BeforeVersion3) {
  for (const auto &[version, name] : {std::pair(1, "\xe9"), {2, "\\xe9"}, {3, "é"}}) {
    const std::string bytes = npy_bytes(header("[('"s + name + "', '|u1')]", "(1,)"), version) + "\1";
    EXPECT_EQ(to_json(load(write("a.npy", bytes))), R"([{"é":1}])") << version;
  }
}

TEST_F(Npy, AnArrayOutlivesChangesToItsFile) {
  const Array array = load(npy("'|u1'", "(1,)", "\1"));
  npy("'|u1'", "(1,)", "\2");
  EXPECT_EQ(to_json(array), "[1]");
}

TEST_F(Npy, KernelsRunOnPackedRecordsInFortranOrder) {
  const Kernel add_row("add_row", {"a"}, [](Value a) { parallel(2, [&](Value i) { a(i, 1)["x"] += i + 10; }); });
  std::string data;
  for (const double x : {1, 2, 3, 4})
    data += "\7" + little({x});
  for (const Device &device : {cpu(), best_device()}) {
    Array array = load(write("a.npy", npy_bytes(header("[('k', '|u1'), ('x', '<f8')]", "(2, 2)", "True")) + data));
    add_row(device, array);
    EXPECT_EQ(to_json(array), R"([[{"k":7,"x":1},{"k":7,"x":13}],[{"k":7,"x":2},{"k":7,"x":15}]])");
  }
}

TEST_F(Npy, AnElementTypeConvertsAndSelects) {
  const std::string descr = "[('id', '<f8'), ('when', '<M8[ns]'), ('x', '<f8')]";
  const std::string file = npy(descr, "(2,)", little({7.0, 0.0, 0.1, 300.0, 0.0, 2.0}));
  EXPECT_EQ(to_json(load(file, type_of<Point>())), R"([{"x":0.1,"id":7},{"x":2,"id":300}])");
  const Type option = Type::option(Scalar::i32);
  EXPECT_EQ(to_json(load(file, Type::record({{"id", option}, {"y", option}}))),
            R"([{"id":7,"y":null},{"id":300,"y":null}])");

  const Diagnostic misfit = load_fault(file, Type::record({{"id", Scalar::u8}}));
  EXPECT_EQ(misfit.path, "[1].id");
  EXPECT_THAT(misfit.reason, HasSubstr("at byte " + std::to_string(read("a.npy").size() - 24) + ", 300 does not fit"));
  EXPECT_THAT(load_fault(file, Type::record({{"x", Scalar::i64}})).reason, HasSubstr("0.1 does not fit"));
  EXPECT_THAT(load_fault(file, Type::record({{"idd", Scalar::i64}})).reason, HasSubstr("idd"));
  EXPECT_THAT(load_fault(file, Type::record({{"x", Type::string()}})).reason, HasSubstr("it has f64 where"));
  EXPECT_THAT(load_fault(file, Type::fixed_array(type_of<Point>(), 3)).reason, HasSubstr("does not end like"));
  EXPECT_EQ(load_fault(file).path, "[].when");
}

TEST_F(Npy, ABadHeaderIsRefused) {
  const std::pair<std::string, const char *> cases[] = {
      {"PK\3\4 an archive", "signature"},
      {npy_bytes("", 4), "version is 4.0"},
      {"\x93NUMPY\2\0\xff\xff\xff\xff"s, "the limit is"},
      {npy_bytes("{'descr': '<f8', 'fortran_order': False}"), "no 'shape'"},
      {npy_bytes("{'descr' '<f8'}"), "at byte 19, expected ':'"},
      {npy_bytes(std::string(60'000, '[')), "nested more than"},
      {npy_bytes(header("'<f8'", "(1000000000000,)")), "should reach byte 80000000000"},
      {npy_bytes(header("'<f8'", "(0, 4294967296, 4294967296)")), "more than 2^60"},
      {npy_bytes(header("'<f8'", "(-1,)")), "whole numbers"},
      {npy_bytes(header("'<f8'", "(1,)", "1")), "True or False"},
      {npy_bytes(header("'<i3'", "(1,)")), "not a dtype"},
      {npy_bytes(header("'|O'", "(1,)")), "pickled"},
      {npy_bytes(header("'<f16'", "(0,)")), "without loss"},
      {npy_bytes(header("'|S0'", "(1000000000000,)")), "no bytes"},
      {npy_bytes(header("[('a', '|S0', (1000000000000,))]", "(1,)")), "no bytes"},
      {npy_bytes(header("[('a', '|S0'), ('b', '|S0'), ('c', '|S0'), ('d', '|u1')]", "(1000000,)")) +
           std::string(1'000'000, '\0'),
       "3000000 values that take no bytes"},
      {npy_bytes(header("[('a', '|u1'), ('a', '|u1')]", "(0,)")), "two fields named"},
      {npy_bytes(header("'<U1'", "(1,)")) + "\xff\xff\xff\xff", "not valid Unicode"}};
  for (const auto &[bytes, reason] : cases)
    EXPECT_THAT(load_fault(write("a.npy", bytes)).reason, HasSubstr(reason));
}

TEST_F(Npy, AFileCutAnywhereIsRefusedAsCut) {
  const std::string whole = npy_bytes(header("'<f8'", "(2,)")) + little({1.0, 2.0});
  for (std::size_t length = 0; length < whole.size(); ++length)
    EXPECT_THAT(load_fault(write("a.npy", whole.substr(0, length))).advice, HasSubstr("cut short")) << length;
}

TEST_F(Npy, SavingPacksRecordsFromAnyLayout) {
  std::string text = header("[('x', '<f4'), ('id', '<i2')]", "(2,)");
  text.insert(text.size() - 1, 118 - text.size(), ' ');
  const std::string data = little({1.5f}) + little<std::int16_t>({2}) + little({3.0f}) + little<std::int16_t>({-4});
  for (const Layout &layout : {Layout::aos(), Layout::soa(), Layout::aosoa(4)}) {
    save(path("a.npy"), to(best_device(), std::vector<Point>{{1.5f, 2}, {3, -4}}, layout));
    EXPECT_EQ(read("a.npy"), npy_bytes(text) + data);
  }
}

TEST_F(Npy, WhatIsSavedLoadsAgain) {
  const auto round_trip = [&](const Argument &data) {
    save(path("b.npy"), data);
    return shown(load(path("b.npy")));
  };
  EXPECT_EQ(round_trip(std::vector<std::array<int, 2>>{{1, 2}, {3, 4}}), "i32 [[1,2],[3,4]]");
  EXPECT_EQ(round_trip(std::vector{true, false}), "bool [true,false]");
  EXPECT_EQ(round_trip(2.5), "f64 [2.5]");
  EXPECT_EQ(round_trip(load(write("f.npy", npy_bytes(header("'|u1'", "(2, 2)", "True")) + "\1\2\3\4"))),
            "u8 [[1,3],[2,4]]");
  const Array named = load(write("a.json", R"([{"日'\\": "é😀"}, {"日'\\": ""}])"));
  EXPECT_EQ(round_trip(named), shown(named));
  const std::vector<int> large(1 << 19, 7);
  EXPECT_TRUE(round_trip(large) == "i32 " + to_json(large));
}

TEST_F(Npy, WhatItCannotHoldIsRefusedWithItsPath) {
  for (const char *text : {R"({"a": {"b": [1]}})", R"({"a": {"b": null}})", R"({"a": {"b": "\u0000"}})"})
    EXPECT_EQ(save_fault(path("a.npy"), load(write("a.json", text))).path, "[].a.b") << text;
  EXPECT_FALSE(std::filesystem::exists(path("a.npy")));
}

} // namespace
} // namespace ravel::test
