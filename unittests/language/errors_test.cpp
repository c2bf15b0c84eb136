// Reports of mistakes, and the stated limits.

#include "unittests/language/script.h"

namespace ravel::test {
namespace {

TEST_F(Script, AnErrorShowsItsPlaceItsCallsAndAdvice) {
  const Diagnostic error = fails("type P = {mass: f32}\nfn weigh(p) { return p.mas }\n"
                                 "kernel k(a) { return weigh(a[0]) }\nk(zeros(P, 1))",
                                 Fault::unknown_field, "|" + repeated(" ", 24) + "^\n");
  EXPECT_EQ(error.file, "test.rvl");
  EXPECT_EQ(error.line, 2U);
  EXPECT_EQ(error.column, 24U);
  EXPECT_EQ(error.source_line, "fn weigh(p) { return p.mas }");
  EXPECT_TRUE(error.advice.starts_with("did you mean 'mass'?")) << error.advice;
  EXPECT_EQ(error.calls, (std::vector<std::string>{"weigh(p: P), called at test.rvl:3:22",
                                                   "k(a: list<P>), called at test.rvl:4:1"}));
}

TEST_F(Script, AnErrorInAnEarlierTextShowsThatText) {
  session().run("\nfn half(x) { return x.value / 2 }", "first.rvl");
  fails("half(1)", Fault::unknown_field, "first.rvl:2:23");
}

TEST_F(Script, MisspelledNamesGetASuggestion) {
  run("let total = 1; kernel advance() { }");
  fails("prnt(3)", Fault::unknown_name, "did you mean 'print'?");
  fails("1 + len(zeroes(f32, 1))", Fault::unknown_name, "did you mean 'zeros'?");
  fails("advnce()", Fault::unknown_name, "did you mean 'advance'?");
  fails("totl + 1", Fault::unknown_name, "did you mean 'total'?");
  fails("zeros(f33, 1)", Fault::unknown_name, "did you mean 'f32'?");
  fails(":laoyut total", Fault::unknown_name, "did you mean :layout?");
  fails("kernel k() { return total }; k()", Fault::unknown_name, "pass a value as an argument");
  EXPECT_EQ(fails("q", Fault::unknown_name, "'q'").advice.find("did you mean"), std::string::npos);
}

TEST_F(Script, VariablesSurviveErrors) {
  fails("var n = 1; let a = [1]; for i in 0..9 { let n2 = 0; n += 1; a[i] = 5 }; n = 100", Fault::out_of_range,
        "index 1");
  fails("let a = missing", Fault::unknown_name, "'missing'");
  fails("type a = {x: missing}", Fault::unknown_name, "'missing'");
  prints("n; a", "3 [5]");
  fails("n2", Fault::unknown_name, "'n2'");
}

TEST_F(Script, AnInterruptStopsALoop) {
  const std::atomic<bool> stop = true;
  start({.device = "cpu", .interrupt = &stop});
  fails("while true { }", Fault::interrupted, "stopped");
}

TEST_F(Script, NestingInTheTextIsLimited) {
  prints(repeated("(", 390) + "1" + repeated(")", 390), "1");
  for (const char *opener : {"(", "[", "!", "{a: ", "{ ", "if true { ", "|x| ", "list<", "if false { } else ", "f("})
    fails(repeated(opener, 20'000), Fault::too_large, "nested more than 400 deep");
  fails("a" + repeated(".b", 20'000), Fault::too_large, "nested more than 400 deep");
  fails("var a = 1; a = " + repeated("[", 300) + repeated("]", 300), Fault::type, "cannot be stored");
}

TEST_F(Script, NestingOfBlocksInAKernelIsLimited) {
  const auto nest = [](int depth) {
    return "kernel k(x) { " + repeated("if x > 0 { ", depth) + "return 1" + repeated(" }", depth) +
           "; return 0 }; k(1)";
  };
  prints(nest(190), "1");
  fails(nest(210), Fault::endless_recursion, "nested 200 deep");
}

TEST_F(Script, RecursionIsLimited) {
  run("fn down(n) { if n == 0 { return 0 }; return 1 + down(n - 1) }");
  prints("down(590)", "590");
  fails("down(610)", Fault::endless_recursion, "nested 600 deep");
  fails("kernel k(n) { return down(n) }; k(3)", Fault::endless_recursion, "not on a run-time value");
  fails("fn grow(x) { return grow((x, x)) }; grow(1)", Fault::too_large, "a type");
  fails("fn deep(n) { return " + repeated("-(", 190) + "deep(n)" + repeated(")", 190) + " }; deep(1)",
        Fault::endless_recursion, "used up the stack");
}

TEST_F(Script, TheSizeOfASpecializationIsLimited) {
  fails("fn fib(n) { if n < 2 { return n }; return fib(n - 1) + fib(n - 2) }; fib(60)", Fault::endless_recursion,
        "has not ended");
  fails("kernel k(x) { " + repeated("for f in fields(x) { ", 50) + repeated("}", 50) + " }; k((1, 2))",
        Fault::too_large, "has not ended");
  fails("kernel k(a) { let all = a[0]; return all }; k(zeros(u8[2000000], 1))", Fault::too_large, "more than");
}

TEST_F(Script, ALongSumIsNotDeep) {
  prints("0" + repeated(" + 1", 10'000), "10000");
  prints("let one = 1; 0" + repeated(" + one", 10'000), "10000");
  prints("kernel k(x) { return 0" + repeated(" + x", 10'000) + " }; k(2)", "20000");
}

} // namespace
} // namespace ravel::test
