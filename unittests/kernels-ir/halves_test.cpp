// f16 and bf16. The expected values come from a search of all 16-bit values, not from any code that rounds.

#include "unittests/kernels-ir/support.h"

#include <random>

namespace ravel::test {
namespace {

template <class H> H nth(int bits) { return H::from_bits(static_cast<std::uint16_t>(bits)); }
template <class H> constexpr int infinity_bits = std::is_same_v<H, f16> ? 0x7c00 : 0x7f80;

/// Halfway from a finite value to the next. Past the largest, the spacing goes on unchanged.
template <class H> long double tie_above(int bits) {
  const auto at = [](int each) -> long double { return static_cast<float>(nth<H>(each)); };
  return at(bits) + (bits + 1 < infinity_bits<H> ? at(bits + 1) - at(bits) : at(bits) - at(bits - 1)) / 2;
}

/// Of `value + rest`, where `rest` is too small to do more than break a tie.
template <class H> float nearest(long double value, long double rest = 0) {
  if (std::isnan(value))
    return nan32;
  const long double size = std::abs(value);
  int low = 0;
  for (int high = infinity_bits<H>; low < high;)
    if (const int middle = (low + high) / 2; tie_above<H>(middle) < size)
      low = middle + 1;
    else
      high = middle;
  if (low < infinity_bits<H> && tie_above<H>(low) == size)
    low += rest == 0 ? low % 2 : (rest < 0) == (value < 0);
  return std::copysign(static_cast<float>(nth<H>(low)), std::signbit(value) ? -1.0f : 1.0f);
}

template <class H> float nearest_fma(long double a, long double b, long double c) {
  const long double sum = a * b + c;
  const long double kept = sum - a * b;
  return nearest<H>(sum, (a * b - (sum - kept)) + (c - kept));
}

/// Ties, and the values of `From` right beside them.
template <class H, class From> std::vector<From> around_ties() {
  using Limits = std::numeric_limits<From>;
  std::vector<From> values{0, Limits::max(), Limits::lowest(), Limits::min(), Limits::infinity(), Limits::quiet_NaN()};
  for (int bits = 0; bits < infinity_bits<H>; bits += bits < 4 || bits > infinity_bits<H> - 80 ? 1 : 61)
    for (const long double tie : {tie_above<H>(bits), -tie_above<H>(bits)}) {
      if (tie <= Limits::lowest() + 1.0L || tie >= Limits::max())
        continue;
      const auto value = static_cast<From>(tie);
      if constexpr (std::is_integral_v<From>)
        values.insert(values.end(), {static_cast<From>(value - 1), value, static_cast<From>(value + 1)});
      else
        values.insert(values.end(), {std::nextafter(value, From{0}), value, std::nextafter(value, 4 * value)});
    }
  return values;
}

template <class H, class From> void expect_one_rounding(Device device, const Options &options) {
  const std::vector<From> values = around_ties<H, From>();
  std::vector<H> rounded(values.size());
  const auto body = [](Value from, Value to) { parallel(to.size(), [&](Value i) { to[i] = cast<H>(from[i]); }); };
  Kernel("round", {"from", "to"}, body, options)(device, values, rounded);
  for (std::size_t i = 0; i < values.size(); ++i) {
    ASSERT_PRED2(same<float>, rounded[i], nearest<H>(values[i])) << type_of<From>().text() << " " << values[i];
    ASSERT_PRED2(same<float>, H(values[i]), rounded[i]) << "on the host, of " << values[i];
  }
}

template <class... From> void expect_one_rounding_from(Device device, const Options &options) {
  (expect_one_rounding<f16, From>(device, options), ...);
  (expect_one_rounding<bf16, From>(device, options), ...);
}

TEST_P(EveryDevice, FloatsRoundOnceToHalves) { expect_one_rounding_from<float, double>(device(), options()); }

TEST_P(EveryDevice, IntegersRoundOnceToHalves) {
  expect_one_rounding_from<std::int16_t, std::int32_t, std::uint32_t, std::int64_t, std::uint64_t>(device(), options());
}

TEST_P(EveryDevice, FastMathStillRoundsOnceToHalves) {
  Options fast = options();
  fast.floats = Floats::fast_math;
  expect_one_rounding_from<double>(device(), fast);
}

TEST_P(EveryDevice, EveryHalfWidensExactly) {
  const auto halves = generate<f16>(1 << 16, nth<f16>);
  std::vector<double> wide(halves.size());
  kernel({"from", "to"},
         [](Value from, Value to) { parallel(to.size(), [&](Value i) { to[i] = from[i]; }); })(device(), halves, wide);
  for (int bits = 0; bits < 1 << 16; ++bits) {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    const double size = exponent == 31 ? (fraction == 0 ? inf32 : nan32)
                                       : std::ldexp(fraction + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
    ASSERT_PRED2(same<double>, wide[bits], bits >= 0x8000 ? -size : size);
    ASSERT_PRED2(same<double>, halves[bits], wide[bits]);
  }
}

Value operations(const Value &a, const Value &b, const Value &c) {
  return fixed_array({a + b, a - b, a * b, a / b, sqrt(a), fma(a, b, c), a * b + c, -a, abs(a), copysign(a, b), a % b,
                      floor(a), round(a), select(a < b, a, c), fmax(a, b)});
}

template <class H> using Results = std::array<H, 15>;

template <class H> void expect_operations(const std::array<H, 3> &operands, const Results<H> &results) {
  const long double a = static_cast<float>(operands[0]);
  const long double b = static_cast<float>(operands[1]);
  const long double c = static_cast<float>(operands[2]);
  const float fused = nearest_fma<H>(a, b, c);
  const Results<long double> exact{a + b,
                                   a - b,
                                   a * b,
                                   a / b,
                                   std::sqrt(a),
                                   fused,
                                   fused,
                                   -a,
                                   std::abs(a),
                                   std::copysign(a, b),
                                   std::fmod(a, b),
                                   std::floor(a),
                                   std::nearbyint(a),
                                   a < b ? a : c,
                                   a == b && std::signbit(a) ? b
                                   : a == b                  ? a
                                                             : std::fmax(a, b)};
  for (std::size_t k = 0; k < exact.size(); ++k)
    ASSERT_PRED2(same<float>, results[k], nearest<H>(exact[k])) << k << " of " << a << ", " << b << ", " << c;
}

template <class H> std::vector<std::array<H, 3>> operands(int count) {
  const H least = nth<H>(1);
  const H most = nth<H>(infinity_bits<H> - 1);
  std::vector<std::array<H, 3>> all{{most, 2, -most}, {most, most, -inf32}, {least, 0.5, least}, {least, least, -0.0},
                                    {0, -0.0, 0},     {inf32, 0, 1},        {nan32, 1, 1},       {1, 0, nan32}};
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): the same inputs on every run
  const auto any = [&] { return nth<H>(static_cast<int>(random())); };
  while (std::ssize(all) < count) {
    all.push_back({any(), any(), any()});
    // The product is often a tie, which only a tiny addend breaks.
    all.push_back({any(), 1.5, random() % 2 == 0 ? least : -least});
    all.push_back({any(), nth<H>(all.back()[0].bits() ^ static_cast<int>(random() % 512)), all.back()[0]});
  }
  return all;
}

template <class H> void expect_arithmetic(Device device, const Options &options) {
  const auto in = operands<H>(1500);
  std::vector<Results<H>> out(in.size());
  const auto body = [](Value x, Value y) {
    parallel(x.size(), [&](Value i) { y[i] = operations(x(i, 0), x(i, 1), x(i, 2)); });
  };
  Kernel("operations", {"x", "y"}, body, options)(device, in, out);
  for (std::size_t i = 0; i < in.size() && !testing::Test::HasFailure(); ++i)
    expect_operations(in[i], out[i]);
}

TEST_P(EveryDevice, HalfArithmeticIsCorrectlyRounded) {
  expect_arithmetic<f16>(device(), options());
  expect_arithmetic<bf16>(device(), options());
}

template <class H> void expect_folding() {
  for (const std::array<H, 3> &x : operands<H>(100)) {
    const auto body = [&] { return operations(cast<H>(x[0]), cast<H>(x[1]), cast<H>(x[2])); };
    expect_operations(x, Kernel("fold", {}, body)(cpu()).template as<Results<H>>());
  }
}

TEST(Halves, FoldingGivesTheSameBits) {
  expect_folding<f16>();
  expect_folding<bf16>();
}

TEST(Halves, PromotionAndStores) {
  run([] {
    const Value h = cast<f16>(1);
    const Value b = cast<bf16>(1);
    EXPECT_EQ((h * 0.5 + 1).type(), Scalar::f16);
    EXPECT_EQ((b * cast<std::int64_t>(2)).type(), Scalar::bf16);
    EXPECT_EQ((h + b).type(), Scalar::f32);
    EXPECT_EQ(pow(h, b).type(), Scalar::f32);
    EXPECT_EQ(exp(b).type(), Scalar::bf16);
    EXPECT_EQ((h + cast<double>(1)).type(), Scalar::f64);
    EXPECT_EQ((cast<f16>(2048) < cast<std::int16_t>(2049)).known(), 1);
    EXPECT_EQ((cast<bf16>(256) == cast<f16>(257)).known(), 0);
  });
  EXPECT_THAT(refusal([] { Var(Scalar::f16, cast<float>(1)); }), Reports(Fault::type, "f32 cannot be stored in f16"));
  EXPECT_THAT(refusal([] { Var(Scalar::bf16, cast<f16>(1)); }), Reports(Fault::type, "f16 cannot be stored in bf16"));
  EXPECT_THAT(refusal([] { cast<f16>(1) / 100000; }), Reports(Fault::type, "100000 does not fit in f16"));
}

TEST_P(EveryDevice, HalvesArePassedReturnedAndComputedWith) {
  const Kernel scaled =
      kernel({"x", "by"}, [](Value x, Value by) { return tuple({exp(x) * 0.5, x * by, cast<int>(x)}); });
  const auto [grown, product, whole] = scaled(device(), f16(2.5), bf16(3)).as<std::tuple<f16, float, int>>();
  EXPECT_EQ(grown, f16(std::exp(2.5) / 2));
  EXPECT_EQ(product, 7.5f);
  EXPECT_EQ(whole, 2);
}

TEST_P(EveryDevice, HalvesAreReduced) {
  std::vector<f16> ones(100'000, 0.25);
  ones[777] = -3;
  const Kernel reductions = kernel({"a"}, [](Value a) { return tuple({sum(a), reduce(Combine::min, inf32, a)}); });
  const auto [total, least] = reductions(device(), ones).as<std::pair<f16, f16>>();
  EXPECT_EQ(total, f16(24996.75)); // an f16 would stop growing at 512
  EXPECT_EQ(least, -3);
}

TEST_P(EveryDevice, HalvesAreUpdatedAtomically) {
  std::vector<f16> counts(3, 0);
  std::vector<bf16> most(3, 0);
  kernel({"counts", "most"}, [](Value a, Value b) {
    parallel(600, [&](Value i) {
      a[i % 3] += 0.5;
      atomic_max(b[i % 3], i % 99);
    });
  })(device(), counts, most);
  EXPECT_THAT(counts, Each(100));
  EXPECT_THAT(most, ElementsAre(96, 97, 98));
}

TEST(Halves, TheirCodeCallsNothingAndHoldsNoF64) {
  const Kernel axpy("axpy", {"x", "y"}, [](Value x, Value y) {
    parallel(x.size(), [&](Value i) { y[i] = sqrt(x[i] * 0.1 + y[i]) / 3 - x[i]; });
  });
  const auto check = [&](auto x) {
    auto y = x;
    for (const Isa isa : {Isa::avx2, Isa::avx512})
      EXPECT_THAT(axpy.specialize(Target::cpu(isa), x, y).text(Stage::assembly), Not(HasSubstr("call")));
    EXPECT_THAT(axpy.specialize(Target::cuda(80), x, y).text(Stage::ptx), Not(HasSubstr("f64")));
  };
  check(std::vector<f16>(many));
  check(std::vector<bf16>(many));
}

#ifdef __FLT16_MAX__
TEST(Halves, TheCompilersOwnTypeIsAnF16) { EXPECT_EQ(type_of<_Float16>(), Scalar::f16); }
#endif

} // namespace
} // namespace ravel::test
