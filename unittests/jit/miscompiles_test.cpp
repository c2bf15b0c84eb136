// Kernels that differential testing found to be compiled wrongly, reduced by hand.

#include "unittests/support/devices.h"

#include <cmath>

namespace ravel::test {
namespace {

using testing::Each;

TEST_P(EveryDevice, FminAndFmaxSkipANaNBesideAValueThatCannotBeOne) {
  const Kernel extremes = kernel({"reals", "integers", "out"}, [](Value reals, Value integers, Value out) {
    parallel(out.size(), [&](Value i) {
      const Value x = reals[i];
      const Value y = cast(x.type(), integers[i]);
      out[i] = fixed_array({fmin(x, y), fmin(y, x), fmax(x, y), fmax(y, x), fmin(x, 5), fmax(5, x)});
    });
  });
  const std::vector<int> fives(3, 5);
  std::vector<std::array<double, 6>> out(3);
  extremes(device(), std::vector<float>(3, NAN), fives, out);
  EXPECT_THAT(out, Each(Each(5)));
  out.assign(3, {});
  extremes(device(), std::vector<double>(3, NAN), fives, out);
  EXPECT_THAT(out, Each(Each(5)));
}

} // namespace
} // namespace ravel::test
