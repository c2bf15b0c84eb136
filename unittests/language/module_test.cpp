// The language from C++.

#include <ravel/language.h>
#include <ravel/ravel.h>

#include <gtest/gtest.h>

#include <sstream>

namespace ravel::test {
namespace {

struct Point {
  float x, y, z;
};
struct Body {
  Point pos, vel;
  std::vector<float> hits;
  float energy;
  std::string label;
};
RAVEL_STRUCT(Point, x, y, z);
RAVEL_STRUCT(Body, pos, vel, hits, energy, label);

/// Without the comments that say where each operation came from.
template <class... T> std::string ir_of(const Kernel &kernel, T &...arguments) {
  std::istringstream lines(kernel.specialize(Target::cpu(), arguments...).text(Stage::ir));
  std::string text;
  for (std::string line; std::getline(lines, line);) {
    line = line.substr(0, line.find(';'));
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

template <class Action> Diagnostic error_of(const Action &action) {
  try {
    action();
  } catch (const Error &error) {
    return error.diagnostics().front();
  }
  return {};
}

TEST(SameIr, RecordsAndLists) {
  const Kernel cpp("k", {"b", "dt"}, [](Value b, Value dt) {
    parallel(b.size(), [&](Value i) {
      b[i]["pos"] += dt * b[i]["vel"];
      Var all = 0.0f;
      for_each(b[i]["hits"], [&](Value hit) { all += hit; });
      b[i]["energy"] = all;
    });
  });
  const Module text(R"(kernel k(b, dt) {
    parallel i in 0..len(b) {
      b[i].pos += dt * b[i].vel
      var all: f32 = 0
      for hit in b[i].hits { all += hit }
      b[i].energy = all
    }
  })");
  std::vector<Body> bodies(3);
  const float dt = 0.5f;
  EXPECT_EQ(ir_of(text.kernel("k"), bodies, dt), ir_of(cpp, bodies, dt));
}

TEST(SameIr, BranchesAndLoops) {
  const Kernel cpp("k", {"a", "const n"}, [](Value a, Value n) {
    for_(range(1, n), [&](Value i) {
      Var x(Scalar::f32, a[i]);
      while_([&] { return x > 1; }, [&] { x /= 2; });
      if_(and_then(x > 0, [&] { return i != 2; }), [&] { a[i] = sqrt(x); }, [&] { break_(); });
    });
  });
  const Module text(R"(fn root(x) { return sqrt(x) }
    kernel k(a, const n) {
      for i in 1..n {
        var x: f32 = a[i]
        while x > 1 { x /= 2 }
        if x > 0 && i != 2 { a[i] = root(x) } else { break }
      }
    })");
  std::vector<float> a(9);
  const std::int64_t n = 9;
  EXPECT_EQ(ir_of(text.kernel("k"), a, n), ir_of(cpp, a, n));
}

TEST(SameIr, Reductions) {
  const Kernel cpp("k", {"b"}, [](Value b) {
    Var all = 0.0f;
    parallel(b.size(), reducing(all, Combine::plus), [&](Value i) { all += sum(b[i]["hits"]); });
    return Value(all);
  });
  const Module text(
      "kernel k(b) { var all: f32 = 0; parallel i in 0..len(b) reduce(all: +) { all += sum(b[i].hits) }; return all }");
  std::vector<Body> bodies(3);
  EXPECT_EQ(ir_of(text.kernel("k"), bodies), ir_of(cpp, bodies));
}

TEST(Module, AKernelOutlivesItsModule) {
  const Kernel kernel = Module("kernel k(a, i) { a[i] = 7 }", "user.rvl").kernel("k");
  std::vector<int> a(2);
  kernel(cpu(), a, 1);
  EXPECT_EQ(a, (std::vector{0, 7}));
  const Diagnostic error = error_of([&] { kernel(cpu(), a, 2); });
  EXPECT_EQ(error.file, "user.rvl");
  EXPECT_EQ(error.source_line, "kernel k(a, i) { a[i] = 7 }");
}

TEST(Module, AFormulaIsInlinedIntoACppKernel) {
  const Kernel kernel("k", {"a"}, [](Value a) {
    const Module formulas("fn clip(x, top) { if x > top { return top }; return x }");
    parallel(a.size(), [&](Value i) { a[i] = formulas.call("clip", {a[i], 2}); });
  });
  std::vector<float> a{1, 5};
  kernel(cpu(), a);
  EXPECT_EQ(a, (std::vector<float>{1, 2}));
}

TEST(Module, Mistakes) {
  EXPECT_EQ(error_of([] { const Module script("fn f() { }\nprint(1)"); }).line, 2U);
  const Module module("type P = {x: f32}; fn scale() { }");
  EXPECT_EQ(error_of([&] { module.kernel("scael"); }).advice, "did you mean 'scale'?");
  EXPECT_EQ(error_of([&] { module.type("Q"); }).fault, Fault::unknown_name);
  EXPECT_EQ(error_of([&] { module.call("scale", {}); }).fault, Fault::scope);
}

TEST(Module, Types) {
  EXPECT_EQ(Module("type P = {x: f32}").type("P"), Type::record({{"x", Scalar::f32}}, "P"));
  EXPECT_EQ(parse_type("list<option<string>>"), Type::list(Type::option(Type::string())));
  EXPECT_EQ(parse_type("f32[2, 3]"), Type::fixed_array(Type::fixed_array(Scalar::f32, 3), 2));
  EXPECT_EQ(error_of([] { parse_type("list<f33>"); }).column, 6U);
  for (const char *text : {"", "f32; f32"})
    EXPECT_EQ(error_of([&] { parse_type(text); }).fault, Fault::syntax) << text;
}

} // namespace
} // namespace ravel::test
