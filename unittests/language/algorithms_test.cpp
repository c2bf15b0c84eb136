#include "unittests/language/script.h"

namespace ravel::test {
namespace {

TEST_P(ScriptOnDevice, ArithmeticGoesThroughWholeArrays) {
  run("let a = array(f32, [1, 4, 9]); let k = 2; fn first(x) { return x[0] }");
  prints("sqrt(a) * k + first(a); -a; i32(a) % 2 == 0; min(a, 5)", "[3,5,7] [-1,-4,-9] [false,true,false] [1,4,5]");
  prints("typeof(a * 0.5 + k); first(a + 1) + len(a); eltype(a)(1) + a[1]", R"("list<f32>" 5 5)");
  prints("array(i32, [[10], [20]]) + [1, 2]; array(list<i32>, [[], [1, 2], [3]]) * [0, 10, 100]",
         "[[11,12],[21,22]] [[],[10,20],[300]]");
  prints("a[1..3] += [1, 2]; a[0..3] *= k; a", "[2,10,22]");
  prints("var b = a; b -= 2; (a, b)", "[[2,10,22],[0,8,20]]");
  EXPECT_EQ(fails("\n1 + a + [1, 2]", Fault::unequal_length, "3 and 2").line, 2U);
  fails("a > 1 && a < 5", Fault::type, "with & and |");
  fails("[1, 2] / [1, 0]", Fault::division_by_zero, "test.rvl:1:8");
}

TEST_P(ScriptOnDevice, FunctionsOfAlgorithmsSeeTheScriptsVariablesAsTheyAreNow) {
  run("let a = [3, 1, 2]; let table = [10, 20, 30, 40]; fn twice(x) { return 2 * x }");
  prints("for k in 0..3 { print(map(|x| table[x] + k, a)) }", "[40,20,30] [41,21,31] [42,22,32]");
  prints("map(twice, a); fn twice(x) { return x + x + 1 }; map(twice, a)", "[6,2,4] [7,3,5]");
  prints("map(|x, y| {s: x + y}, map(f32, a), 0.5); map(len, [[1], [2, 3]])",
         R"([{"s":3.5},{"s":1.5},{"s":2.5}] [1,2])");
  prints("map_items(|x, by| x / by, [[2, 4], [9]], [2, 3])", "[[1,2],[3]]");
  fails("map(|x| table[x + 1], a)", Fault::out_of_range, "1 | map(|x| table[x + 1], a)");
  prints("fn shown(x) { print(x); return x }; map(shown, [7])", "7 [7]");
  fails("map(twise, a)", Fault::unknown_name, "did you mean 'twice'");
  fails("map(twice, 3)", Fault::type, "needs an array");
  fails("map(twice)", Fault::argument_count, "at least 2");
  prints("fn map(x, y) { return x + y }; map(1, 2) + 1", "4");
}

TEST_P(ScriptOnDevice, ReductionsAndScansGoWholeOrAlongAxes) {
  run("let rows = array(list<i32>, [[], [4, -1, 4], [7], []]); let grid = reshape(range(6), 2, 3)");
  prints("(sum(rows * 2), min(rows), max(rows), argmax(rows), any(rows > 7), all(rows != 0), count(rows == 4))",
         "[28,-1,7,3,false,true,2]");
  prints("sum(rows, per_row); argmin(rows, per_row); max(grid, along(0)); reduce(multiply, 1, grid + 1, along(1))",
         "[0,7,7,0] [-1,1,0,-1] [3,4,5] [6,120]");
  prints("scan(max, [1, 3, 2]); scan(|a, b| a + b, rows); exclusive_scan(add, 1, grid, along(0))",
         "[1,3,3] [[],[4,3,7],[7],[]] [[1,1,1],[1,2,3]]");
  prints("histogram(rows, 2, 0, 10); histogram([0.5, 1.5, 2, nan], 2, 0, 2, [3, 4, 5, 6])", "[2,1] [3,4]");
  prints("{ let per_row = 2; print(min([1, 3], per_row)) }", "[1,2]");
  fails("sum(rows, 1)", Fault::type, "write per_row");
  fails("sum(grid, along(2))", Fault::out_of_range, "has no axis 2");
}

TEST_P(ScriptOnDevice, MovingItemsCarriesTheirStrings) {
  run(R"(let t = [{s: "b", n: 2}, {s: "c", n: 1}, {s: "a", n: 2}]; let rows = [[3, 1, 2], [], [5, 4]])");
  prints("sort(t, |x| (-x.n, 0)).s; filter(|x| x.n > 1, t).s; group_by(t, |x| x.n).s; reverse(t).s",
         R"(["b","a","c"] ["b","a"] [["c"],["b","a"]] ["a","c","b"])");
  prints("sort([2, nan, -1]); sort(rows, per_row); argsort(rows, |x| -x, per_row); filter_by(rows > 2, rows)",
         "[-1,2,NaN] [[1,2,3],[],[4,5]] [[0,2,1],[],[0,1]] [[3],[],[5,4]]");
  prints("gather(t, [2, 0]).s; unflatten(flatten(rows), [1, 4]); pairs(rows); cross([1], [2, 3])",
         R"(["a","b"] [[3],[1,2,5,4]] [[[3,1],[3,2],[1,2]],[],[[5,4]]] [[1,2],[1,3]])");
  prints("scatter(t.n, [0, 0, 1], 5, add); scatter(t.s, [1], [\"z\"]); t",
         R"([{"s":"b","n":12},{"s":"z","n":6},{"s":"a","n":2}])");
  fails("scatter(t.n, [0], 5, |a, b| a)", Fault::type, "it takes add");
  const Diagnostic error = fails("\ngather([1], [1])", Fault::out_of_range, "kernel 'gather'");
  EXPECT_EQ(error.index, 1);
  EXPECT_EQ(error.file, "test.rvl");
  EXPECT_EQ(error.line, 2U);
}

TEST_P(ScriptOnDevice, OneWholeItemWinsEachPlaceOfAScatter) {
  run("let n = 4096; let places = range(n) / 32; let records = zeros({a: i64, b: f64[8], c: i64}, n / 32)");
  run("fn same(i) { return {a: i, b: zero(f64[8]), c: i} }; let rows = lists(i64, range(n / 32) * 0 + 20)");
  prints(
      "scatter(records, places, map(same, range(n))); all((records.a == records.c) & (records.a / 32 == range(128)))",
      "true");
  prints("scatter(rows, places, lists(i64, places * 0 + 20) + range(n)); all(rows == max(rows, per_row))", "true");
  prints("let p = map(|i| {x: i, y: i}, range(3)); scatter(p, [[], [2, 0], []], {x: 7, y: 8}); p.y", "[8,1,8]");
  prints("scatter(p, [1, 2, 0], p); p.y", "[8,8,1]");
  fails("scatter(p, [0, 3], {x: 5, y: 5})", Fault::out_of_range, "index 3 is out of range for the extent 3");
}

TEST_P(ScriptOnDevice, ScatterBroadcastsStringsAndChecksTheirIndicesFirst) {
  prints(R"(let s = ["a", "b", "c"]; scatter(s, [0, 2], "y"); s; scatter(s, [1, 2], ["z"]); s)",
         R"(["y","b","y"] ["y","z","z"])");
  fails(R"(scatter(s, [0, -1], "q"))", Fault::out_of_range, "index -1");
  fails(R"(scatter(s, [0], ["p", "q"]))", Fault::unequal_length, "indices is 1, but that of values is 2");
  fails(R"(scatter(s, [[0]], "q"))", Fault::unsupported, "flatten the indices");
  prints("s", R"(["y","z","z"])");
}

TEST_P(ScriptOnDevice, AKernelDrawsTheSameRandomNumbersAsAScript) {
  run("kernel draw(a) { parallel i in 0..len(a) { a[i] = random(f32, i, 7) } }; let a = zeros(f32, 40); draw(a)");
  prints("(all(a == random(f32, 40, 7)), any(a == random(f32, 40, 8)))", "[true,false]");
}

TEST_F(Script, AKernelCannotMakeArrays) {
  fails("kernel k(a) { sort(a) }; k([1])", Fault::unsupported, "call it in the script");
  fails("fn f(a) { return a + a }; f([1])", Fault::unsupported, "do it in the script");
}

} // namespace
} // namespace ravel::test
