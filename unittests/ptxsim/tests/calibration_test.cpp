// Runs PTX that real compilers made during the build, and compares the results with known ones.
#include "tests/fixture.h"
#include "tests/programs/cases.h"

#include <array>
#include <bit>
#include <cmath>
#include <fstream>
#include <numeric>
#include <random>

namespace {

constexpr unsigned pair_count = 512;

class Compiled : public Simulator {
protected:
  void load_output_of(const std::string &compiler) {
    std::ifstream file(PTXSIM_PROGRAMS_DIR "/" + compiler + ".ptx");
    if (!file)
      GTEST_SKIP() << compiler << " or a library that it needs was not found when the build was configured";
    ASSERT_EQ(try_load({std::istreambuf_iterator<char>(file), {}}), CUDA_SUCCESS) << error_log;
  }

  /// Runs a kernel on random pairs, and expects answers within a relative `tolerance` of the host's.
  template <class T, class Host>
  void compare(const char *kernel, Host host, double low, double high, double tolerance) {
    std::vector<T> pairs(2 * pair_count);
    for (T &value : pairs)
      value = random_value<T>(low, high);
    const std::vector<T> answers = transform(function(kernel), pairs, {1, pair_count});
    for (std::size_t i = 0; i < pairs.size(); i += 2) {
      const auto expected = static_cast<T>(host(pairs[i], pairs[i + 1]));
      const double error = std::abs(static_cast<double>(answers[i]) / static_cast<double>(expected) - 1);
      ASSERT_TRUE(answers[i] == expected || error < tolerance)
          << kernel << " of " << +pairs[i] << " and " << +pairs[i + 1] << " is " << +answers[i] << ", not "
          << +expected;
    }
  }

  template <class Host> void compare_closely(const std::string &name, Host host, double low, double high) {
    compare<f32>((name + "_f32").c_str(), host, low, high, 8 * 0x1p-23);
    compare<f64>((name + "_f64").c_str(), host, low, high, 8 * 0x1p-52);
  }

private:
  template <class T> T random_value(double low, double high) {
    if constexpr (std::is_integral_v<T>)
      return static_cast<T>(random_());
    // Half of the values are drawn towards the middle of the range, where most functions take other paths.
    const double scale = random_() % 2 ? 1 : std::pow(high - low, -std::uniform_real_distribution()(random_));
    return static_cast<T>(std::midpoint(low, high) +
                          std::uniform_real_distribution(-0.5, 0.5)(random_) * (high - low) * scale);
  }

  std::mt19937_64 random_{1}; // NOLINT(bugprone-random-generator-seed): a failure must repeat.
};

class Nvcc : public Compiled {
  void SetUp() override {
    Compiled::SetUp();
    load_output_of("nvcc");
  }
};

class Clang : public Compiled {
  void SetUp() override {
    Compiled::SetUp();
    load_output_of("clang");
  }
};

class EitherCompiler : public Compiled, public testing::WithParamInterface<const char *> {
protected:
  void SetUp() override {
    Compiled::SetUp();
    load_output_of(GetParam());
  }
};

INSTANTIATE_TEST_SUITE_P(, EitherCompiler, testing::Values("nvcc", "clang"),
                         [](const auto &test) { return test.param; });

#define COMPARE_EXACTLY(name, T, expression)                                                                           \
  compare<T>(#name, [](T a, [[maybe_unused]] T b) { return expression; }, -1000, 1000, 0);
#define COMPARE_CLOSELY(function, arguments, low, high)                                                                \
  compare_closely(                                                                                                     \
      #function, [](long double a, [[maybe_unused]] long double b) { return std::function arguments; }, low, high);

TEST_P(EitherCompiler, ArithmeticMatchesTheHostExactly) { EXACT_CASES(COMPARE_EXACTLY); }

TEST_P(EitherCompiler, MathFunctionsAreWithinAFewUlps) { MATH_CASES(COMPARE_CLOSELY); }

TEST_F(Clang, TrigonometryAndPowersAreWithinAFewUlps) { LIBCLC_MATH_CASES(COMPARE_CLOSELY); }

TEST_F(Clang, NarrowAtomicsGoThroughCompareAndSwap) {
  EXPECT_EQ(transform<u8>(function("narrow_atomics"), {0, 0, 0, 0}, {2, 200}), (std::vector<u8>{200, 200, 199, 0}));
}

TEST_F(Clang, ALargeParameterIsIndexedInPlace) {
  struct {
    CUdeviceptr out;
    std::array<i16, 2044> entries;
  } table{allocate(12), {}};
  std::iota(table.entries.begin(), table.entries.end(), -100);
  void *parameters[] = {&table};
  EXPECT_OK(cuLaunchKernel(function("look_up"), 1, 1, 1, 3, 1, 1, 0, default_stream, parameters, nullptr));
  EXPECT_EQ(download<int>(table.out, 3), (std::vector{-100, -39, 22}));
}

TEST_F(Nvcc, SumThroughShufflesSharedMemoryAndAtomics) {
  std::vector<int> values(1 + 1024);
  std::iota(values.begin(), values.end(), 0);
  EXPECT_EQ(transform(function("sum"), values, {8, 128})[0], 1024 * 1025 / 2);
}

TEST_F(Nvcc, VectorsThroughDynamicSharedMemory) {
  EXPECT_EQ(transform<int>(function("reverse"), {1, 2, 3, 4, 5, 6, 7, 8}, {1, 2, 32}),
            (std::vector{5, 6, 7, 8, 1, 2, 3, 4}));
}

TEST_F(Nvcc, SegmentedShuffles) {
  EXPECT_EQ(transform(function("scan_groups_of_8"), std::vector(11, 1), {1, 11}),
            (std::vector{1, 2, 3, 4, 5, 6, 7, 8, 1, 2, 3}));
}

TEST_F(Nvcc, WarpAndBlockCollectives) {
  EXPECT_EQ(transform(function("collectives"), std::vector<u32>(10), {1, 32}),
            (std::vector<u32>{0xaaaaaaaa, 1, 0, 0xf0, 496, 6, 20, 7, 31, 0xa0000000}));
}

TEST_F(Nvcc, WideAtomics) {
  EXPECT_EQ(transform(function("atomics"), std::vector<i64>(5), {1, 40}),
            (std::vector<i64>{-39, 39, (1LL << 40) - 1, (1LL << 40) + 1, std::bit_cast<i64>(20.0)}));
}

TEST_F(Nvcc, LocalConstantAndGlobalVariables) {
  std::vector<int> values{4, 1, 3, 2};
  values.resize(17, 4);
  values = transform(function("sort_locally"), values, {});
  values.resize(4);
  EXPECT_EQ(values, (std::vector{102, 106, 115, 128}));
}

} // namespace
