// Colon commands, the readable display, and completion.

#include "unittests/language/script.h"

#include <algorithm>
#include <sstream>

namespace ravel::test {
namespace {

constexpr const char *scaling = R"(
  type Item = {tag: u8, size: f64, name: string}
  let items = array(Item, [{tag: 1, size: 2, name: "a"}])
  kernel scale(a, const by) { parallel i in 0..len(a) { a[i].size *= by } })";

TEST_P(ScriptOnDevice, CommandsThatDescribeValues) {
  run(scaling);
  prints(":type items; :type items[0]; :type 1 + f32(2)", "list<Item> {tag: u8, size: f64, name: string} f32");
  prints("var s = items.name; :vars", "type Item kernel scale(a, const by) let items: list<Item> var s: list<string>");
  mentions(":layout relayout(items, aos)", "padding");
  mentions(":help", ":sweep CALL");
}

TEST_P(ScriptOnDevice, OnlyTimeChangesTheData) {
  run(scaling);
  mentions(":check scale(items, 3)", "accepts");
  EXPECT_NE(run(":ir scale(items, 3)"), run(":ir --leaf scale(items, 3)"));
  mentions(":llvm scale(items, 3)", "define ");
  mentions(":asm scale(items, 3)", "mul");
  mentions(":ptx scale(items, 3)", ".entry");
  mentions(":explain scale(items, 3)", "a[].size");
  mentions(":bench scale(items, 3)", "median");
  mentions(":sweep --json scale(items, 3)", "aosoa");
  prints("items.size", "[2]");
  mentions(":time scale(items, 3)", "compile");
  prints("items.size", "[6]");
}

TEST_F(Script, CommandsReportMistakes) {
  run(scaling);
  fails(":check scale([1], 3)", Fault::unknown_field, "'size'");
  fails(":ir scale(items)", Fault::argument_count, "test.rvl:1");
  fails(":ir scale", Fault::syntax, "takes a call");
  fails(":ir --json scale(items, 3)", Fault::syntax, "no option --json");
  fails(":device tpu", Fault::unknown_name, "auto, cpu, cuda");
  fails(":device cuda:99", Fault::no_device, "test.rvl:1");
  mentions(":device", "cpu");
}

TEST_F(Script, PtxIsForTheArchitectureAskedFor) {
  start({.device = "cpu", .sm = 80});
  run(scaling);
  mentions(":ptx scale(items, 3)", ".target sm_80");
}

TEST_F(Script, LoadRunsAFileAndQuitEndsEverything) {
  prints(":load " + write_file("my lib.rvl", "let n = 4\nfn f(x) { return x * x }") + "\nf(n)", "16");
  EXPECT_FALSE(session().has_quit());
  prints("for i in 0..3 { print(i); :load " + write_file("quit.rvl", ":quit\n1") + " }; 2", "0");
  EXPECT_TRUE(session().has_quit());
  fails(":load " + write_file("self.rvl", ":load " + path_of("self.rvl")), Fault::endless_recursion, "32 deep");
  fails(":load " + path_of("absent.rvl"), Fault::file, "No such file");
}

TEST_F(Script, TheDisplayElidesLongArrays) {
  start({.device = "cpu", .display_width = [] { return 60; }});
  prints("range(3); {a: (1,), b: null}", "list<i64> of 3 [0, 1, 2] {a: (1,), b: null}");
  run("array({id: i32, name: string}, [{id: 7, name: \"é\"}, {id: 100, name: \"b\"}])");
  EXPECT_EQ(output, "list<{id: i32, name: string}> of 2\n      id  name\n  0    7  \"é\"\n  1  100  \"b\"\n");
  mentions("range(1000000)", "⋮");
  EXPECT_TRUE(output.ends_with("999999\n")) << output;
  EXPECT_LT(std::ranges::count(output, '\n'), 20);
}

TEST_F(Script, TheDisplayFitsNarrowWindows) {
  for (const int width : {30, 50, 80}) {
    start({.device = "cpu", .display_width = [width] { return width; }});
    run("type Wide = {a: f64, b: list<f64>, c: {d: f64, e: f64}, f: u64, g: string}\n"
        "random(Wide, 50, 1); random(Wide, 1, 1)[0]; zeros(f32, 50, 50); zeros(u8, 9, 9, 9); zeros(f32, 0, 3)");
    std::istringstream lines(output);
    for (std::string line; std::getline(lines, line);)
      EXPECT_LE(std::ranges::count_if(line, [](char byte) { return (byte & 0xc0) != 0x80; }), width) << line;
  }
}

TEST_F(Script, Completion) {
  run("let tracks = zeros({pos: {x: f32, y: f32}, pt: f32}, 1); fn trace_all() { }");
  const auto words = [&](std::string_view text) {
    const Session::Completions found = session().complete(text);
    std::string all = std::to_string(found.start);
    for (const std::string &word : found.words)
      all += " " + word;
    return all;
  };
  EXPECT_EQ(words("len(tra"), "4 trace_all tracks transpose");
  EXPECT_EQ(words("relay"), "0 relayout");
  EXPECT_EQ(words("paral"), "0 parallel");
  EXPECT_EQ(words("tracks.p"), "7 pos pt");
  EXPECT_EQ(words("1 + tracks[a[0]].pos."), "21 x y");
  EXPECT_EQ(words("0..track"), "3 tracks");
  EXPECT_EQ(words(":l"), "1 layout llvm load");
  EXPECT_EQ(words("nothing].x."), "11");
}

} // namespace
} // namespace ravel::test
