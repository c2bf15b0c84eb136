// Constant parameters, checking a call without compiling it, and what compiled code keeps alive.

#include "unittests/support/samples.h"

namespace ravel::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

void fill(Value out, Value n) {
  parallel(out.size(), [&](Value i) { out[i] = n; });
}

TEST(ConstantParameters, AreSpecializedOnTheirValueWhateverIsPassed) {
  const Kernel kernel("fill", {"out", "const n"}, fill);
  EXPECT_THAT(kernel.parameters(), ElementsAre("out", "n"));
  std::vector<int> out(5);
  for (const int n : {3, 4, 3}) {
    kernel(cpu(), out, n);
    EXPECT_THAT(out, Each(n));
  }
  kernel(cpu(), out, constant(4));
  EXPECT_EQ(kernel.compilations(), 2);
}

TEST(ConstantParameters, StayConstantUnderOtherOptions) {
  const Kernel kernel = Kernel("fill", {"out", "const n"}, fill).with({.floats = Floats::strict});
  std::vector<int> out(5);
  kernel(cpu(), out, 3);
  kernel(cpu(), out, 4);
  EXPECT_EQ(kernel.options().floats, Floats::strict);
  EXPECT_EQ(kernel.compilations(), 2);
}

TEST(ConstantParameters, AreRunTimeValuesWhenNotBaked) {
  const Kernel kernel("fill", {"out", "const n"}, fill, {.bake_constants = false});
  std::vector<int> out(5);
  kernel(cpu(), out, 3);
  kernel(cpu(), out, constant(4));
  EXPECT_THAT(out, Each(4));
  EXPECT_EQ(kernel.compilations(), 1);
}

TEST(ConstantParameters, RefuseWhatIsNotAScalar) {
  std::vector<int> out(5);
  const Error error = error_of([&] { Kernel("fill", {"out", "const n"}, fill)(cpu(), out, out); });
  EXPECT_EQ(error.fault(), Fault::type);
  EXPECT_EQ(error.diagnostics().front().argument_name, "n");
  EXPECT_THAT(error.what(), HasSubstr("takes a number or a bool"));
}

TEST(Check, NeitherCompilesNorRuns) {
  const Kernel kernel("fill", {"out", "n"}, fill);
  std::vector<int> out(5);
  const int n = 3;
  kernel.check(Target::cpu(), std::array<Argument, 2>{out, n});
  EXPECT_THAT(out, Each(0));
  EXPECT_EQ(kernel.compilations(), 0);
}

TEST(Check, ThrowsWhatALaunchWould) {
  const Kernel kernel("assign", {"dest", "src"}, assign_items);
  std::vector<Body> bodies = make_bodies(2);
  std::vector<int> items(9);
  const std::span<int> low = std::span(items).first(8);
  const std::span<int> high = std::span(items).last(8);
  for (const std::vector<Argument> &call : {std::vector<Argument>{bodies, bodies}, {low, high}, {items}})
    EXPECT_STREQ(error_of([&] { kernel.check(Target::cpu(), call); }).what(),
                 error_of([&] { kernel.launch(cpu(), call); }).what());
}

TEST_F(CudaDevice, ALateFailureStillShowsTheSourceOfAKernelThatIsGone) {
  const std::string text = "kernel poke(a, const at) { a[at] = 1 }";
  Array items = zeros(cuda(), Scalar::i32, {4});
  Module(text, "poke.rvl").kernel("poke")(cuda(), items, 9);
  const Diagnostic failure = error_of([] { cuda().wait(); }).diagnostics().front();
  EXPECT_EQ(failure.file, "poke.rvl");
  EXPECT_EQ(failure.source_line, text);
}

} // namespace
} // namespace ravel::test
