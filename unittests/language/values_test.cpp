// A script's own values, functions, views and stores.

#include "unittests/language/script.h"

namespace ravel::test {
namespace {

constexpr const char *people = R"(
  type Person = {name: string, at: {x: f32, y: f32}, marks: list<u8>}
  let people = array(Person, [{name: "Ada", at: {x: 1, y: 2}, marks: [1, 2]}, {at: {y: 4, x: 3}, name: "Bo", marks: [3]}]))";

TEST_F(Script, ArithmeticHasTheRulesOfKernels) {
  prints("u8(200) + u8(100); 7 / 2; 7 / 2.0; f32(0.1) * 1; floor_div(-7, 2); round(2.5)", "44 3 3.5 0.1 -4 2");
  prints("{x: 1, y: 2} * 2; let k = 1 + 2; typeof(u8(1) + k)", R"({"x":2,"y":4} "u8")");
  fails("u8(1) + 256", Fault::type, "does not fit in u8");
  fails("u32(1) + i32(1)", Fault::type, "cast");
  fails("var n = 1; n += 0.5", Fault::type, "use i64(...)");
  fails("if 1 { }", Fault::type, "must be bool");
}

TEST_F(Script, ALambdaSeesTheVariables) {
  run("let k = 10; let x = 100");
  prints("reduce(|x, y| x + k * y, 0, [1]); (|y| if y > 0 { let z = k; z * y } else { x })(2)", "10 20");
  fails("(|y| { k = y; 0 })(1)", Fault::read_only, "would be lost");
}

TEST_F(Script, AVariableDoesNotHideAFunction) {
  prints("let sum = sum([1, 2]); let sum = sum([sum, 4]); sum", "7");
  fails("let a = [1]; a(0)", Fault::type, "an element is written a[i]");
}

TEST_F(Script, Loops) {
  prints("var n = 3; for i in 0..n { n += 1 }; n", "6");
  prints("for x in [1, 2, 3, 4] { if x == 2 { continue }; if x == 4 { break }; print(x) }", "1 3");
  prints("var left = 2; while left > 0 { left -= 1; let inner = 1 }; left", "0");
  fails("inner", Fault::unknown_name, "'inner'");
}

TEST_F(Script, NoBareValueIsDroppedInSilence) {
  prints("if 1 < 2 { 3 } else { 4 }; { let a = 2; print(a); a * a }", "3 2 4");
  prints("for i in 0..2 { abs(i) }", "");
  fails("var x = 0; for i in 0..2 { x == i }", Fault::scope, "this value is not used");
  prints("x", "0");
}

TEST_F(Script, Strings) {
  prints(R"(var s = "é" + "a"; s += "!"; s; len(s); s == "éa!"; s != s)", R"("éa!" 3 true false)");
  fails(R"("a" < "b")", Fault::type, "strings can only be");
}

TEST_F(Script, MakingArrays) {
  prints("array(f32, [[1, 2], [3, 4]])[1, 0]; array(list<i8>, [[1], []]); array(u8[2], [[1, 2]])",
         "3 [[1],[]] [[1,2]]");
  prints("zeros({s: string, l: list<f32>, o: option<i8>}, 1); zeros(bool, 1, 2)",
         R"([{"s":"","l":[],"o":null}] [[false,false]])");
  prints("lists(i32, [2, 0, 1]); range(3); range(2, 4); range(-1)", "[[0,0],[],[0]] [0,1,2] [2,3] []");
  prints("[1, 2.5]; typeof([null, 1])", R"([1,2.5] "list<option<i64>>")");
  fails("array(u8, [1, 256])", Fault::type, "array[1]");
  fails("array(f32, [[1], [2, 3]])", Fault::unequal_length, "give list<T>");
  fails("array({a: f32, b: f32}, [{a: 1}])", Fault::type, "'b'");
  fails("lists(i32, [-1])", Fault::bad_layout, "length -1");
  fails("zeros(f32, -1)", Fault::bad_layout, "negative");
  fails("zeros(f32)", Fault::argument_count, "at least 2");
}

TEST_F(Script, RandomDependsOnlyOnItsSeed) {
  EXPECT_EQ(run("random({a: f32, l: list<u8>}, 5, 1)"), run("random({a: f32, l: list<u8>}, 5, 1)"));
  EXPECT_NE(run("random(f64, 5, 1)"), run("random(f64, 5, 2)"));
  prints("let r = random(f32, 1000, 3); reduce(min, 1, r) >= 0 && reduce(max, 0, r) < 1 && abs(sum(r) - 500) < 50",
         "true");
}

TEST_F(Script, AskingAboutValues) {
  run(people);
  prints("len(people); fields(people[0]); eltype(people.marks); print(1, 2)",
         R"(2 ["name","at","marks"] "list<u8>" [1,2])");
  prints("let grid = zeros(f32, 2, 3); for axis in 0..2 { print(shape(grid, axis)) }", "2 3");
  prints("fields(Person)[0]; eltype(list<u8>)", R"("name" "u8")");
  fails("shape(grid, 2)", Fault::type, "no axis 2");
  prints(R"(let o = ["a", null]; value(o[0]); value_or(o[1], "b"); is_null(o[1]))", R"("a" "b" true)");
  fails("var best = null; best = 1", Fault::type, "declare it with a type");
  fails("value(o[1])", Fault::assertion, "is null");
}

TEST_F(Script, OptionsAreTestedAndUnwrappedItemByItem) {
  run("let rows = array(list<option<i32>>, [[1, null], [null]])");
  prints("is_null(rows); value_or(rows, 0); value_or(rows, [7, 8])", "[[false,true],[true]] [[1,0],[0]] [[1,7],[8]]");
  prints("value(rows[0][0..1]) + 1; is_null(range(2)); value(range(2))", "[2] [false,false] [0,1]");
  prints(R"(is_null(["a", null]); is_null(array({h: option<list<i32>>}, [{h: [1]}, {h: null}]).h))",
         "[false,true] [false,true]");
  fails("value(rows)", Fault::assertion, "null");
}

TEST_F(Script, AShownTypeReadsBack) {
  for (const std::string type : {"string", "list<option<string>>", "({a: string}, u8[3][2])", "(i8,)", "array<f32, 2>"})
    prints("let a = zeros(" + type + ", 1); eltype(a)", '"' + type + '"');
  prints(R"(:type zeros({"a b": u8, "1": u8, é: u8}, 1))", R"(list<{"a b": u8, "1": u8, é: u8}>)");
}

TEST_F(Script, SavingAndLoading) {
  run(people);
  run("let json = \"" + path_of("a.json") + "\"; let npy = \"" + path_of("a.npy") + "\"");
  EXPECT_EQ(run("save(json, people); load(json)"), run("people"));
  prints("load(json, {at: {y: u8}})", R"([{"at":{"y":2}},{"at":{"y":4}}])");
  prints("save(npy, people.at.x); load(npy)", "[1,3]");
  fails("\nprint(load(json + \".gone\"))", Fault::file, "in load(...), called at test.rvl:2:7");
  fails("load(\"" + write_file("cut.json", "[1,\n2,,") + "\")", Fault::file, "called at test.rvl:1:1");
}

TEST_F(Script, NamesFieldsAndSlicesShareTheArray) {
  run(people);
  prints("let same = people; same[0].at.x = 5; people.at.x", "[5,3]");
  prints("let ys = people.at.y; ys[1] += 5; people[1].at", R"({"x":3,"y":9})");
  prints("people[1..2][0].marks[0] = 7; people.marks", "[[1,2],[7]]");
  prints("kernel clear(a) { parallel i in 0..len(a) { a[i] = 0 } }; clear(people[0].marks[1..2]); people.marks",
         "[[1,0],[7]]");
  prints(R"(people.name = ["C", "D"]; people[0].name = "E"; people.name)", R"(["E","D"])");
  prints("let a = [1, 2]; let z = zip({a: a, b: [3, 4]}); z[0].a = 0; a", "[0,2]");
  prints("let copy = relayout(a, aos); copy[1] = 9; a", "[0,2]");
}

TEST_F(Script, Slices) {
  prints("let a = range(5); a[1..3]; a[3..1]; a[0..4] = a[1..5]; a; a[1..5] = a[0..4]; a",
         "[1,2] [] [1,2,3,4,4] [1,1,2,3,4]");
  prints("let g = zeros(i8, 2, 3); g[1] = [1, 2, 3]; g[0, 1..3] = [4, 5]; g; g[0..2, 2..3]",
         "[[0,4,5],[1,2,3]] [[5],[3]]");
  fails("a[2..6]", Fault::out_of_range, "2..6");
  fails("a[-1]", Fault::out_of_range, "len(a) - 1");
}

TEST_F(Script, AFailedAssignmentChangesNothing) {
  run(people);
  const std::string before = run("people");
  fails("people[0] = people[1]", Fault::unequal_length, "has 2 items");
  fails("people.marks = people.marks[0..1]", Fault::unequal_length, "people.marks");
  fails("people[0].marks = [9, 300]", Fault::type, "300");
  fails("(people[0].at.x, people[5].at.x) = (9, 9)", Fault::out_of_range, "5");
  fails(R"(people[0].at = {x: 9, y: "a"})", Fault::type, "string cannot be stored in f32");
  prints("people", before);
}

TEST_F(Script, AWriteThatNothingWouldSeeIsRefused) {
  run(people);
  fails("let p = people[0]; p.at.x = 0", Fault::read_only, "name the element in its array");
  fails("for each in people { each.at.x = 0 }", Fault::read_only, "name the element in its array");
  fails("relayout(people, aos)[0].at.x = 0", Fault::read_only, "would be lost");
  fails("people = people", Fault::read_only, "let fixes the name");
  prints("var mine = people[0]; mine.at.x = 0; mine.at.x; people[0].at.x", "0 1");
}

} // namespace
} // namespace ravel::test
