// Halves and complex numbers in files.

#include "unittests/formats/fixture.h"

#include <complex>

namespace ravel::test {
namespace {

template <class H> std::vector<H> all_finite() {
  std::vector<H> all;
  for (int bits = 0; bits < 1 << 16; ++bits)
    if (const H value = H::from_bits(static_cast<std::uint16_t>(bits)); std::isfinite(value))
      all.push_back(value);
  return all;
}

template <class H> void expect_round_trip(const std::string &path) {
  const std::vector<H> saved = all_finite<H>();
  save(path, saved);
  std::vector<H> loaded(saved.size());
  copy(load(path, type_of<H>()), loaded);
  EXPECT_TRUE(std::ranges::equal(saved, loaded, {}, &H::bits, &H::bits)) << path;
}

TEST_F(Files, EveryHalfReadsBack) {
  for (const char *name : {"a.json", "a.npy"}) {
    expect_round_trip<f16>(path(name));
    expect_round_trip<bf16>(path(name));
  }
}

TEST_F(Files, HalvesAreWrittenWithTheFewestDigits) {
  EXPECT_EQ(to_json(std::vector<f16>{0.1, 65504, 0x1p-24, 0x1p-6, -1.0 / 3}), "[0.1,65500,6e-08,0.01563,-0.3333]");
  EXPECT_EQ(to_json(std::vector<bf16>{0.1, 1e30, 257}), "[0.1,1e+30,256]");
}

TEST_F(Files, JsonRoundsOnceToHalves) {
  const std::string near_ties = "[2049, 2049.000000000000000001, -2050.999999999999999999, 65519.99999999999999999]";
  EXPECT_EQ(to_json(load(write("a.json", near_ties), Scalar::f16)), "[2048,2050,-2050,65500]");
  EXPECT_THAT(load_fault(write("b.json", "[65520]"), Scalar::f16).reason, HasSubstr("does not fit in f16"));
}

TEST_F(Files, NpyHasItsOwnDtypesForF16AndComplex) {
  const auto saved = [&](const Argument &data, const char *dtype) {
    save(path("a.npy"), data);
    EXPECT_THAT(read("a.npy"), HasSubstr(dtype));
    return shown(load(path("a.npy")));
  };
  EXPECT_EQ(saved(std::vector<f16>{1.5}, "'<f2'"), "f16 [1.5]");
  EXPECT_EQ(saved(std::vector<bf16>{1.5}, "'<f4'"), "f32 [1.5]");
  EXPECT_EQ(saved(std::vector<std::complex<float>>{{1, 2}}, "'<c8'"), R"(complex<f32> [{"re":1,"im":2}])");
  EXPECT_EQ(saved(std::vector<std::complex<double>>{{1, 2}}, "'<c16'"), R"(complex<f64> [{"re":1,"im":2}])");
  EXPECT_EQ(shown(load(path("a.npy"), Type::complex(Scalar::f32))), R"(complex<f32> [{"re":1,"im":2}])");
}

} // namespace
} // namespace ravel::test
