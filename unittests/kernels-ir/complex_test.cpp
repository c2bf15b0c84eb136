// Complex numbers, against the standard library's in a wider type.

#include "unittests/kernels-ir/support.h"

#include <complex>
#include <random>

namespace ravel::test {
namespace {

using C32 = std::complex<float>;
using C64 = std::complex<double>;
using Exact = std::complex<long double>;

struct Function {
  const char *name;
  Value (*traced)(Value, Value);
  Exact (*exact)(Exact, Exact);
};

#define BOTH(formula)                                                                                                  \
  {#formula, [](Value z, [[maybe_unused]] Value w) { return formula; },                                                \
   [](Exact z, [[maybe_unused]] Exact w) -> Exact { return formula; }}

template <class T>
std::vector<std::complex<T>> apply(Device device, const Options &options, const Function &function,
                                   const std::vector<std::complex<T>> &z, const std::vector<std::complex<T>> &w) {
  std::vector<std::complex<T>> out(z.size());
  const auto body = [&](Value a, Value b, Value c) {
    parallel(a.size(), [&](Value i) { c[i] = function.traced(a[i], b[i]); });
  };
  Kernel("apply", {"z", "w", "out"}, body, options)(device, z, w, out);
  return out;
}

/// Of operands whose parts have exponents up to `range` either way. Results outside the normal range are skipped.
template <class T>
void expect_close(Device device, const Options &options, const std::vector<Function> &functions, int range, int ulps) {
  using Limits = std::numeric_limits<T>;
  std::mt19937 random(7); // NOLINT(bugprone-random-generator-seed): the same inputs on every run
  const auto any = [&](int i) {
    // Some at each end of the range, where scaling is needed.
    const int exponent = i % 4 == 0   ? range
                         : i % 4 == 1 ? -range - 3
                                      : static_cast<int>(random() % (2 * range)) - range;
    std::uniform_real_distribution<T> part(-1, 1);
    return std::complex<T>{std::ldexp(part(random), exponent), std::ldexp(part(random), exponent)};
  };
  const auto z = generate<std::complex<T>>(many, any);
  const auto w = generate<std::complex<T>>(many, any);
  for (const Function &function : functions) {
    const auto out = apply(device, options, function, z, w);
    for (int i = 0; i < many; ++i) {
      const Exact exact = function.exact(z[i], w[i]);
      if (std::abs(exact) > Limits::min() && std::abs(exact) < Limits::max()) {
        ASSERT_LE(std::abs(Exact(out[i]) - exact) / std::abs(exact), ulps * Limits::epsilon())
            << function.name << " of " << z[i] << ", " << w[i] << " is " << out[i] << ", not " << exact;
      }
    }
  }
}

TEST_P(EveryDevice, ComplexDivisionAbsRootsAndLogarithmsHoldOverTheWholeRange) {
  const std::vector<Function> functions{BOTH(z / w), BOTH(abs(z)), BOTH(sqrt(z)), BOTH(log(z))};
  expect_close<float>(device(), options(), functions, 128, 4);
  expect_close<double>(device(), options(), functions, 1024, 4);
}

TEST_P(EveryDevice, ComplexFunctionsAreAccurate) {
  const std::vector<Function> functions{
      BOTH((z * w) - conj(z)), BOTH(real(w) / z), BOTH(imag(w) - z), BOTH(arg(z)), BOTH(exp(z)),
      BOTH(log10(z)),          BOTH(sin(z)),      BOTH(cos(z)),      BOTH(tan(z)), BOTH(tanh(z)),
      BOTH(pow(z, w)),         BOTH(pow(z, -3))};
  expect_close<float>(device(), options(), functions, 2, 16);
  expect_close<double>(device(), options(), functions, 2, 16);
}

TEST_P(EveryDevice, ComplexEdgesFollowC) {
  const auto of = [&](const Function &function, const std::vector<C32> &z, const std::vector<C32> &w = {}) {
    return apply(device(), options(), function, z, w.empty() ? z : w);
  };
  EXPECT_THAT(of(BOTH(sqrt(z)), {{-4, 0}, {-4, -0.0f}, {0, 0}, {-inf32, 1}, {nan32, inf32}}),
              ElementsAre(C32(0, 2), C32(0, -2), C32(0, 0), C32(0, inf32), C32(inf32, inf32)));
  EXPECT_THAT(of(BOTH(abs(z)), {{3, 4}, {nan32, -inf32}}), ElementsAre(C32(5), C32(inf32)));
  EXPECT_THAT(of(BOTH(z / w), {{1, -1}, {1, 1}}, {{0, 0}, {inf32, 1}}), ElementsAre(C32(inf32, -inf32), C32(0)));
  EXPECT_THAT(of(BOTH(exp(z)), {{0, 0}, {500, 0}, {-inf32, 1}}), ElementsAre(C32(1), C32(inf32), C32(0)));
  EXPECT_THAT(of(BOTH(log(z)), {{1, 0}, {0, 0}}), ElementsAre(C32(0), C32(-inf32)));
  EXPECT_THAT(of(BOTH(tanh(z)), {{-1000, 1}}), ElementsAre(C32(-1)));
  EXPECT_THAT(of(BOTH(pow(z, w)), {{0, 0}, {0, 0}}, {{0, 0}, {2, 1}}), ElementsAre(C32(1), C32(0)));
  EXPECT_THAT(of(BOTH(pow(z, 2)), {{0, 1}}), ElementsAre(C32(-1)));
}

TEST(Complex, IsReflected) {
  EXPECT_EQ(type_of<C32>(), Type::complex(Scalar::f32));
  EXPECT_EQ(type_of<std::vector<C64>>().text(), "list<complex<f64>>");
  EXPECT_FALSE(Type::record({{"re", Scalar::f32}, {"im", Scalar::f32}}).is_complex());
  EXPECT_THAT(error_of([] { Type::complex(Scalar::i32); }), Reports(Fault::type, "f32 or f64"));
}

TEST(Complex, Promotion) {
  run([] {
    const Value z = cast<C32>(1);
    const Type single = z.type();
    const Type wide = Type::complex(Scalar::f64);
    EXPECT_EQ((z * C64(0, 1) + 0.5).type(), single);
    EXPECT_EQ((z / cast<std::int64_t>(2)).type(), single);
    EXPECT_EQ((complex(0, 1) * cast<f16>(2)).type(), single);
    EXPECT_EQ((z + cast<double>(1)).type(), wide);
    EXPECT_EQ(complex(cast<int>(1), 2).type(), wide);
    EXPECT_EQ(cast<double>(z).type(), wide);
    EXPECT_EQ(abs(z).type(), Scalar::f32);
    EXPECT_EQ(Var(C32(1, 2)).type(), single);
    EXPECT_EQ((tuple({z, 2}) * z).type(), Type::tuple({single, single}));
    EXPECT_EQ((z == 1).known(), 1);
    EXPECT_EQ((z != complex(1, 1)).known(), 1);
    EXPECT_EQ(isnan(complex(1, nan32)).known(), 1);
  });
}

TEST(Complex, RefusesWhatHasNoMeaning) {
  const auto z = [] { return cast<C32>(1); };
  EXPECT_THAT(refusal([&] { (void)(z() < 1); }), Reports(Fault::type, "no order"));
  EXPECT_THAT(refusal([&] { max(z(), z()); }), Reports(Fault::type, "no order"));
  EXPECT_THAT(refusal([&] { floor(z()); }), Reports(Fault::type, "'floor' is not defined on complex"));
  EXPECT_THAT(refusal([&] { mod(z(), 2); }), Reports(Fault::type, "not defined on complex"));
  EXPECT_THAT(refusal([&] { erf(z()); }), Reports(Fault::type, "'erf' is not defined on complex"));
  EXPECT_THAT(refusal([&] { cast<int>(z()); }), Reports(Fault::type, "real(z)"));
  EXPECT_THAT(refusal([&] { Var(Scalar::f32, z()); }), Reports(Fault::type, "complex<f32> cannot be stored in f32"));
  EXPECT_THAT(refusal([&] { Var(z().type(), cast<C64>(1)); }), Reports(Fault::type, "without a cast"));
  EXPECT_THAT(refusal([&] { z() + record({{"re", 1}, {"im", 2}}); }), Reports(Fault::type, "not a complex number"));
}

TEST_P(EveryDevice, ARealBesideAComplexNumberHasNoImaginaryPart) {
  const Kernel choices = kernel({"z", "flag"}, [](Value z, Value flag) {
    Var stored = z;
    stored = 3;
    stored += 1;
    return fixed_array({select(flag, z, 1), if_(!flag, [] { return Value(2); }, [&] { return z * z; }), stored, 5});
  });
  using Four = std::array<C32, 4>;
  EXPECT_EQ(choices(device(), C32(1, 2), false).as<Four>(), (Four{1, 2, 4, 5}));
  EXPECT_EQ(choices(device(), C32(1, 2), true).as<Four>(), (Four{C32(1, 2), C32(-3, 4), 4, 5}));
}

TEST_P(EveryDevice, ComplexNumbersAreReducedInAnyLayout) {
  const std::vector<C64> turns(1001, {0, 1});
  const Kernel totals = kernel({"z"}, [](Value z) {
    Var product = C64(2);
    parallel(z.size(), {reducing(product, Combine::times)}, [&](Value i) { product *= z[i]; });
    return fixed_array({sum(z), reduce(Combine::times, 1, z), product});
  });
  using Three = std::array<C64, 3>;
  for (const Layout &layout : {Layout::aos(), Layout::soa()})
    EXPECT_EQ(totals(device(), to(device(), turns, layout)).as<Three>(), (Three{C64(0, 1001), C64(0, 1), C64(0, 2)}));
}

TEST_P(EveryDevice, ComplexPlacesAreUpdated) {
  std::vector<C32> z(many, {1, 2});
  std::vector<C32> total(1);
  kernel({"z", "total"}, [](Value a, Value b) {
    parallel(a.size(), [&](Value i) {
      a[i] *= C32(0, 1);
      a[i] /= 2;
      b[0] += a[i];
      b[0] -= 1;
    });
  })(device(), z, total);
  EXPECT_THAT(z, Each(C32(-1, 0.5)));
  EXPECT_EQ(total[0], C32(-2 * many, 0.5 * many));
}

TEST(Complex, ASharedPlaceCannotBeMultiplied) {
  std::vector<C32> z(4);
  const Kernel shared("shared", {"z"}, [](Value a) { parallel(a.size(), [&](Value i) { a[i / 2] *= C32(0, 1); }); });
  EXPECT_THAT(error_of([&] { shared(cpu(), z); }), Reports(Fault::race, "cannot be atomic"));
}

TEST(Complex, SinglePrecisionHoldsNoF64) {
  std::vector<C32> z(many);
  const Kernel turn("turn", {"z"}, [](Value a) {
    parallel(a.size(), [&](Value i) { a[i] = sqrt(complex(0, 1) / a[i]) * abs(a[i]) + 0.1; });
  });
  EXPECT_THAT(turn.specialize(Target::cuda(80), z).text(Stage::ptx), Not(HasSubstr("f64")));
}

} // namespace
} // namespace ravel::test
