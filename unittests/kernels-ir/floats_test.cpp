// IEEE arithmetic, contraction, and the accuracy of the elementary functions.

#include "unittests/kernels-ir/support.h"
#include "unittests/support/elementary.h"

#include <random>

namespace ravel::test {
namespace {

template <class T> T least(T a, T b) { return a < b || (a == b && std::signbit(a)) ? a : b; }
template <class T> T greatest(T a, T b) { return -least(-a, -b); }
template <class T> T propagating(T a, T b, T otherwise) { return std::isunordered(a, b) ? a + b : otherwise; }
template <class T> T skipping(T a, T b, T otherwise) { return std::isnan(a) ? b : std::isnan(b) ? a : otherwise; }

template <class T> struct Exactly {
  const char *name;
  Value (*traced)(Value, Value);
  T (*plain)(T, T);
};

#define EXACTLY(traced, plain)                                                                                         \
  {#traced, [](Value a, [[maybe_unused]] Value b) { return traced; },                                                  \
   [](T a, [[maybe_unused]] T b) -> T { return plain; }}

template <class T> std::vector<Exactly<T>> exact_operations() {
  return {EXACTLY(a + b, a + b),
          EXACTLY(a - b, a - b),
          EXACTLY((a * b), (a * b)),
          EXACTLY(a / b, a / b),
          EXACTLY(a % b, std::fmod(a, b)),
          EXACTLY(-a, -a),
          EXACTLY(abs(a), std::abs(a)),
          EXACTLY(sqrt(a), std::sqrt(a)),
          EXACTLY(fma(a, b, a), std::fma(a, b, a)),
          EXACTLY(floor(a), std::floor(a)),
          EXACTLY(ceil(a), std::ceil(a)),
          EXACTLY(trunc(a), std::trunc(a)),
          EXACTLY(round(a), std::nearbyint(a)),
          EXACTLY(copysign(a, b), std::copysign(a, b)),
          EXACTLY(isnan(a), std::isnan(a)),
          EXACTLY(a <= b, a <= b),
          EXACTLY(a > b, a > b),
          EXACTLY(a != b, a != b),
          EXACTLY(min(a, b), propagating(a, b, least(a, b))),
          EXACTLY(max(a, b), propagating(a, b, greatest(a, b))),
          EXACTLY(fmin(a, b), skipping(a, b, least(a, b))),
          EXACTLY(fmax(a, b), skipping(a, b, greatest(a, b)))};
}

template <class T> std::array<std::vector<T>, 2> special_pairs() {
  using Limits = std::numeric_limits<T>;
  const std::vector<T> values{0,       -T{0},         1,     T(0.1), -0.5, 2.5, 3.5, -7, Limits::denorm_min() * 3,
                              T(1e30), Limits::max(), inf32, -inf32, nan32};
  const int n = static_cast<int>(values.size());
  return {generate<T>(n * n, [&](int i) { return values[i / n]; }),
          generate<T>(n * n, [&](int i) { return values[i % n]; })};
}

template <class T> void expect_ieee(Device device, const Options &options) {
  const auto [a, b] = special_pairs<T>();
  const auto operations = exact_operations<T>();
  std::vector<Formula> formulas(operations.size());
  std::ranges::transform(operations, formulas.begin(), &Exactly<T>::traced);
  const auto table = tabulate<T>(device, options, a, b, formulas);
  for (std::size_t f = 0; f < table.size(); ++f)
    for (std::size_t i = 0; i < a.size(); ++i)
      EXPECT_PRED2(same<T>, table[f][i], operations[f].plain(a[i], b[i]))
          << operations[f].name << " of " << a[i] << ", " << b[i];
}

TEST_P(EveryDevice, BasicF32OperationsGiveIeeeBits) { expect_ieee<float>(device(), options()); }
TEST_P(EveryDevice, BasicF64OperationsGiveIeeeBits) { expect_ieee<double>(device(), options()); }

template <class T> void expect_ieee_folding() {
  const auto [a, b] = special_pairs<T>();
  for (const Exactly<T> &operation : exact_operations<T>()) {
    const Kernel folded("folded", {}, [&] {
      std::vector<Operand> results;
      results.reserve(a.size());
      for (std::size_t i = 0; i < a.size(); ++i)
        results.emplace_back(operation.traced(cast<T>(a[i]), cast<T>(b[i])));
      return fixed_array(results);
    });
    const auto results = folded(cpu()).as<std::array<T, 196>>();
    for (std::size_t i = 0; i < a.size(); ++i)
      EXPECT_PRED2(same<T>, results[i], operation.plain(a[i], b[i])) << operation.name << " " << a[i] << ", " << b[i];
  }
}

TEST(Folding, FloatConstantsGiveIeeeBits) {
  expect_ieee_folding<float>();
  expect_ieee_folding<double>();
}

TEST_P(EveryDevice, FloatFloorDivAndModRoundDown) {
  const auto table = tabulate<double, double>(device(), options(), {7.5, -7.5, 7.5, 1, -4, 4}, {2, 2, -2, 0.1, 2, -2},
                                              {[](Value a, Value b) { return floor_div(a, b); },
                                               [](Value a, Value b) { return mod(a, b); },
                                               [](Value a, Value b) { return copysign(1, mod(a, b)); }});
  EXPECT_THAT(table[0], ElementsAre(3, -4, -4, 9, -2, -2));
  EXPECT_THAT(table[1], ElementsAre(1.5, 0.5, -0.5, std::fmod(1, 0.1), 0, 0));
  EXPECT_THAT(table[2], ElementsAre(1, 1, -1, 1, 1, -1));
}

// Its square is 1 + 2^-11 + 2^-24, and rounding to f32 loses the last term.
constexpr float near_one = 1 + 0x1p-12f;
constexpr float rounded_square = 1 + 0x1p-11f;

const std::vector<Formula> residues{
    [](Value a, Value c) { return a * a - c; }, [](Value a, Value c) { return -c + a * a; },
    [](Value a, Value c) { return -(c - a * a); }, [](Value, Value c) { return cast<float>(near_one) * near_one - c; },
    [](Value a, Value c) {
      Var total = -c;
      total += a * a;
      return Value(total);
    }};

TEST_P(EveryDevice, AProductIsFusedWithTheSumThatUsesIt) {
  EXPECT_THAT((tabulate<float, float>(device(), options(), {near_one}, {rounded_square}, residues)),
              Each(ElementsAre(0x1p-24f)));
  std::vector<float> totals(many, -rounded_square);
  kernel({"totals", "a"},
         [](Value t, Value a) { parallel(t.size(), [&](Value i) { t[i] += a * a; }); })(device(), totals, near_one);
  EXPECT_THAT(totals, Each(0x1p-24f));
}

TEST_P(EveryDevice, StrictRoundsEveryOperation) {
  Options strict = options();
  strict.floats = Floats::strict;
  EXPECT_THAT((tabulate<float, float>(device(), strict, {near_one}, {rounded_square}, residues)), Each(ElementsAre(0)));
}

TEST_P(EveryDevice, AProductKeptInAVarIsRounded) {
  const Formula through_var = [](Value a, Value c) { return Var(a * a) - c; };
  EXPECT_THAT((tabulate<float, float>(device(), options(), {near_one}, {rounded_square}, {through_var})[0]), Each(0));
}

TEST_P(EveryDevice, FastMathStaysClose) {
  Options fast = options();
  fast.floats = Floats::fast_math;
  std::vector<float> x = generate<float>(many, [](int i) { return i + 1; });
  kernel({"x"}, [](Value a) {
    parallel(a.size(), [&](Value i) { a[i] = a[i] / 3 + 1 / sqrt(a[i]); });
  }).with(fast)(device(), x);
  for (int i = 0; i < many; ++i)
    EXPECT_NEAR(x[i], (i + 1) / 3.0 + 1 / std::sqrt(i + 1), 1e-4);
}

using Function = ElementaryFunction<long double>;
const std::vector<Function> functions = elementary_functions<long double>();

/// The worst error of each function goes into the test's XML report.
template <class T> void expect_accurate(Device device, const Options &options) {
  auto [a, b] = special_pairs<T>();
  std::mt19937_64 random(1); // NOLINT(bugprone-random-generator-seed): the same inputs on every run
  const auto within = [&](double bound) { return std::uniform_real_distribution(-bound, bound)(random); };
  const double underflow = std::numeric_limits<T>::min_exponent - 10; // powers of 2 near it are subnormal
  for (int i = 0; i < 300; ++i)
    for (const double x :
         {within(1), within(10), within(-underflow), underflow + within(15), (underflow + within(15)) * 0.693,
          std::ldexp(within(1), static_cast<int>(within(std::numeric_limits<T>::max_exponent)))}) {
      a.push_back(static_cast<T>(x));
      b.push_back(static_cast<T>(i % 4 == 0 ? std::round(within(9)) : within(9)));
    }
  std::vector<Formula> formulas(std::size(functions));
  std::ranges::transform(functions, formulas.begin(), &Function::traced);
  const auto table = tabulate<T>(device, options, a, b, formulas);
  for (std::size_t f = 0; f < table.size(); ++f) {
    const auto errors = generate<double>(static_cast<int>(a.size()),
                                         [&](int i) { return ulps(table[f][i], functions[f].reference(a[i], b[i])); });
    const auto worst = std::ranges::max_element(errors) - errors.begin();
    EXPECT_LE(errors[worst], 4) << functions[f].name << "(" << a[worst] << ", " << b[worst] << ") gave "
                                << table[f][worst];
    testing::Test::RecordProperty(functions[f].name, std::to_string(errors[worst]));
  }
}

TEST_P(EveryDevice, ElementaryF32FunctionsAreWithinFourUlp) { expect_accurate<float>(device(), options()); }
TEST_P(EveryDevice, ElementaryF64FunctionsAreWithinFourUlp) { expect_accurate<double>(device(), options()); }

template <class T> void expect_one_implementation(Device device, const Options &options) {
  const Body body = [](Value x, Value out) {
    const auto evaluate = [&](int way, Value i, Value a) {
      for (std::size_t f = 0; f < std::size(functions); ++f)
        out(way, f, i) = functions[f].traced(a, a);
    };
    parallel(x.size(), [&](Value i) { evaluate(0, i, x[i]); });
    for_(x.size(), [&](Value i) { evaluate(1, i, x[i]); });
    evaluate(1, 0, cast<T>(0.7));
  };
  const auto x = generate<T>(37, [](int i) { return static_cast<T>(0.7 - i / 53.0); });
  std::vector<T> cells(2 * std::size(functions) * x.size());
  View<T, 3> out(cells.data(), {2, std::ssize(functions), std::ssize(x)});
  Kernel("test", {"x", "out"}, body, options)(device, x, out);
  for (std::size_t f = 0; f < std::size(functions); ++f)
    for (std::size_t i = 0; i < x.size(); ++i)
      ASSERT_PRED2(same<T>, out(0, f, i), out(1, f, i)) << functions[f].name << " of " << x[i];
}

TEST_P(EveryDevice, VectorTailSerialAndConstantCodeShareOneImplementation) {
  expect_one_implementation<float>(device(), options());
  expect_one_implementation<double>(device(), options());
}

std::string ptx_of(const Formula &formula) {
  std::vector<float> x;
  const Kernel map("map", {"x"}, [&](Value a) { parallel(a.size(), [&](Value i) { a[i] = formula(a[i], i); }); });
  return map.specialize(Target::cuda(90), x).text(Stage::ptx);
}

const std::vector<Formula> with_literals{[](Value x, Value) { return x * 0.5 + 1; },
                                         [](Value x, Value i) { return x * sqrt(2.0) + i; },
                                         [](Value x, Value) { return x * log(2.0); },
                                         [](Value x, Value) { return x * (select(x > 0, 0.5, 2) * 3 + 1); },
                                         [](Value x, Value i) { return x * fixed_array({0.25, 0.5, 0.75})[i % 3]; },
                                         [](Value x, Value) {
                                           const auto small = [&] {
                                             return if_(x < 1, [] { return 0.25; }, [] { return 0.5; });
                                           };
                                           return x * if_(x < 2, small, [] { return 0.75; });
                                         }};

TEST(Ptx, LiteralsBringNoF64IntoAnF32Kernel) {
  for (std::size_t f = 0; f < with_literals.size(); ++f)
    EXPECT_FALSE(ptx_of(with_literals[f]).find(".f64") != std::string::npos) << "formula " << f;
}

TEST_P(EveryDevice, ExpressionsOfLiteralsKeepTheirValueInF32) {
  const auto table = tabulate<float, float>(device(), options(), {-1, 1, 4}, {0, 0, 0},
                                            {with_literals[2], with_literals[3], with_literals[5]});
  EXPECT_FLOAT_EQ(table[0][1], 0.693147181f);
  EXPECT_THAT(table[1], ElementsAre(-7, 2.5, 10));
  EXPECT_THAT(table[2], ElementsAre(-0.25, 0.5, 3));
}

TEST(Ptx, ElementaryF32FunctionsUseNoF64) {
  for (const Function &function : functions)
    EXPECT_FALSE(ptx_of([&](Value x, Value) { return function.traced(x, x + 1); }).find(".f64") != std::string::npos)
        << function.name;
  EXPECT_THAT(ptx_of([](Value x, Value) { return x % (x + 1); }), Not(HasSubstr(".f64")));
}

} // namespace
} // namespace ravel::test
