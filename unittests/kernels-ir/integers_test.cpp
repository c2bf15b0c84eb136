// Integer arithmetic, casts and comparisons on the edge values of every type, as data and folded while tracing.

#include "unittests/kernels-ir/support.h"

namespace ravel::test {
namespace {

__extension__ using Exact = __int128;

struct Integer {
  Scalar scalar;
  int bits;
  bool is_signed;

  Exact lowest() const { return is_signed ? -(Exact{1} << (bits - 1)) : 0; }
  Exact highest() const { return (Exact{1} << (bits - is_signed)) - 1; }
  Exact wrap(Exact x) const { return ((x - lowest()) & ((Exact{1} << bits) - 1)) + lowest(); }
  std::int64_t word(Exact x) const { return static_cast<std::int64_t>(wrap(x)); }
};

constexpr Integer integers[] = {{Scalar::i8, 8, true},    {Scalar::i16, 16, true}, {Scalar::i32, 32, true},
                                {Scalar::i64, 64, true},  {Scalar::u8, 8, false},  {Scalar::u16, 16, false},
                                {Scalar::u32, 32, false}, {Scalar::u64, 64, false}};

Exact floored(Exact a, Exact b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }
int shift_count(Exact count) { return count < 0 || count > 64 ? 64 : static_cast<int>(count); }
Value nonzero(Value x) { return select(x == 0, 1, x); }
Exact nonzero(Exact x) { return x == 0 ? 1 : x; }

struct Operation {
  const char *name;
  Value (*traced)(Value, Value);
  Exact (*exact)(Exact, Exact);
};

#define OPERATION(traced, exact)                                                                                       \
  {#traced, [](Value a, [[maybe_unused]] Value b) { return traced; },                                                  \
   [](Exact a, [[maybe_unused]] Exact b) -> Exact { return exact; }}
#define AS_IN_CPP(expression) OPERATION(expression, expression)

const Operation arithmetic[] = {
    AS_IN_CPP(a + b),
    AS_IN_CPP(a - b),
    OPERATION((a * b), static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b)),
    AS_IN_CPP(a / nonzero(b)),
    AS_IN_CPP(a % nonzero(b)),
    OPERATION(floor_div(a, nonzero(b)), floored(a, nonzero(b))),
    OPERATION(mod(a, nonzero(b)), a - floored(a, nonzero(b)) * nonzero(b)),
    AS_IN_CPP((a & b)),
    AS_IN_CPP(a | b),
    AS_IN_CPP(a ^ b),
    AS_IN_CPP(~a),
    AS_IN_CPP(-a),
    OPERATION(a << b, a << shift_count(b)),
    OPERATION(a >> b, a >> shift_count(b)),
    OPERATION(abs(a), a < 0 ? -a : a),
    OPERATION(min(a, b), std::min(a, b)),
    OPERATION(max(a, b), std::max(a, b)),
};

const Operation comparisons[] = {AS_IN_CPP(a == b), AS_IN_CPP(a != b), AS_IN_CPP(a < b),
                                 AS_IN_CPP(a <= b), AS_IN_CPP(a > b),  AS_IN_CPP(a >= b)};

/// Every pair of some values, as the two columns of a table.
template <class T> std::array<std::vector<T>, 2> pairs(const std::vector<T> &values) {
  const int n = static_cast<int>(values.size());
  return {generate<T>(n * n, [&](int i) { return values[i / n]; }),
          generate<T>(n * n, [&](int i) { return values[i % n]; })};
}

std::array<Longs, 2> edge_pairs(const Integer &type) {
  return pairs<std::int64_t>(
      {0, 1, -1, 3, 5, -6, -7, type.bits - 1, type.bits, type.word(type.lowest()), type.word(type.highest())});
}

TEST_P(EveryDevice, IntegerArithmeticWrapsTruncatesAndFloorsInEveryType) {
  for (const Integer &type : integers) {
    const auto [a, b] = edge_pairs(type);
    std::vector<Formula> formulas;
    for (const Operation &operation : arithmetic)
      formulas.emplace_back([&](Value x, Value y) {
        return cast<std::int64_t>(operation.traced(cast(type.scalar, x), cast(type.scalar, y)));
      });
    const auto table = tabulate<std::int64_t>(device(), options(), a, b, formulas);
    for (std::size_t f = 0; f < table.size(); ++f)
      for (std::size_t i = 0; i < a.size(); ++i)
        ASSERT_EQ(table[f][i], type.word(arithmetic[f].exact(type.wrap(a[i]), type.wrap(b[i]))))
            << arithmetic[f].name << " of " << Type(type.scalar).text() << " " << a[i] << ", " << b[i];
  }
}

TEST(Folding, IntegerArithmeticOnConstantsFollowsTheSameRules) {
  run([] {
    for (const Integer &type : integers) {
      const auto [a, b] = edge_pairs(type);
      for (const Operation &operation : arithmetic)
        for (std::size_t i = 0; i < a.size(); ++i)
          ASSERT_EQ(operation.traced(cast(type.scalar, a[i]), cast(type.scalar, b[i])).known(),
                    type.word(operation.exact(type.wrap(a[i]), type.wrap(b[i]))))
              << operation.name << " of " << Type(type.scalar).text() << " " << a[i] << ", " << b[i];
    }
  });
}

TEST_P(EveryDevice, SignedDivisionTruncatesAsDataAndAsLiterals) {
  constexpr int least = std::numeric_limits<int>::min();
  const auto table =
      tabulate<int, int>(device(), options(), {-6, 6, -7, least}, {5, -5, 3, -1},
                         {[](Value a, Value b) { return a / b; }, [](Value a, Value b) { return a % b; },
                          [](Value a, Value) { return a / -1; }, [](Value a, Value) { return a % 5; },
                          [](Value, Value b) { return -7 / b; }, [](Value, Value) { return Value(-7) % 3; }});
  EXPECT_THAT(table[0], ElementsAre(-1, -1, -2, least));
  EXPECT_THAT(table[1], ElementsAre(-1, 1, -1, 0));
  EXPECT_THAT(table[2], ElementsAre(6, -6, 7, least));
  EXPECT_THAT(table[3], ElementsAre(-1, 1, -2, -3));
  EXPECT_THAT(table[4], ElementsAre(-1, 1, -2, 7));
  EXPECT_THAT(table[5], Each(-1));
}

TEST_P(EveryDevice, AShiftCountOfAWiderTypeIsNotWrappedIntoRange) {
  const auto table = tabulate<int, int>(device(), options(), {-128, -128, -128, -128}, {1, 256, 257, -255},
                                        {[](Value a, Value b) { return cast<std::uint8_t>(a) >> b; },
                                         [](Value a, Value b) { return cast<std::int8_t>(a) >> b; },
                                         [](Value a, Value) { return a << 40; }});
  EXPECT_THAT(table[0], ElementsAre(64, 0, 0, 0));
  EXPECT_THAT(table[1], ElementsAre(-64, -1, -1, -1));
  EXPECT_THAT(table[2], Each(0));
}

TEST_P(EveryDevice, PopcountCountsWithinTheWidthOfItsType) {
  const auto table = tabulate<int, int>(device(), options(), {0, 11, -1}, {0, 0, 0},
                                        {[](Value a, Value) { return popcount(a); },
                                         [](Value a, Value) { return popcount(cast<std::int8_t>(a)); },
                                         [](Value, Value) { return popcount(cast<std::int8_t>(-1)); }});
  EXPECT_THAT(table[0], ElementsAre(0, 3, 32));
  EXPECT_THAT(table[1], ElementsAre(0, 3, 8));
  EXPECT_THAT(table[2], Each(8)); // folded while tracing
  EXPECT_THAT(refusal([] { popcount(1.5); }).what(), HasSubstr("popcount takes an integer, not f64"));
}

TEST_P(EveryDevice, BoolsHaveLogicOrderAndCasts) {
  const auto on_bools = [](Value (*f)(Value, Value)) -> Formula {
    return [f](Value a, Value b) { return f(cast<bool>(a), cast<bool>(b)); };
  };
  const auto table = tabulate<int, int>(
      device(), options(), {0, 0, 256, -1}, {0, 2, 0, 1},
      {on_bools([](Value a, Value b) { return a & b; }), on_bools([](Value a, Value b) { return max(a, b); }),
       on_bools([](Value a, Value b) { return (!a) ^ ~b; }), on_bools([](Value a, Value b) { return a < b; })});
  EXPECT_THAT(table, ElementsAre(Ints{0, 0, 0, 1}, Ints{0, 1, 1, 1}, Ints{0, 1, 1, 0}, Ints{0, 1, 0, 0}));
}

/// All six comparisons as the bits of one number.
Value relations(Value a, Value b) {
  Var bits = 0;
  for (const Operation &comparison : comparisons)
    bits = bits * 2 + comparison.traced(a, b);
  return bits;
}

int relations(long double a, long double b) {
  return (a == b) * 32 + (a != b) * 16 + (a < b) * 8 + (a <= b) * 4 + (a > b) * 2 + (a >= b);
}

const Longs bit_patterns{
    0, 1, -1, 127, 128, 32768, (1 << 24) + 1, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN, (1LL << 53) + 1};

TEST_P(EveryDevice, IntegersOfAnyTwoTypesCompareExactlyAndCastByWrapping) {
  const auto [a, b] = pairs(bit_patterns);
  for (const Integer &left : integers) {
    std::vector<Formula> formulas;
    for (const Integer &right : integers) {
      formulas.emplace_back([&](Value x, Value y) { return relations(cast(left.scalar, x), cast(right.scalar, y)); });
      formulas.emplace_back(
          [&](Value x, Value) { return cast<std::int64_t>(cast(right.scalar, cast(left.scalar, x))); });
    }
    const auto table = tabulate<std::int64_t>(device(), options(), a, b, formulas);
    for (std::size_t r = 0; r < std::size(integers); ++r)
      for (std::size_t i = 0; i < a.size(); ++i) {
        ASSERT_EQ(table[2 * r][i], relations(left.wrap(a[i]), integers[r].wrap(b[i]))) << a[i] << ", " << b[i];
        ASSERT_EQ(table[2 * r + 1][i], integers[r].word(left.wrap(a[i]))) << a[i];
      }
  }
}

long double rounded(Scalar type, long double x) {
  return type == Scalar::f32 ? static_cast<float>(x) : static_cast<double>(x);
}

TEST_P(EveryDevice, IntegersRoundOnceToFloatsAndCompareWithThemExactly) {
  const auto [a, b] = pairs(bit_patterns);
  for (const Scalar real : {Scalar::f32, Scalar::f64}) {
    std::vector<Formula> formulas;
    for (const Integer &type : integers) {
      const auto as_real = [&](Value y) { return cast(real, cast(type.scalar, y)); };
      formulas.emplace_back([&, as_real](Value, Value y) { return as_real(y); });
      formulas.emplace_back([&, as_real](Value x, Value y) { return relations(cast(type.scalar, x), as_real(y)); });
      formulas.emplace_back([&, as_real](Value x, Value y) { return relations(as_real(y), cast(type.scalar, x)); });
    }
    formulas.emplace_back([&](Value x, Value) { return relations(x, cast(real, nan32)); });
    const auto table = tabulate<double>(device(), options(), a, b, formulas);
    for (std::size_t t = 0; t < std::size(integers); ++t)
      for (std::size_t i = 0; i < a.size(); ++i) {
        const long double y = rounded(real, integers[t].wrap(b[i]));
        ASSERT_EQ(table[3 * t][i], y) << b[i];
        ASSERT_EQ(table[3 * t + 1][i], relations(integers[t].wrap(a[i]), y)) << a[i] << ", " << y;
        ASSERT_EQ(table[3 * t + 2][i], relations(y, integers[t].wrap(a[i]))) << a[i] << ", " << y;
      }
    EXPECT_THAT(table.back(), Each(16));
  }
}

const std::vector<double> reals{0,      -0.9,    1.9,    -1,      127.5,  -129,   300,   65536,  3e9,  -3e9,
                                0x1p31, -0x1p31, 0x1p32, -0x1p63, 0x1p63, 0x1p64, inf32, -inf32, nan32};

std::int64_t saturated(const Integer &type, long double x) {
  return std::isnan(x) ? 0 : type.word(static_cast<Exact>(std::clamp<long double>(x, type.lowest(), type.highest())));
}

TEST_P(EveryDevice, FloatToIntegerSaturatesAndNanGivesZero) {
  for (const Scalar real : {Scalar::f32, Scalar::f64}) {
    std::vector<Formula> formulas;
    for (const Integer &type : integers)
      formulas.emplace_back([&](Value x, Value) { return cast<std::int64_t>(cast(type.scalar, cast(real, x))); });
    const auto table = tabulate<std::int64_t>(device(), options(), reals, reals, formulas);
    for (std::size_t t = 0; t < table.size(); ++t)
      for (std::size_t i = 0; i < reals.size(); ++i)
        EXPECT_EQ(table[t][i], saturated(integers[t], rounded(real, reals[i])))
            << reals[i] << " to " << Type(integers[t].scalar).text();
  }
  const std::vector<float> wild{-1, 300, 3e9, nan32, inf32};
  EXPECT_THAT(tabulate<std::uint8_t>(device(), options(), wild, wild,
                                     {[](Value x, Value) { return cast<std::uint8_t>(x); }})[0],
              ElementsAre(0, 255, 255, 0, 255));
}

TEST(Folding, CastsAndMixedComparisonsOfConstantsFollowTheSameRules) {
  run([] {
    for (const Integer &type : integers)
      for (const Scalar real : {Scalar::f32, Scalar::f64})
        for (const double x : reals) {
          ASSERT_EQ(cast(type.scalar, cast(real, x)).known(), saturated(type, rounded(real, x))) << x;
          for (const std::int64_t n : bit_patterns)
            ASSERT_EQ((cast(type.scalar, n) < cast(real, x)).known(),
                      static_cast<long double>(type.wrap(n)) < rounded(real, x))
                << n << " < " << x;
        }
  });
}

} // namespace
} // namespace ravel::test
