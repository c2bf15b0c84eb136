// A script's array functions and slices, and where its arrays live.

#include "unittests/language/script.h"

#include <ravel/device.h>
#include <ravel/memory.h>

#include <gmock/gmock.h>

namespace ravel::test {
namespace {

using testing::HasSubstr;

class ScriptOnGpu : public Script {
protected:
  void SetUp() override {
    if (std::string why; !best_device(&why).is_gpu())
      GTEST_SKIP() << why;
    start({.device = "cuda"});
  }
};

TEST_P(ScriptOnDevice, BoxCopyTakesArraysAndRecordsThatDescribeThem) {
  run("let grid = reshape(range(12), 3, 4)\nlet part = zeros(i64, 2, 3)");
  prints("copy_box(grid, {data: part, start: [1, 2]}); part", "true [[6,7,0],[10,11,0]]");
  prints(R"(copy_box(grid, {data: part, order: "column_major"}); part)", "true [[0,4,8],[1,5,9]]");
  prints("copy_box(grid, {data: part, start: (3, 0)}); part", "false [[0,4,8],[1,5,9]]");
  prints("copy_box(grid, {data: part, start: [2, 2], count: [1, 1], allocation: {start: [1, 1]}}); part",
         "true [[0,4,8],[1,10,9]]");
  run("let given = array({a: u16, b: u8}, [{a: 1, b: 2}])\nlet placed = relayout(similar(given), aos)");
  prints(R"(copy_box({data: given, byte_order: "big"}, placed); placed)", R"(true [{"a":256,"b":2}])");
  fails("copy_box(grid, {data: part, begin: [0, 0]})", Fault::type, "a patch has no field 'begin'");
  fails("copy_box(grid, {start: [0, 0]})", Fault::type, "needs the field 'data'");
  fails("copy_box(grid, 3)", Fault::type, "a patch is a record");
  fails(R"(copy_box(grid, {data: part, order: "F"}))", Fault::type, R"(order is "row_major" or "column_major")");
  fails("copy_box(grid, {data: part, start: [0.5, 0]})", Fault::type, "an integer is needed");
  fails("copy_box(grid, {data: part, count: [3, 3]})", Fault::unequal_length, "has the shape 2 x 3");
}

TEST_P(ScriptOnDevice, SlicesHaveStepsAndOpenEnds) {
  run("let a = range(8)\nlet grid = reshape(a, 2, -1)");
  prints("a[1..7:2]; a[..:-3]; a[5..]; a[..2]", "[1,3,5] [7,4,1] [5,6,7] [0,1]");
  prints("grid[.., 1]; grid[..:-1, 1..:2]; transpose(grid)[3]", "[1,5] [[5,7],[1,3]] [3,7]");
  prints("grid[.., 0] = [-1, -2]; transpose(grid)[1, 1] = 50; a", "[-1,1,2,3,-2,50,6,7]");
  prints("a[..] = a[..:-1]; a", "[7,6,50,-2,3,2,1,-1]");
  fails("a[..:0]", Fault::out_of_range, "step of 0");
  fails("a[5..2:-1]", Fault::out_of_range, "lower bound first");
  fails("grid[.., 4]", Fault::out_of_range, "index 4");
  fails("a[.., 0]", Fault::out_of_range, "no axis 1");
}

TEST_P(ScriptOnDevice, TakeAndConcatenateCarryListsAndStrings) {
  run(R"(let t = array({hits: list<f32>, name: string}, [{hits: [1, 2], name: "a"}, {hits: [], name: "b"}]))");
  prints("take(t, [1, 0, 0]).hits; take(t, range(1, 2)).name; take(t, [])", R"([[],[1,2],[1,2]] ["b"] [])");
  prints(R"(concatenate(t, [{hits: [3], name: "c"}], t[..1]).name)", R"(["a","b","c","a"])");
  prints("concatenate(zeros(u8, 2, 1), [[1], [2]], 1)", "[[0,1],[0,2]]");
  prints("lengths(t.hits); similar(t)[0]; fields(leaves(zip({t: t})))",
         R"([2,0] {"hits":[0,0],"name":""} ["t.hits","t.name"])");
  fails("take(t, [2])", Fault::out_of_range, "2");
  fails("let lost = take(range(2), range(3))", Fault::out_of_range, "2");
}

TEST_P(ScriptOnDevice, AVariableGrowsAndShrinks) {
  run("var rows = lists(i32, [1])\nlet before = rows");
  prints("push(rows, [1, 2]); append(rows, rows); push(rows, rows[1]); rows", "[[0],[1,2],[0],[1,2],[1,2]]");
  prints("erase(rows, 0); erase(rows, 1..3); resize(rows, 3); rows; before", "[[1,2],[1,2],[]] [[0]]");
  fails("push(before, [])", Fault::read_only, "declared with var");
  fails("push(rows[0], 1)", Fault::read_only, "declared with var");
  fails("push(rows, [0.5])", Fault::type, "f64");
  fails("erase(rows, 3)", Fault::out_of_range, "index 3");
}

TEST_P(ScriptOnDevice, FillSplitAndCopy) {
  run("let items = zeros(f32, 4)\nlet rows = split(items, [0, 1, 3])\nlet old = copy(items)");
  prints("fill(rows, 2); rows[1][0] = 5; rows; items; old", "[[2],[5,2]] [2,5,2,0] [0,0,0,0]");
  prints(R"(let names = zeros(string, 2); fill(names, "x"); names)", R"(["x","x"])");
  fails("split(items, [0, 5])", Fault::bad_offsets, "runs past the 4 items");
}

TEST_P(ScriptOnDevice, ReplaceAndFlattenShareStorage) {
  run("let t = array({pos: {x: f32}, hits: list<i32>}, [{pos: {x: 1}, hits: [1, 2]}, {pos: {x: 2}, hits: [3]}])\n"
      R"(let xs = range(2); let u = replace(t, {"pos.x": xs}))");
  prints("xs[1] = 7; flatten(t.hits)[2] = 9; u[1]; t.pos.x", R"({"pos":{"x":7},"hits":[9]} [1,2])");
  fails("replace(t, {pos: xs})", Fault::unknown_name, "'pos.x', 'hits'");
  fails("replace(t, {hits: xs})", Fault::unequal_length, "has 3 numbers");
}

TEST_P(ScriptOnDevice, ALayoutMayKeepSomeTypesWhole) {
  run("type Vec = {x: f32, y: f32}\nlet a = array({pos: Vec, id: i32}, [{pos: {x: 1, y: 2}, id: 3}])");
  prints("let b = relayout(a, soa(Vec)); b", R"([{"pos":{"x":1,"y":2},"id":3}])");
  const std::string drawing = run(":layout b");
  EXPECT_THAT(drawing, HasSubstr("buffer 0: 8 bytes, 8 per item"));
  EXPECT_THAT(drawing, HasSubstr("buffer 1: 4 bytes, 4 per item"));
}

TEST_P(ScriptOnDevice, ARecordPassesItsFixedArraysBesideItsLists) {
  run("kernel pick(r, i) { return r.weights[i] * r.values[i] + r.bias }");
  prints("let r: {values: list<i64>, weights: i64[2], bias: i64} = {values: [3, 4], weights: [10, 100], bias: 1}\n"
         "pick(r, 1); r.weights",
         "401 [10,100]");
}

TEST_P(ScriptOnDevice, AFailedLaunchInALoopIsReportedByThatLoop) {
  run("kernel set(a, i) { a[i] = 1 }\nlet a = zeros(i32, 2)");
  fails("for i in 0..4 { set(a, i) }\nprint(1)", Fault::out_of_range, "kernel 'set'");
  EXPECT_EQ(output, "");
  fails("for i in 0..4 { set(a, i); print(i) }", Fault::out_of_range, "kernel 'set'");
  EXPECT_EQ(output, "0\n1\n");
  fails("for i in 2..4 { set(a, i); assert false }", Fault::out_of_range, "kernel 'set'");
  prints("a", "[1,1]");
}

TEST_F(ScriptOnGpu, ATimeSteppingLoopMovesAndAllocatesNothing) {
  run(R"(kernel step(p, dt) { parallel i in 0..len(p) { p[i].x += dt * p[i].v } }
         let p = zeros({x: f32, v: f32}, 100)
         fill(p.v, 2)
         step(p, 0.5))");
  const Counters before = counters(cuda());
  run("for i in 0..20 { step(p, 0.5) }");
  const Counters during = counters(cuda()) - before;
  EXPECT_EQ(during.uploads.calls + during.downloads.calls + during.allocations.calls, 0);
  prints("p[99].x", "21");
}

TEST_F(ScriptOnGpu, ArraysFollowTheDeviceAndStayShared) {
  run("kernel bump(a) { parallel i in 0..len(a) { for k in 0..len(a[i]) { a[i][k] += 1 } } }\n"
      "let items = range(3)\nlet both = {rows: split(items, [0, 1, 3]), tail: items[1..]}");
  EXPECT_THAT(run(":layout items"), HasSubstr("cuda:0"));
  prints(":device cpu\nlet again = split(items, [0, 2]); bump(both.rows); both.tail", "[2,3]");
  EXPECT_THAT(run(":layout items"), testing::Not(HasSubstr("cuda")));
  prints(":device cuda\nbump(again); items; both.rows", "[2,3,3] [[2],[3,3]]");
}

} // namespace
} // namespace ravel::test
