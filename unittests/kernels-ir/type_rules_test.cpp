// What type an expression has, and which stores need a cast.

#include "unittests/kernels-ir/support.h"

namespace ravel::test {
namespace {

using enum Scalar;

constexpr Scalar all_scalars[] = {boolean, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64};

/// A value that is not known while tracing.
Value sample(Type type) { return Var(zero(type)); }

/// The type of an expression, or "-" if it is a type error.
std::string outcome(const std::function<Value()> &expression) {
  try {
    return Var(expression()).type().text();
  } catch (const Error &error) {
    return error.fault() == Fault::type ? "-" : error.what();
  }
}

/// One row of text for each scalar type, with one outcome for each.
std::vector<std::string> table_of(const std::function<Value(Scalar, Scalar)> &expression) {
  std::vector<std::string> rows;
  run([&] {
    for (const Scalar row : all_scalars) {
      rows.emplace_back();
      for (const Scalar column : all_scalars)
        rows.back() += (column == boolean ? "" : " ") + outcome([&] { return expression(row, column); });
    }
  });
  return rows;
}

TEST(TypeRules, TheWiderTypeWinsAndNothingIsPromotedToInt) {
  const std::vector<std::string> expected{
      "- i8 i16 i32 i64 u8 u16 u32 u64 f32 f64",     // bool
      "i8 i8 i16 i32 i64 - - - - f32 f64",           // i8
      "i16 i16 i16 i32 i64 i16 - - - f32 f64",       // i16
      "i32 i32 i32 i32 i64 i32 i32 - - f32 f64",     // i32
      "i64 i64 i64 i64 i64 i64 i64 i64 - f32 f64",   // i64
      "u8 - i16 i32 i64 u8 u16 u32 u64 f32 f64",     // u8
      "u16 - - i32 i64 u16 u16 u32 u64 f32 f64",     // u16
      "u32 - - - i64 u32 u32 u32 u64 f32 f64",       // u32
      "u64 - - - - u64 u64 u64 u64 f32 f64",         // u64
      "f32 f32 f32 f32 f32 f32 f32 f32 f32 f32 f64", // f32
      "f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64", // f64
  };
  EXPECT_EQ(table_of([](Scalar a, Scalar b) { return sample(a) + sample(b); }), expected);
}

TEST(TypeRules, OnlyWideningAndIntegerToFloatAreStoredWithoutACast) {
  const std::vector<std::string> expected{
      "bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64", // from bool
      "- i8 i16 i32 i64 - - - - f32 f64",           // i8
      "- - i16 i32 i64 - - - - f32 f64",            // i16
      "- - - i32 i64 - - - - f32 f64",              // i32
      "- - - - i64 - - - - f32 f64",                // i64
      "- - i16 i32 i64 u8 u16 u32 u64 f32 f64",     // u8
      "- - - i32 i64 - u16 u32 u64 f32 f64",        // u16
      "- - - - i64 - - u32 u64 f32 f64",            // u32
      "- - - - - - - - u64 f32 f64",                // u64
      "- - - - - - - - - f32 f64",                  // f32
      "- - - - - - - - - - f64",                    // f64
  };
  EXPECT_EQ(table_of([](Scalar from, Scalar to) { return Value(Var(to, sample(from))); }), expected);
}

#define EXPECT_TYPE(expression, type) EXPECT_EQ(outcome([&] { return Value(expression); }), type)

TEST(TypeRules, LiteralsTakeTheTypeOfWhatTheyMeet) {
  run([] {
    EXPECT_TYPE(sample(u8) + 1, "u8");
    EXPECT_TYPE(sample(i8) * -Value(128), "i8");
    EXPECT_TYPE(sample(f32) * 0.1, "f32");
    EXPECT_TYPE(sample(f32) * -(Value(1) + 0.1), "f32");
    EXPECT_TYPE(sample(i32) * 0.5f, "f64");
    EXPECT_TYPE(sample(u64) + UINT64_MAX, "u64");
    EXPECT_TYPE(sample(u8) + select(sample(boolean), 1, 2), "u8");
    EXPECT_TYPE(tuple({sample(u8), sample(f32)}) + tuple({1, 0.5}), "(u8, f32)");
    EXPECT_TYPE(record({{"x", sample(i16)}}) + record({{"x", -1}}), "{x: i16}");
    EXPECT_TYPE(fixed_array({1, sample(u8)})[0], "u8");
    EXPECT_TYPE(sqrt(sample(i32)), "f64");
    EXPECT_TYPE(pow(sample(f32), sample(i64)), "f32");
    EXPECT_TYPE(sample(u8) << sample(i64), "u8");
  });
}

TEST(TypeRules, AVarStartedFromANumberHasItsCppType) {
  run([] {
    EXPECT_TYPE(Var(1) + sample(u8), "i32");
    EXPECT_TYPE(Var(0.5) + sample(f32), "f64");
    EXPECT_TYPE(Var(0.5f), "f32");
    EXPECT_TYPE(Var(std::uint16_t{1}), "u16");
    EXPECT_TYPE(Var(tuple({1, 2.0f, true})), "(i32, f32, bool)");
  });
}

TEST(TypeRules, AnIntegerLiteralThatDoesNotFitIsRefused) {
  EXPECT_THAT(refusal([] { sample(u8) + 256; }), Reports(Fault::type, "256 does not fit in u8"));
  run([] {
    const auto inner = [] { return select(sample(boolean), 1, 300); };
    EXPECT_TYPE(sample(u32) + -1, "-");
    EXPECT_TYPE(sample(i64) + UINT64_MAX, "-");
    EXPECT_TYPE(Var(i8, 128), "-");
    EXPECT_TYPE(sample(u8) + inner(), "-");
    EXPECT_TYPE(sample(u8) + if_(sample(boolean), inner, [] { return 2; }), "-");
    EXPECT_TYPE(sample(u8) + fixed_array({300, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11})[sample(i32)], "-");
  });
}

TEST(TypeRules, ArgumentsKeepTheirTypeEvenAsConstants) {
  const Kernel add("add", {"x"}, [](Value x) { return x + cast<float>(1); });
  EXPECT_EQ(add(cpu(), 0.5).type(), f64);
  EXPECT_EQ(add(cpu(), constant(0.5)).type(), f64);
  EXPECT_EQ(add(cpu(), 1).type(), f32);
}

TEST(TypeRules, ACompoundAssignmentDoesNotNarrow) {
  Ints a{1};
  const auto failure = [&](const Body &body) {
    return error_of([&] { Kernel("test", {"a", "x"}, body)(cpu(), a, std::int64_t{1}); });
  };
  EXPECT_THAT(failure([](Value p, Value x) { p[0] += x; }), Reports(Fault::type, "cast"));
  EXPECT_THAT(failure([](Value p, Value) { p[0] *= 0.5; }), Reports(Fault::type, "cast"));
  EXPECT_THAT(failure([](Value p, Value) { p[0] = 2.0; }), Reports(Fault::type, "cast"));
  EXPECT_THAT(failure([](Value, Value x) { Var(0) += x; }), Reports(Fault::type, "cast"));
  EXPECT_THAT(a, ElementsAre(1));
}

TEST(TypeRules, ConditionsAreBool) {
  const auto not_bool = Reports(Fault::type, "must be bool");
  EXPECT_THAT(refusal([] { if_(sample(i32), [] {}); }), not_bool);
  EXPECT_THAT(refusal([] { while_([] { return 1; }, [] { break_(); }); }), not_bool);
  EXPECT_THAT(refusal([] { select(sample(f32), 1, 2); }), not_bool);
  EXPECT_THAT(refusal([] { assert_(!sample(u8)); }), not_bool);
  EXPECT_THAT(refusal([] { and_then(sample(boolean), [] { return sample(i32); }); }), not_bool);
  EXPECT_THAT(refusal([] { or_else(sample(boolean), [] { return sample(i32); }); }), not_bool);
}

TEST(TypeRules, OperandsMustSuitTheOperation) {
  run([] {
    EXPECT_TYPE(sample(f32) & 1, "-");
    EXPECT_TYPE(~sample(f32), "-");
    EXPECT_TYPE(sample(i32) << 1.0, "-");
    EXPECT_TYPE(-sample(boolean), "-");
    EXPECT_TYPE(fixed_array({1, 2})[0.0], "-");
    EXPECT_TYPE(tuple({1, 2})[sample(i32)], "-");
    EXPECT_TYPE(sample(i32)[0], "-");
    EXPECT_TYPE(tuple({1, 2}) + tuple({1, 2, 3}), "-");
  });
  EXPECT_THAT(refusal([] { record({{"x", 1}}) + record({{"y", 1}}); }), Reports(Fault::unknown_field, "'x'"));
}

TEST_P(EveryDevice, AnyIntegerTypeMayIndex) {
  Ints a(256);
  kernel({"a", "n"}, [](Value out, Value n) {
    for (const Scalar type : {i8, i16, i32, i64, u8, u16, u32, u64})
      out[cast(type, n)] += 1;
    out[cast(u8, -n)] = 7;
  })(device(), a, 3);
  EXPECT_EQ(a[3], 8);
  EXPECT_EQ(a[253], 7);
}

TEST_P(EveryDevice, AnIllTypedKernelFailsAlikeEachTimeAndWritesNothing) {
  const Kernel bad = kernel({"a"}, [](Value a) {
    a[0] = 5;
    a[1] = 0.5;
  });
  Ints a{1, 2};
  const auto launch = [&] { return std::string(error_of([&] { bad(device(), a); }).what()); };
  const std::string first = launch();
  EXPECT_THAT(first, HasSubstr("type_rules_test.cpp"));
  EXPECT_EQ(launch(), first);
  EXPECT_EQ(launch(), first);
  EXPECT_THAT(a, ElementsAre(1, 2));
}

} // namespace
} // namespace ravel::test
