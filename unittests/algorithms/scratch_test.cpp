#include "unittests/algorithms/support.h"

namespace ravel::test {
namespace {

/// All that a call frees is counted, as if it had held everything at once.
void expect_bounded_scratch(const Device &device, int size) {
  const Array values = to(device, drawn<float>(size));
  const Array wide = cast<double>(values) / 7;
  const Array order = argsort(values);
  const Array rows = unflatten(values, std::vector(size / 8, 8));
  const Array long_rows = unflatten(values, std::vector(2, size / 2));
  const auto is_positive = [](Value x) { return x > 0; };

  const auto scratch_of = [&](const auto &call) {
    const Counters before = counters(device);
    const auto result = call();
    device.wait();
    return (counters(device) - before).frees.bytes;
  };
  const auto within_bound = testing::Le((4 + 16) * size);
  EXPECT_THAT(scratch_of([&] { return scan(Combine::plus, values); }), within_bound);
  EXPECT_THAT(scratch_of([&] { return filter(is_positive, values); }), within_bound);
  EXPECT_THAT(scratch_of([&] { return argsort(values); }), within_bound);
  EXPECT_THAT(scratch_of([&] { return sort(wide); }), testing::Le((8 + 16) * size));
  EXPECT_THAT(scratch_of([&] { return group_by(values, is_positive); }), within_bound);
  EXPECT_THAT(scratch_of([&] { return histogram(values, 100, 0, 1000, values); }), within_bound);
  EXPECT_THAT(scratch_of([&] { return histogram(values, size / 2, 0, 1000, values); }), within_bound);
  EXPECT_THAT(scratch_of([&] { return sum(values.reshape({-1, 10}), along(0)); }), within_bound);
  EXPECT_THAT(scratch_of([&] { return scan(Combine::plus, rows); }), within_bound);
  EXPECT_THAT(scratch_of([&] { return filter(is_positive, rows, per_row); }), within_bound);
  EXPECT_THAT(scratch_of([&] { return sort(rows, per_row); }), within_bound);
  EXPECT_THAT(scratch_of([&] { return sort(long_rows, per_row); }), within_bound);
  EXPECT_THAT(scratch_of([&] { return pairs(rows); }), within_bound);
  EXPECT_THAT(scratch_of([&] { return cross(rows, rows); }), within_bound);
  EXPECT_THAT(scratch_of([&] { return sort(values); }), testing::AllOf(testing::Gt(8 * size), within_bound));

  // These have no temporary array at all.
  const auto next_to_none = testing::Lt(size);
  EXPECT_THAT(scratch_of([&] { return sum(values * values + wide); }), next_to_none);
  EXPECT_THAT(scratch_of([&] { return Array(rows * rows + 1); }), next_to_none);
  EXPECT_THAT(scratch_of([&] { return max(abs(rows), per_row); }), next_to_none);
  EXPECT_THAT(scratch_of([&] { return reverse(values * 2); }), next_to_none);
  EXPECT_THAT(scratch_of([&] { return gather(values, order); }), next_to_none);
}

TEST(Algorithms, ScratchIsAtMostACopyOfTheInputAnd16BytesAnItem) { expect_bounded_scratch(cpu(), 200'000); }

TEST_F(CudaDevice, ScratchIsAtMostACopyOfTheInputAnd16BytesAnItem) { expect_bounded_scratch(cuda(), 6000); }

} // namespace
} // namespace ravel::test
