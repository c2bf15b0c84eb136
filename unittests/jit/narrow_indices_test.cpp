// A GPU counts in 32 bits while a launch's sizes are below 2^30, and has other code for the rest.

#include "unittests/support/samples.h"

#include <ravel/algorithms.h>

namespace ravel::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using Numbers = std::vector<std::int64_t>;

constexpr std::int64_t limit = 1 << 30;
/// On both sides of the limit, and of where 32 bits end.
const Numbers edges{limit - 9,     limit - 8, limit - 1, limit,  2 * limit - 4,
                    4 * limit - 4, 1LL << 40, 1 - limit, -limit, -2 * limit - 4};

TEST(CudaTarget, RowsAreCountedAndLocatedIn32Bits) {
  std::vector<std::vector<float>> rows(3);
  std::vector<float> out(3);
  const Kernel kernel("k", {"rows", "out"}, [](Value all, Value last) {
    parallel(all.size(), [&](Value i) { for_(all[i].size(), [&](Value k) { last[i] += all[i][k / 3]; }); });
  });
  EXPECT_THAT(kernel.specialize(Target::cuda(90), rows, out).text(Stage::ptx),
              AllOf(HasSubstr(".wide.s32"), Not(testing::ContainsRegex("(setp.[lg][te]|mul.hi|sub).[su]64"))));
}

TEST_F(CudaDevice, IndicesAreRightOnBothSidesOfTheLimit) {
  const Kernel kernel("k", {"begin", "end", "step", "out"}, [](Value begin, Value end, Value step, Value out) {
    parallel(out.size(), [&](Value i) {
      Var hash = std::int64_t{0};
      for_(range(begin, end), [&](Value k) {
        const Value far = k + k + i;
        for (const Value &each : {k, far, far + k, k * k, -far, far / step, far % step, k >> 3, k & 0x7ffffff0,
                                  min(far, end), cast<std::int64_t>(far < step), cast<std::int64_t>(cast<float>(far))})
          hash = hash * 31 + each;
      });
      out[i] = hash;
    });
  });
  for (const std::int64_t begin : edges)
    for (const std::int64_t step : {std::int64_t{-1}, std::int64_t{7}, limit - 1, 4 * limit + 1}) {
      Numbers out(5), expected(5);
      kernel(cuda(), begin, begin + 8, step, out);
      kernel(cpu(), begin, begin + 8, step, expected);
      ASSERT_EQ(out, expected) << begin << " by " << step;
    }
}

TEST_F(CudaDevice, AnIndexIsCheckedWithAllItsBits) {
  const Kernel kernel("k", {"a", "shift"},
                      [](Value a, Value shift) { return sum(a.size(), [&](Value i) { return a[a[i] + shift]; }); });
  const std::vector<int> a{-1, -1, -1};
  EXPECT_EQ(kernel(cuda(), a, std::int64_t{2}).as<std::int64_t>(), -3);
  for (const std::int64_t shift : {limit - 1, limit, 4 * limit + 1, -4 * limit + 1, std::int64_t{0}})
    EXPECT_THAT(error_of([&] { kernel(cuda(), a, shift); }).what(),
                HasSubstr("index " + std::to_string(shift - 1) + " "));
}

TEST(NarrowIndices, AGridWhoseStepCouldWrapCountsItsBlocksIn64Bits) {
  const Module module("kernel k(count) { grid blocks 1_500_000_000 threads 1 { count[0] += 1 } }");
  std::vector<int> count(1);
  EXPECT_THAT(module.kernel("k").specialize(Target::cuda(90), count).text(Stage::ptx), HasSubstr("setp.lt.s64"));
}

TEST_F(CudaSimulator, WideCodeIsCompiledOnceALaunchNeedsIt) {
  const Kernel kernel("k", {"begin", "end", "seed"}, [](Value begin, Value end, Value seed) {
    return sum(3, [&](Value i) {
      Var total = seed + i;
      for_(range(begin, end), [&](Value k) { total += k; });
      return Value(total);
    });
  });
  const auto loads_for = [&](std::int64_t end) {
    const long long before = counter("module_loads");
    const std::int64_t seed = 1LL << 50; // no index, so of any size
    EXPECT_EQ(kernel(cuda(), end - 1, end, seed).as<std::int64_t>(), 3 * (seed + end));
    return counter("module_loads") - before;
  };
  EXPECT_EQ(loads_for(5), 1);
  EXPECT_EQ(loads_for(limit - 1), 0);
  EXPECT_EQ(loads_for(limit), 1);
  EXPECT_EQ(loads_for(8 * limit), 0);
  EXPECT_EQ(loads_for(5), 0);
}

TEST_F(CudaDevice, OffsetsBeyond32BitsAreReadWhole) {
  const Kernel kernel("k", {"rows"},
                      [](Value rows) { return sum(rows.size(), [&](Value i) { return rows[i].size() * (i + 1); }); });
  for (const std::int64_t items : {limit - 1, limit, 2 * limit + 5, 4 * limit + 5}) {
    // Items with no fields take no memory.
    const Numbers offsets{0, 3, items};
    const Array rows = to(cuda(), lists(view(offsets), zeros(cpu(), Type::tuple({}), {items})));
    EXPECT_EQ(kernel(cuda(), rows).as<std::int64_t>(), 3 + 2 * (items - 3));
  }
}

TEST_F(CudaDevice, ALoopOverSeveralAxesCountsItsIterationsInEnoughBits) {
  const Kernel kernel("k", {"height", "width"}, [](Value height, Value width) {
    // Every thread fails at its first iteration, if the count of them leaves it one.
    return sum({height, width}, [&](Value y, Value x) {
      assert_(y * width + x < 0);
      return x;
    });
  });
  for (const std::int64_t side : {32'767, 32'768, 46'341, 65'536})
    EXPECT_EQ(error_of([&] { kernel(cuda(), side, side); }).fault(), Fault::assertion) << side;
}

} // namespace
} // namespace ravel::test
