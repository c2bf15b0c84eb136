// The verifier, the printer, and the canonical order of traced IR.

#include "kernels-ir/builder/trace.h"
#include "kernels-ir/pipeline.h"

#include <ravel/math.h>
#include <ravel/parallel.h>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <regex>

namespace ravel::ir {
namespace {

using Body = std::function<void(Value, Value)>;

/// The IR of a body that is given two lists of f32, `a` and `b`.
Function traced(const Body &body) {
  std::vector<float> a;
  std::vector<float> b;
  const auto trace = [&](Values values) -> std::optional<Value> {
    body(values[0], values[1]);
    return std::nullopt;
  };
  return tidy(trace_kernel("k", {"a", "b"}, {trace, true, Here::current()}, std::array{Argument(a), Argument(b)}, {}));
}

std::string without_locations(const Function &function) {
  return std::regex_replace(print(function), std::regex("  ; .*"), "");
}

void sample(Value a, Value b) {
  Var total = 0.0f;
  parallel(a.size(), {reducing(total, Combine::plus)}, [&](Value i) {
    for_(3, [&](Value k) {
      if_(a[i] < 0, [] { break_(); }, [&] { total += exp(a[i]); });
      b[k] += 0.5;
    });
  });
  assert_(total == total, "no \"NaN\"");
}

TEST(Printer, ShowsEveryOperationWithItsTypePathAndBlocks) {
  EXPECT_EQ(without_locations(traced(sample)), R"(kernel k(a, b) {
  %0 = argument @a
  %1 = argument @b
  %2: f32 = variable
  set %2, 0:f32
  %3: i64 = extent %0 axis 0 @a
  %4 = reduction %2, -0:f32 commutative {
    %5: f32 = operand 0
    %6: f32 = operand 1
    %7: f32 = add %5, %6
    yield %7
  }
  parallel %3, %4 {
    %8: i64 = index 0
    %9: f32 = variable
    set %9, -0:f32
    for 0, 3 {
      %10: i64 = index 0
      %11: i64 = check_index %8, %3 @a
      %12 = element %0, %11 @a[]
      %13: f32 = load %12 @a[]
      %14: bool = lt %13, 0:f32
      if %14 {
        break
      } else {
        %15: f32 = get %9
        %16: f32 = load %12 @a[]
        %17: f32 = exp %16
        %18: f32 = add %15, %17
        set %9, %18
      }
      %19: i64 = extent %1 axis 0 @b
      %20: i64 = check_index %10, %19 @b
      %21 = element %1, %20 @b[]
      update %21, 0.5:f32 by add @b[]
    }
    %22: f32 = get %9
    contribute %4, %22
  }
  %23: f32 = get %2
  %24: f32 = get %2
  %25: bool = eq %23, %24
  assertion %25 "no \"NaN\""
}
)");
}

TEST(Printer, GivesEffectsTheirSourceLine) {
  const Function function = traced([](Value a, Value) { a[0] = 1; });
  EXPECT_THAT(print(function), testing::HasSubstr("@a[]  ; ir_test.cpp:" + std::to_string(__LINE__ - 1) + "\n"));
}

Id find(const Function &f, Code code) {
  Id found = no_op;
  f.walk([&](Id id, const Op &op) { found = found == no_op && op.code == code ? id : found; });
  return found;
}

/// What the verifier says once `damage` has changed the sample's first operation with that code.
std::string verdict(Code code, const std::function<void(Op &, Function &)> &damage) {
  Function f = traced(sample);
  damage(f.ops.at(find(f, code)), f);
  try {
    verify(f, "a test");
  } catch (const Error &error) {
    EXPECT_EQ(error.fault(), Fault::internal);
    return error.diagnostics().front().reason;
  }
  return "accepted";
}

#define EXPECT_VERDICT(victim, damage, words)                                                                          \
  EXPECT_THAT(verdict(Code::victim, []([[maybe_unused]] Op &op, [[maybe_unused]] Function &f) { damage; }),            \
              testing::HasSubstr(words))

TEST(Verifier, AcceptsWhatTheBuilderMakes) {
  EXPECT_EQ(verdict(Code::add, [](Op &, Function &) {}), "accepted");
}

TEST(Verifier, RejectsAWrongShape) {
  EXPECT_VERDICT(add, op.operands.pop_back(), "after a test, 'add' has the wrong number of operands");
  EXPECT_VERDICT(if_, op.blocks.pop_back(), "wrong number of blocks");
  EXPECT_VERDICT(reduction, op.blocks[0].pop_back(), "does not end in a yield");
  EXPECT_VERDICT(assertion, f.body.push_back(f.body.back()), "stands twice");
  EXPECT_VERDICT(add, f.body.push_back(f.ops.size()), "does not exist");
  EXPECT_VERDICT(update, op.operands.clear(), "wrong number of operands");
  EXPECT_VERDICT(parallel, op.value = 5, "wrong number of operands");
  EXPECT_VERDICT(yield, op.operands.clear(), "wrong number of operands");
  EXPECT_VERDICT(index, op.value = 1, "is not a parameter of its block");
  EXPECT_VERDICT(assertion, op.value = 1, "has no message");
}

TEST(Verifier, RejectsValuesOutOfScope) {
  EXPECT_VERDICT(assertion, op.operands[0] = find(f, Code::lt), "not in scope");
  EXPECT_VERDICT(add, op.operands[0] = find(f, Code::add), "not in scope");
  EXPECT_VERDICT(add, op.operands[0] = no_op, "not in scope");
  EXPECT_VERDICT(index, f.body.insert(f.body.begin(), find(f, Code::index)), "outside any loop");
}

TEST(Verifier, RejectsWrongTypes) {
  EXPECT_VERDICT(add, op.type = Scalar::f64, "mistyped operand");
  EXPECT_VERDICT(lt, op.type = Scalar::i32, "does not give bool");
  EXPECT_VERDICT(if_, op.operands[0] = find(f, Code::index), "mistyped operand");
  EXPECT_VERDICT(load, op.operands[0] = find(f, Code::index), "wrong first operand");
  EXPECT_VERDICT(element, op.operands[0] = find(f, Code::index), "wrong first operand");
  EXPECT_VERDICT(set, op.operands[0] = op.operands[1], "wrong first operand");
  EXPECT_VERDICT(contribute, op.operands[1] = find(f, Code::index), "mistyped operand");
  EXPECT_VERDICT(parallel, op.operands[1] = op.operands[0], "is not a reduction");
}

TEST(Verifier, RejectsExitsWithNowhereToGo) {
  EXPECT_VERDICT(break_, op.value = 1, "leaves a parallel loop");
  EXPECT_VERDICT(break_, op.value = 2, "has no loop");
}

/// Stores a formula of four operands, which are evaluated in the given order, as a host compiler might choose to.
std::string text_when_evaluated_in(const std::array<int, 4> &order) {
  return print(traced([&](Value a, Value b) {
    const Var scale = 2.0f;
    parallel(a.size(), [&](Value i) {
      const std::function<Value()> operands[] = {[&] { return a[i + 1] * 0.5; }, [&] { return sqrt(b[2 * i]); },
                                                 [&] { return scale * b.size(); }, [&] { return Value(b[i / 3]); }};
      std::array<std::optional<Value>, 4> x;
      for (const int position : order)
        x[position].emplace(operands[position]());
      a[i] = (*x[0] + *x[1]) / min(*x[2], *x[3]);
    });
  }));
}

TEST(CanonicalOrder, TheOrderOfEvaluatingOperandsDoesNotShow) {
  std::array order{0, 1, 2, 3};
  const std::string first = text_when_evaluated_in(order);
  while (std::ranges::next_permutation(order).found)
    ASSERT_EQ(text_when_evaluated_in(order), first);
}

TEST(CanonicalOrder, AReadDoesNotMoveAcrossAWrite) {
  const std::string text = print(traced([](Value a, Value b) {
    const Value before = a[0];
    a[0] = 1;
    b[0] = before;
  }));
  EXPECT_LT(text.find("load"), text.find("store"));
}

} // namespace
} // namespace ravel::ir
