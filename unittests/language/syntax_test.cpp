#include "unittests/language/script.h"

namespace ravel::test {
namespace {

TEST_F(Script, StatementsEndAtNewlinesAndSemicolons) {
  prints("1; 2\n\n;3 # four; 5", "1 2 3");
  prints("1\n- 2", "1 -2");
  fails("1 2", Fault::syntax, "a statement ends at a newline or a semicolon");
}

TEST_F(Script, NewlinesAreSpaceWhereAStatementCannotEnd) {
  prints("1 -\n2", "-1");
  prints("(1\n- 2)", "-1");
  prints("[\n1,\n2,\n]", "[1,2]");
  prints("type P = {\nx: i32,\ny: i32,\n}\n{\nx: zero(P).x,\n}", R"({"x":0})");
  prints("if false { 1 }\n\nelse if false { 2 }\nelse { 3 }", "3");
  prints("max(if true {\nlet a = 1\na + 1\n} else { 0 },\n1,\n)", "2");
}

TEST_F(Script, ARecordInAHeadNeedsParentheses) {
  prints("if ({on: true}).on { print(1) }", "1");
  fails("if {on: true}.on { print(1) }", Fault::syntax, "a record needs parentheses");
}

TEST_F(Script, Numbers) {
  prints("1e-3; 2.5E2; 0xff; 1_000; inf; -inf; nan", "0.001 250 255 1000 Infinity -Infinity NaN");
  prints("-9223372036854775808; 18446744073709551615", "-9223372036854775808 18446744073709551615");
  fails("18446744073709551616", Fault::syntax, "does not fit in 64 bits");
  fails("1.0f", Fault::syntax, "a literal has no suffix");
  fails("1. + 2", Fault::syntax, "a float has a digit after its point");
}

TEST_F(Script, TokensThatCouldRunTogether) {
  prints("let p = ((1, 2), 3); p.0.1", "2");
  prints("let n = 2; for i in 0..n { print(i) }", "0 1");
  prints("let a: list<list<f32>>= [[1], []]; a", "[[1],[]]");
  prints("(7,); (7)", "[7] 7");
  prints("reduce(|a, b| a | b, 0, [1, 4])", "5");
}

TEST_F(Script, OperatorsHaveThePrecedenceOfC) {
  prints("1 + 2 * 3; 7 - 2 - 1; 1 << 1 + 1; 1 | 2 ^ 3 & 4; 1 < 2 == true; -7 / 2; -7 % 2; ~0", "7 4 4 3 true -3 -1 -1");
  prints("true || false && false; !true || true", "true true");
}

TEST_F(Script, WhatCHasAndTheLanguageLacksIsExplained) {
  run("var x = 1");
  fails("x++", Fault::syntax, "write += 1");
  fails("let y = --x", Fault::syntax, "write -= 1");
  fails("x > 0 ? 1 : 2", Fault::syntax, "if c { a } else { b }");
  fails("if x = 1 { }", Fault::syntax, "write ==");
  fails("// note", Fault::syntax, "a comment starts with #");
  fails("print(x = 2)", Fault::syntax, "found '='");
}

TEST_F(Script, StatementsOutOfPlace) {
  fails("break", Fault::syntax, "outside any loop");
  fails("return 1", Fault::syntax, "outside any fn or kernel");
  fails("parallel i in 0..2 { }", Fault::syntax, "put it in a kernel");
  fails("if true { fn f() { } }", Fault::syntax, "move it to the top level");
  fails("fn f(a, a) { }", Fault::syntax, "two parameters named 'a'");
  fails("{a: 1, a: 2}", Fault::syntax, "given twice");
}

TEST_F(Script, StringsHaveTheEscapesOfJson) {
  prints(R"("a\n\"\u00e9\ud83d\ude00#")", R"("a\n\"é😀#")");
  fails(R"("\q")", Fault::syntax, "unknown escape");
  fails("\"open", Fault::syntax, "no closing quote");
}

TEST_F(Script, TextAsEditorsSaveIt) {
  prints("\xef\xbb\xbf# café\r\nlet größe = 1 +\r\n 2\r\nprint({año: größe})\r\n", R"({"año":3})");
  prints("# a comment ends here too\rlet n = 2\rprint(n)\r", "2");
  const Diagnostic error = fails("\xef\xbb\xbflet é = \"ü\" $\r\n", Fault::syntax, "unexpected character");
  EXPECT_EQ(error.column, 13U);
  EXPECT_EQ(error.source_line, "let é = \"ü\" $");
  fails("print(“a”)", Fault::syntax, "typographic");
  fails("\xff\xfex", Fault::syntax, "save it as UTF-8");
}

TEST_F(Script, ASyntaxErrorIsFoundBeforeAnythingRuns) {
  EXPECT_EQ(fails("let early = 1\nprint(early)\nfn unused() { 1 + }", Fault::syntax, "expected a value").line, 3U);
  EXPECT_EQ(output, "");
  fails("early", Fault::unknown_name, "'early'");
}

TEST(IsIncomplete, OnlyWhenMoreLinesCouldHelp) {
  for (const char *text : {"fn f() {", "print(1,", "[1,\n2", "1 +", "let x =", "{a: 1", "if true { } else {", "a &&"})
    EXPECT_TRUE(Session::is_incomplete(text)) << text;
  for (const char *text : {"", "1", "fn f() { }", "print(1 2", "}", "\"open", "1 # (", "\"{\"", ":type", "let"})
    EXPECT_FALSE(Session::is_incomplete(text)) << text;
}

} // namespace
} // namespace ravel::test
