// What kernels and fns mean, on each device.

#include "unittests/language/script.h"

#include <cstdlib>
#include <fstream>

namespace ravel::test {
namespace {

TEST_P(ScriptOnDevice, RangesAreHalfOpenAndEvaluatedOnce) {
  run("kernel count(a, b) { var end = b; var n = 0; for i in a..end + 1 { end += 1; n += 1 }; return n }");
  prints("count(2, 4); count(4, 3); count(9, -9); count(-2, 0)", "3 0 0 3");
  prints("kernel wide(n) { for i in u8(0)..u8(n) { if typeof(i) == i64 { return 1 } }; return 0 }; wide(1)", "1");
}

TEST_P(ScriptOnDevice, OnlyTheSideTakenIsEvaluated) {
  run(R"(let a = array(i32, [5])
    kernel guarded(a, i) { return (i < len(a) && a[i] > 0, i >= len(a) || a[i] < 0, if i < len(a) { a[i] } else { -1 }) })");
  prints("guarded(a, 0); guarded(a, 7)", "[true,false,5] [false,true,-1]");
  prints("false && a[7] > 0; true || a[7] > 0; if true { 1 } else { a[7] }", "false true 1");
}

TEST_P(ScriptOnDevice, AReducedValueMayHoldABranch) {
  prints(R"(fn last(a, b) { return b }
    kernel k(n) {
      var kept = -1
      parallel i in 0..n reduce(kept: last) { kept = last(kept, if i > 1 { last(0, 10 * i) } else { i }) }
      return kept
    }
    k(2); k(5))",
         "1 40");
}

TEST_P(ScriptOnDevice, LetIsASnapshotWithReadOnlyLists) {
  run("let rows = array({n: i32, items: list<i32>}, [{n: 1, items: [2]}])");
  prints("kernel k(r) { let old = r[0]; r[0].n = 7; r[0].items[0] = 8; return (old.n, old.items[0]) }; k(rows)",
         "[1,8]");
  for (const char *write : {"e.n = 0", "e.items[0] = 0", "clear(e.items)", "same(e.items)[0] = 0",
                            "atomic_min(e.items[0], 0)", "for x in r[0].items { x = 0 }"})
    fails("fn clear(a) { a[0] = 0 }; fn same(a) { return a }; kernel k(r) { let e = r[0]; " + std::string(write) +
              " }; k(rows)",
          Fault::read_only, "is read-only");
  prints("rows", R"([{"n":7,"items":[8]}])");
}

TEST_P(ScriptOnDevice, AWriteToACopyIsRefused) {
  run("let rows = array({n: i32, items: list<i32>}, [{n: 1, items: [2]}]); fn reset(e) { e.n = 0 }");
  fails("kernel k(r) { reset(r[0]) }; k(rows)", Fault::read_only, "pass the array and the index");
  fails("reset(rows[0])", Fault::read_only, "pass the array and the index");
  fails("kernel k(n) { n += 1 }; k(1)", Fault::read_only, "passed by value");
  fails("kernel k(r) { var e = r[0]; e.items[0] = 0 }; k(rows)", Fault::type, "cannot be kept in a variable");
}

TEST_P(ScriptOnDevice, Variables) {
  prints("kernel k(n) { var v = {x: 1, y: 2}; let w = v; v.x = n; return (v.x, w.x) }; k(5)", "[5,1]");
  prints("kernel k(n) { var (a, b) = (0, 1); for i in 0..n { (a, b) = (b, a + b) }; return a }; k(10)", "55");
  prints("kernel k(n) { let x = 1; if n > 0 { let x = 2 }; return x }; k(1)", "1");
  fails("kernel k() { var x = 0; x = 0.5 }; k()", Fault::type, "i64(...)");
}

TEST_P(ScriptOnDevice, KernelsAndScriptsEvaluateInOneOrder) {
  run("fn bump(a) { a[0] += 10; return 0 }");
  const auto both_give = [&](const std::string &body, const std::string &expected) {
    prints("let a = [1, 2, 3]; " + body + "; a", expected);
    prints("let a = [1, 2, 3]; kernel k(a) { " + body + " }; k(a); a", expected);
  };
  both_give("(a[0], a[1]) = (a[1], a[0])", "[2,1,3]");
  both_give("var i = 0; (i, a[i]) = (2, 9)", "[9,2,3]");
  both_give("a[1] = a[0] + bump(a)", "[11,1,3]");
  both_give("a[1] = max(a[0], bump(a))", "[11,1,3]");
}

TEST_P(ScriptOnDevice, AKernelRefusesToExchangeLists) {
  run("let rows = [[1, 2], [3, 4]]");
  fails("kernel k(r) { (r[0], r[1]) = (r[1], r[0]) }; k(rows)", Fault::unsupported, "exchange their items");
  prints("(rows[0], rows[1]) = (rows[1], rows[0]); rows", "[[3,4],[1,2]]");
}

TEST_P(ScriptOnDevice, FunctionsReturnEarlyFromBranchesAndLoops) {
  run(R"(
    fn sign(x) { if x < 0 { return -1 } else if x == 0 { return 0 }; return 0.5 }
    fn find(rows, x) {
      for i in 0..len(rows) { for item in rows[i] { if item < 0 { break }; if item == x { return i } } }
      return -1
    }
    fn steps(x) { var (n, at) = (0, x); while true { if at <= 1 { return n }; at /= 2; n += 1 } }
    fn mark(out, i) { if i == 1 { return }; out[i] = true }
    kernel all(x, rows, out) {
      parallel i in 0..len(x) { out[i] = (sign(x[i]), find(rows, x[i]), steps(x[i])) }
    }
    kernel marks(out) { parallel i in 0..len(out) { mark(out, i) }; if len(out) > 2 { return }; out[0] = false })");
  prints("let out = zeros((f32, i64, i64), 4); all([-3, 0, 8, 5], [[0], [-1, 5], [7, 8]], out); out",
         "[[-1,-1,0],[0,0,0],[0.5,2,3],[0.5,-1,2]]");
  prints("let flags = zeros(bool, 3); marks(flags); flags", "[true,false,true]");
}

TEST_P(ScriptOnDevice, ReturnsThatCannotWork) {
  fails("kernel k(x) { if x > 0 { return 1 } }; k(1)", Fault::type, "can reach its end");
  fails("kernel k(x) { if x > 0 { return }; return 1 }; k(1)", Fault::type, "another does not");
  fails("kernel k(x) { parallel i in 0..x { return } }; k(1)", Fault::scope, "cannot leave a parallel loop");
  fails("kernel k(x) { while x < 0 { return 1 } }; k(1)", Fault::assertion, "without returning a value");
  fails("kernel k(x) { let y = { if true { return 1 }; 2 }; return y }; k(1)", Fault::type, "always left");
  fails("kernel k(x) { x + 1 }; k(1)", Fault::scope, "this value is not used");
}

TEST_P(ScriptOnDevice, RecursionOverTypesAndConstants) {
  run(R"(
    fn total(x) {
      if is_scalar(x) { return f64(x) }
      var s = 0.0
      if is_array(x) { for item in x { s += total(item) } } else { for f in fields(x) { s += total(x[f]) } }
      return s
    }
    fn power(x, const n) { if n == 0 { return 1 }; return x * power(x, n - 1) }
    kernel digits(x) { var n = 0; for f in fields(x) { n = 10 * n + x[f] }; return n })");
  prints("total([{a: (1, 2.5), b: [[3], [], [4, 5]]}])", "15.5");
  prints("for n in 0..3 { print(power(3, n)) }", "1 3 9");
  prints("digits({z: 1, a: 2, m: 3})", "123");
}

TEST_P(ScriptOnDevice, FunctionsAreValues) {
  run("fn twice(f, x) { return f(f(x)) }; fn later(a, b) { return b }; let half = |x| x / 2");
  prints("kernel k(a, n) { return (twice(sqrt, 16.0), twice(|x| x + n, 1), twice(half, 8), reduce(min, 9, a), "
         "reduce(later, 0, a)) }; k([4, 2, 3], 5)",
         "[2,11,2,2,3]");
  prints("kernel k(a) { var last = 0; parallel i in 0..len(a) reduce(last: later) { last = later(last, a[i]) }; "
         "return last }; k(range(100))",
         "99");
}

TEST_P(ScriptOnDevice, Options) {
  run("let a = array(option<i32>, [4, null])");
  prints("kernel k(a, i) { return (is_null(a[i]), value_or(a[i], -1)) }; k(a, 0); k(a, 1)", "[false,4] [true,-1]");
  prints("kernel get(a, i) { return value(a[i]) }; get(a, 0)", "4");
  fails("get(a, 1)", Fault::assertion, "null");
  fails("kernel k(a) { return a[0] + 1 }; k(a)", Fault::type, "value_or");
  prints("kernel k(a) { a[1] = a[0]; a[0] = null }; k(a); a", "[null,4]");
}

TEST_P(ScriptOnDevice, ANumberStaysWeakAndConvertsAtEachUse) {
  run("kernel put(a, b, v) { a[0] = v; b[0] = v }; let small = zeros(u8, 1); let real = zeros(f32, 1)");
  prints("let v = 255; put(small, real, v); small; real", "[255] [255]");
  prints("let exact = zeros(f64, 1); put(real, exact, 0.1); real; exact", "[0.1] [0.1]");
  fails("put(small, real, 256)", Fault::type, "256 does not fit in u8");
  fails("put(small, real, -1)", Fault::type, "-1 does not fit in u8");
  fails("put(small, real, 0.5)", Fault::type, "without a cast");
  fails("var firm = 1; put(small, real, firm)", Fault::type, "i64 cannot be stored in u8");
}

TEST_P(ScriptOnDevice, ARedefinitionReachesKernelsThatHaveRun) {
  prints("type T = u8; fn f(x) { return x + 1 }; kernel k(x) { return T(f(x)) }; k(299); f(1)", "44 2");
  prints("fn f(x) { return x + 2 }; k(299); f(1)", "45 3");
  prints("type T = i32; k(299)", "301");
}

TEST_P(ScriptOnDevice, CopiesNestedRecordsBetweenLayouts) {
  run("type Cell = {state: {flux: (f32, i16)}}; kernel move(to, from) { parallel i in 0..len(to) { to[i] = from[i] } "
      "}");
  for (const std::string layout : {"aos", "soa", "aosoa(4)"})
    prints("let to = relayout(zeros(Cell, 2), " + layout +
               "); move(to, array(Cell, [{state: {flux: (0.5, 1)}}, {state: {flux: (2, -3)}}])); to.state.flux",
           "[[0.5,1],[2,-3]]");
}

TEST_P(ScriptOnDevice, UpdatesRowsOfDifferentLengthsBesideAString) {
  prints(R"(
    let baskets = array({owner: string, prices: list<f64>, due: f64},
                        [{owner: "Zoë", prices: [8, 4], due: 1}, {owner: "Al", prices: [], due: 1}])
    kernel discount(b, rate) {
      parallel i in 0..len(b) {
        for j in 0..len(b[i].prices) { b[i].prices[j] *= 1 - rate }
        b[i].due = sum(b[i].prices)
      }
    }
    discount(baskets, 0.25)
    baskets)",
         R"([{"owner":"Zoë","prices":[6,3],"due":9},{"owner":"Al","prices":[],"due":0}])");
}

