// The REPL and scripts on a pseudo-terminal. Answers differ from what is typed, so that no echo can pass for one.

#include "unittests/tools/terminal.h"

#include <gmock/gmock.h>

#include <csignal>

namespace ravel::test {
namespace {

using namespace testing;

const std::string up = "\033[A";
const std::string left = "\033[D";
const std::string backspace = "\177";
const std::string erase_line = "\r\033[K";
const std::string red = "\033[1;31m";
const std::string green = "\033[1;32m";

std::string ctrl(char letter) { return {static_cast<char>(letter - 'A' + 1)}; }
std::string pasted(const std::string &text) { return "\033[200~" + text + "\033[201~"; }

/// Waits for the first prompt.
struct StartedRepl : Terminal {
  explicit StartedRepl(const Sandbox &sandbox, const std::string &settings = "")
      : Terminal(sandbox, "exec env " + settings + " ravel") {
    expect_prompt();
  }
};

struct Repl : Test {
  Sandbox sandbox;
  StartedRepl repl{sandbox};
};

struct OnATerminal : Test, Sandbox {};

TEST_F(Repl, CtrlDLeaves) {
  repl.enter("no_such_name");
  repl.type(ctrl('D'));
  EXPECT_EQ(repl.exit_status(), 0);
}

TEST_F(Repl, QuitLeaves) {
  repl.type(":quit\r");
  EXPECT_EQ(repl.exit_status(), 0);
}

TEST_F(Repl, ErrorsNameTheirInputAndKeepTheVariables) {
  repl.enter("let n = 6");
  repl.enter("");
  EXPECT_THAT(repl.enter("n + missing"), HasSubstr("at [2]:1:5"));
  EXPECT_THAT(repl.enter("let = )"), HasSubstr("syntax error"));
  EXPECT_THAT(repl.enter("zeros(f64, 100000000000000)"), HasSubstr("error:"));
  EXPECT_THAT(repl.enter("n * 7"), HasSubstr("42"));
}

TEST_F(Repl, LinesAreEditedByCharacterInUtf8) {
  EXPECT_THAT(repl.enter("print(\"né€x\")" + left + left + left + backspace + "ü"), HasSubstr("néüx"));
  EXPECT_THAT(repl.enter("junk" + ctrl('U') + "* 7" + ctrl('A') + "6 "), HasSubstr("42"));
}

TEST_F(Repl, BytesThatAreNotUtf8AreDropped) { EXPECT_THAT(repl.enter("6 \xff*\xc3 7"), HasSubstr("42")); }

TEST_F(Repl, AnOpenInputContinues) {
  repl.type("fn triple(x) {\r");
  repl.expect("...>");
  repl.type("\treturn x *\r");
  repl.expect("...>");
  repl.enter("3 }");
  EXPECT_THAT(repl.enter("triple(14)"), HasSubstr("42"));
}

TEST_F(Repl, AltEnterBreaksALineWithoutRunningIt) {
  EXPECT_THAT(repl.enter("if false { print(0) }\033\relse { print(6 * 7) }"), HasSubstr("42"));
}

TEST_F(Repl, CtrlDInAnOpenInputTellsWhatIsMissing) {
  repl.type("print(1 +\r");
  repl.expect("...>");
  repl.type(ctrl('D'));
  EXPECT_THAT(repl.expect_prompt(), HasSubstr("syntax error"));
}

TEST_F(Repl, APasteIsOneInput) {
  EXPECT_THAT(repl.transcript(), HasSubstr("\033[?2004h"));
  repl.type(pasted("let n = 6\r\n\r\nif n < 0 {\r\tprint(0)\r}\relse {\n\tprint(n * 7)\r}\r"));
  EXPECT_THAT(repl.expect_prompt(), AllOf(HasSubstr("42"), Not(HasSubstr("error"))));
}

TEST_F(Repl, TheUnfinishedLastLineOfAPasteWaitsToBeEdited) {
  EXPECT_THAT(repl.enter(pasted("let n = 6\rn * 9") + backspace + "7"), HasSubstr("42"));
}

TEST_F(Repl, APasteWithoutBracketsRunsLineByLine) {
  repl.type("let n = 6\rfn f(x) {\r\treturn x * 7\r}\rf(n)\r");
  EXPECT_THAT(repl.expect("42"), Not(HasSubstr("error")));
}

TEST_F(Repl, TabCompletesNamesFieldsAndCommands) {
  repl.enter("let particles = array({charge: i32}, [{charge: 6}])");
  EXPECT_THAT(repl.enter("partic\t[0].ch\t * 7"), HasSubstr("42"));
  EXPECT_THAT(repl.enter(":he\t"), HasSubstr(":explain"));
}

TEST_F(Repl, TabGivesTheCommonPrefixAndThenAList) {
  repl.enter("let speed_x = 1; let speed_y = 6");
  repl.type("7 * spe\t\t");
  repl.expect("speed_x  speed_y");
  repl.expect_prompt();
  EXPECT_THAT(repl.enter("y"), HasSubstr("42"));
}

TEST_F(Repl, TabCompletesOnAContinuationLine) {
  repl.enter("let velocity = 6");
  EXPECT_THAT(repl.enter("7 *\rvelo\t"), HasSubstr("42"));
}

TEST_F(Repl, HistoryKeepsAnEntryOfSeveralLinesForTheNextRun) {
  repl.enter("print(6 * # é\r\r7)");
  StartedRepl next(sandbox);
  EXPECT_THAT(next.enter(up), HasSubstr("42"));
}

TEST_F(Repl, TwoAtOnceBothAddToTheHistory) {
  StartedRepl other(sandbox);
  repl.enter("6 * 7");
  other.enter("8 * 7");
  repl.enter("9 * 7");
  repl.enter("9 * 7");
  EXPECT_EQ(sandbox.read(".local/state/ravel/history"), "\n> 6 * 7\n> 8 * 7\n> 9 * 7");
}

TEST_F(Repl, CtrlRSearchesTheHistory) {
  repl.enter("6 * 7");
  repl.enter("1 + 1");
  repl.type(ctrl('R') + "6 *\r");
  repl.expect("42");
}

TEST_F(OnATerminal, HistoryFollowsXdgStateHome) {
  StartedRepl(*this, "XDG_STATE_HOME=\"$HOME/state\"").enter("6 * 7");
  EXPECT_THAT(read("state/ravel/history"), HasSubstr("6 * 7"));
}

TEST_F(OnATerminal, HistoryThatCannotBeWrittenLastsForTheRun) {
  write(".local", "a file, where a folder should be");
  StartedRepl repl(*this);
  EXPECT_THAT(repl.enter("6 * 7"), Not(HasSubstr("error")));
  EXPECT_THAT(repl.enter(up), HasSubstr("42"));
}

TEST_F(Repl, PromptsAndErrorsHaveColour) {
  EXPECT_THAT(repl.enter("missing"), HasSubstr(red + "error:"));
  EXPECT_THAT(repl.transcript(), HasSubstr(green + "ravel [1]>\033[0m"));
}

TEST_F(OnATerminal, NoColorIsObeyed) {
  StartedRepl repl(*this, "NO_COLOR=1");
  EXPECT_THAT(repl.enter("missing"), HasSubstr("error: "));
  EXPECT_THAT(repl.transcript(), Not(ContainsRegex("\033\\[[0-9;]*m")));
}

TEST_F(OnATerminal, ADumbOneGetsNoEscapes) {
  StartedRepl repl(*this, "TERM=dumb");
  EXPECT_THAT(repl.enter("missing"), HasSubstr("error: "));
  EXPECT_THAT(repl.transcript(), Not(HasSubstr("\033")));
}

TEST_F(Repl, TablesFollowTheWidthOfTheWindow) {
  repl.enter("let rows = lists(i64, [500])");
  const std::string narrow = repl.enter("rows");
  repl.resize(200);
  repl.enter("");
  EXPECT_GT(repl.enter("rows").size(), narrow.size());
}

TEST_F(OnATerminal, RedirectedResultsAreJsonWithoutPrompts) {
  Terminal repl(*this, "exec ravel >results");
  repl.expect_prompt();
  repl.enter("range(1)");
  EXPECT_EQ(read("results"), "[0]\n");
}

TEST_F(Repl, CtrlCClearsAllOfTheInput) {
  repl.type("print(1 +\rjunk");
  repl.expect("junk");
  repl.type(ctrl('C'));
  EXPECT_THAT(repl.expect_prompt(), Not(HasSubstr("error")));
  EXPECT_THAT(repl.enter("6 * 7"), HasSubstr("42"));
}

TEST_F(Repl, CtrlCStopsAnEndlessKernelOrLoop) {
  repl.enter("let a = array(i64, [6, 6])");
  repl.enter("kernel spin(a) { parallel i in 0..len(a) { while a[i] > 0 { a[i] = a[i] | 2 } } }");
  repl.enter("kernel total(a) { var t = 0; for k in 0..7 { t += a[0] }; return t }");
  for (const std::string endless : {"spin(a)", "while true {}"}) {
    repl.type(endless + '\r');
    repl.expect(" s  running");
    repl.type(ctrl('C'));
    EXPECT_THAT(repl.expect_prompt(), AllOf(HasSubstr(erase_line + red + "error:"), HasSubstr("interrupted")));
    EXPECT_THAT(repl.enter("total(a)"), HasSubstr("42"));
  }
}

TEST_F(OnATerminal, CtrlCEndsAScript) {
  Terminal script(*this, "exec ravel -e 'while true {}'");
  script.expect(" s  running");
  script.type(ctrl('C'));
  EXPECT_EQ(script.exit_status(), 128 + SIGINT);
}

TEST_F(Repl, ABarIsErasedBeforeTheResult) {
  repl.enter("kernel one(a) { a[0] = 1 }");
  const std::string shown = repl.enter(":bench one(zeros(f32, 1))");
  EXPECT_THAT(shown, ContainsRegex(R"(\[#* *\] +[0-9]+%)"));
  EXPECT_THAT(shown.substr(shown.rfind("%  timing")), AllOf(HasSubstr(erase_line), HasSubstr("median")));
}

} // namespace
} // namespace ravel::test
