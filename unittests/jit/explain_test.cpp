#include "unittests/support/samples.h"

namespace ravel::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr Target avx2 = Target::cpu(Isa::avx2);
const Options always{.vectorize = Vectorize::always};

void take(Value out, Value items, Value indices) {
  parallel(out.size(), [&](Value i) { out[i] = items[indices[i]]; });
}

void spread(Value out, Value step) {
  parallel(4, [&](Value i) { out[i * step] += 1; });
}

TEST(Explain, FindsNothingSlowInContiguousColumns) {
  Array points = to(cpu(), std::vector<Point>(9));
  EXPECT_THAT(Kernel("k", {"p"}, add_one).specialize(avx2, points).explain(),
              AllOf(HasSubstr("on threads, 8 lanes"), ContainsRegex(R"(samples.h:[0-9]+ +read +p\[\].x +contiguous)"),
                    ContainsRegex(R"(p\[\].z +f32 +read and written +in place)"),
                    ContainsRegex("plain +each iteration has its own place"), HasSubstr("remain\n  none"),
                    HasSubstr("nothing that Ravel can see")));
}

TEST(Explain, AdvisesColumnsWhereStructsNeedPermutes) {
  std::vector<Point> points(9);
  EXPECT_THAT(Kernel("k", {"p"}, add_one).specialize(avx2, points).explain(),
              AllOf(HasSubstr("wide load with permutes, 12 bytes apart"), HasSubstr("advice: a soa or aosoa layout")));
}

TEST(Explain, NamesAGatherExactlyWhereTheCodeHasOne) {
  const Kernel k("k", {"p"}, [](Value p) { parallel(p.size(), [&](Value i) { p[i][0] += 1; }); }, always);
  const auto expect_gather = [&](auto items, bool gathers) {
    const Specialization code = k.specialize(avx2, items);
    EXPECT_EQ(occurrences(code.text(Stage::llvm), "masked.gather") > 0, gathers);
    EXPECT_EQ(occurrences(code.explain(), "gather") > 0, gathers);
  };
  expect_gather(std::vector<std::array<float, 2>>(9), false);
  expect_gather(std::vector<std::array<float, 40>>(9), true);
}

TEST(Explain, SaysWhyALoopIsScalarAndWhichChecksRemain) {
  const Kernel count("k", {"bins", "keys"},
                     [](Value bins, Value keys) { parallel(keys.size(), [&](Value i) { bins[keys[i]] += 1; }); });
  std::vector<int> bins(4);
  const std::vector<int> keys(9);
  EXPECT_THAT(count.specialize(avx2, bins, keys).explain(),
              AllOf(HasSubstr("scalar, since vectors would be slower with atomic updates"),
                    ContainsRegex("atomic +several iterations may reach the same place"),
                    ContainsRegex("an index into bins +in each iteration"), HasSubstr("advice: use a reduction")));
  EXPECT_THAT(count.with({.vectorize = Vectorize::never}).specialize(avx2, bins, keys).explain(),
              HasSubstr("since the option vectorize is never"));
}

TEST(Explain, ListsWhatIsBakedIn) {
  const Kernel k("k", {"a", "b", "const n"},
                 [](Value a, Value b, Value n) { parallel(a.size(), [&](Value i) { a[i] = b[i] * n; }); });
  std::vector<int> items(9);
  View<int, 1> view(items.data(), {9});
  EXPECT_THAT(k.specialize(avx2, view, view, 3).explain(),
              AllOf(HasSubstr("AVX2"), HasSubstr("n = 3"), ContainsRegex("unit stride +axis 0 of a"),
                    ContainsRegex(R"(same memory +b\[\] and a\[\])")));
}

TEST(Explain, ShowsTransfersAndCoalescingWithoutAGpu) {
  std::vector<float> out(9);
  const std::vector<float> items(9);
  const std::vector<int> indices(9);
  EXPECT_THAT(Kernel("k", {"out", "items", "at"}, take).specialize(Target::cuda(90), out, items, indices).explain(),
              AllOf(ContainsRegex(R"(out\[\] +f32 +written +downloaded)"),
                    ContainsRegex(R"(at\[\] +i32 +read +uploaded)"), ContainsRegex(R"(at\[\] +coalesced)"),
                    ContainsRegex(R"(items\[\] +scattered)"), HasSubstr("advice: keep it on the GPU")));
}

TEST_F(CudaDevice, StructsOnTheDeviceAreExplainedAsStrided) {
  Array points = to(cuda(), std::vector<Point>(9), Layout::aos());
  EXPECT_THAT(Kernel("k", {"p"}, add_one).specialize(cuda().target(), points).explain(),
              AllOf(HasSubstr("strided, 12 bytes apart"), HasSubstr("12 sectors of p[].x where 4 would do"),
                    Not(HasSubstr("uploaded"))));
}

TEST(Explain, SaysWhatDifferedFromThePreviousSignature) {
  const Kernel k("k", {"out", "step"}, spread);
  std::vector<int> ints(9);
  std::vector<float> floats(9);
  EXPECT_THAT(k.specialize(avx2, ints, constant(1)).explain(), HasSubstr("the first code"));
  EXPECT_THAT(k.specialize(avx2, ints, constant(2)).explain(),
              HasSubstr("'step' is the constant 2, and was the constant 1"));
  EXPECT_THAT(k.specialize(avx2, floats, constant(2)).explain(), HasSubstr("'out' is list<f32>, and was list<i32>"));
  EXPECT_THAT(k.specialize(avx2, std::span(floats), constant(2)).explain(), HasSubstr("'out' has another layout"));
  EXPECT_THAT(k.specialize(Target::cuda(90), std::span(floats), constant(2)).explain(), HasSubstr("the target was"));
}

TEST(Explain, SaysWhatDifferedFromThePreviousVariant) {
  const Kernel k("k", {"out", "step"}, spread);
  std::vector<int> out(9);
  EXPECT_THAT(k.specialize(avx2, out, 2).explain(), ContainsRegex("plain +with this call's values"));
  EXPECT_THAT(k.specialize(avx2, out, 0).explain(),
              AllOf(ContainsRegex("atomic +with this call's values"), HasSubstr("must now be atomic")));
  EXPECT_THAT(k.specialize(avx2, out, 5).explain(), HasSubstr("is no longer certain to pass"));
}

TEST(Explain, PointsOutLoopsThatRunOnOneThreadOrUnevenly) {
  const Kernel k("k", {"rows"}, [](Value rows) { for_each(rows, add_one_below); });
  std::vector<std::vector<int>> rows(3);
  EXPECT_THAT(k.specialize(avx2, rows).explain(), HasSubstr("advice: make it a parallel loop"));
  EXPECT_THAT(Kernel("k", {"rows"}, add_one, always).specialize(avx2, rows).explain(),
              HasSubstr("all wait for the slowest"));
}

} // namespace
} // namespace ravel::test