TEST_P(ScriptOnDevice, SeveralLoopsAxesAndReductionsInOneKernel) {
  prints(R"(
    type Probe = {gain: f64[2], samples: list<f32>, mode: (i32, bool)}
    kernel survey(probes, table, const rounds) {
      parallel i in 0..shape(table, 0), j in 0..shape(table, 1) { table[i, j] = i32(10 * i + j) }
      var all: f32 = 0
      var peak: f32 = -inf
      parallel i in 0..len(probes) reduce(all: +, peak: max) {
        let p = probes[i]
        var level: f32 = 0
        for s in p.samples { if s < 0 || !p.mode.1 { continue }; level += s }
        for r in 0..rounds { level *= f32(p.gain[1]) }
        all += level
        peak = max(peak, level)
      }
      return {all: all, peak: peak}
    }
    let probes = array(Probe, [{gain: [0, 2], samples: [1, -5, 2], mode: (0, true)},
                               {gain: [0, 3], samples: [1], mode: (0, true)},
                               {gain: [0, 9], samples: [9], mode: (0, false)}])
    let table = zeros(i32, 2, 2)
    survey(relayout(probes, aosoa(2)), table, 2)
    table)",
         R"({"all":21,"peak":12} [[0,1],[10,11]])");
}

TEST_P(ScriptOnDevice, SampleScriptsPrintWhatStandsBesideThem) {
  const char *data = std::getenv("RAVEL_DATA_DIR");
  const std::filesystem::path folder = std::filesystem::path(data ? data : "../shared/data") / "../scripts";
  if (!std::filesystem::exists(folder))
    GTEST_SKIP() << folder << " is not there; set RAVEL_DATA_DIR to the folder beside it";
  for (const std::string name : {"nested_copy", "jagged", "record_reduce"}) {
    output.clear();
    session().run_file(folder / (name + ".rvl"));
    std::ifstream expected(folder / (name + ".out"));
    EXPECT_EQ(output, std::string(std::istreambuf_iterator<char>(expected), {})) << name;
  }
}

TEST_P(ScriptOnDevice, AFailedCheckShowsItsPlaceAndItsCalls) {
  const Diagnostic error = fails("fn get(a, i) {\n  return a[i]\n}\nkernel k(a, n) { return get(a, n) }\nk([1.5], 4)",
                                 Fault::out_of_range, "2 |   return a[i]\n");
  EXPECT_EQ(error.line, 2U);
  EXPECT_EQ(error.column, 12U);
  EXPECT_EQ(error.index, 4);
  EXPECT_EQ(error.calls, (std::vector<std::string>{"get(a: list<f64>, i: i64), called at test.rvl:4:25",
                                                   "k(a: list<f64>, n: i64), called at test.rvl:5:1"}));
  EXPECT_EQ(fails("kernel k(a) { return 1 / a[0] }; k([0])", Fault::division_by_zero, "k(a: list<i64>)").column, 24U);
  fails(R"(kernel k(a) { assert a[0] > 0, "not positive" }; k([0]))", Fault::assertion, "not positive");
  prints("k([1]); 1", "1");
}

} // namespace
} // namespace ravel::test
