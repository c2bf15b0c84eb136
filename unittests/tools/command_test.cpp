// The command line, scripts and exit statuses, without a terminal.

#include "unittests/tools/sandbox.h"

#include <gmock/gmock.h>

namespace ravel::test {
namespace {

using namespace testing;

struct Command : Test, Sandbox {};

auto succeeds_with(const Matcher<std::string> &out) { return FieldsAre(0, out, ""); }
auto fails_with(const std::string &err) { return FieldsAre(1, "", AllOf(StartsWith("error: "), HasSubstr(err))); }

TEST_F(Command, RunsAScriptFromAFileAnArgumentOrAPipe) {
  write("twice.rvl", "kernel twice(a) { parallel i in 0..len(a) { a[i] *= 2 } }\n"
                     "let a = array(i32, [1, 2])\ntwice(a)\nprint(a[1])");
  for (const char *command : {"ravel twice.rvl", "ravel -e \"$(cat twice.rvl)\"", "cat twice.rvl | ravel",
                              "cat twice.rvl | ravel -", "ravel --device cpu --threads 1 twice.rvl"})
    EXPECT_THAT(run(command), succeeds_with("4\n")) << command;
}

TEST_F(Command, AnEmptyScriptSucceeds) {
  EXPECT_THAT(run("ravel"), succeeds_with(""));
  EXPECT_THAT(run("echo 'print(1)' | ravel -e ''"), succeeds_with(""));
}

TEST_F(Command, AScriptMayBeginWithAMinus) { EXPECT_THAT(run("ravel -e '-1 - 2'"), succeeds_with("-3\n")); }

TEST_F(Command, ResultsAreJson) {
  EXPECT_THAT(run("ravel -e 'print(array({x: i32}, [{x: 1}, {x: 2}]))' | tr -d ' '"),
              succeeds_with("[{\"x\":1},{\"x\":2}]\n"));
}

TEST_F(Command, QuitEndsAScript) { EXPECT_THAT(run(R"(printf '1\n:quit\n2' | ravel)"), succeeds_with("1\n")); }

TEST_F(Command, HelpAndVersionAreResults) {
  EXPECT_THAT(run("ravel --help"), succeeds_with(AllOf(HasSubstr("--device"), HasSubstr("--arch"))));
  EXPECT_THAT(run("ravel --version"), succeeds_with(MatchesRegex("ravel [0-9]+\\.[0-9]+\\.[0-9]+\n")));
}

TEST_F(Command, ArchIsTheTargetOfPtx) {
  write("ptx.rvl", "kernel one(a) { a[0] = 1 }\n:ptx one(zeros(f32, 1))");
  EXPECT_THAT(run("ravel --arch sm_80 ptx.rvl"), succeeds_with(HasSubstr(".target sm_80")));
}

TEST_F(Command, AWrongCommandLineIsStatusTwoAndIsNamed) {
  const std::pair<std::string, std::string> mistakes[] = {
      {"--fast", "--fast"},
      {"a.rvl b.rvl", "b.rvl"},
      {"a.rvl -e 1", "--eval"},
      {"-e", "--eval"},
      {"--device tpu", "'tpu'"},
      {"--device cuda:", "'cuda:'"},
      {"--threads=-1", "'-1'"},
      {"--threads many", "'many'"},
      {"--arch 90", "'90'"},
      {"--arch sm_35", "--arch:"},
      {"--threads 9999999999", "'9999"},
      {"--device cuda:-1", "'cuda:-1'"},
  };
  for (const auto &[arguments, named] : mistakes)
    EXPECT_THAT(run("ravel " + arguments), FieldsAre(2, "", AllOf(HasSubstr(named), HasSubstr("--help")))) << arguments;
}

TEST_F(Command, AnErrorIsStatusOneAndNamesItsSource) {
  write("bad.rvl", "let a = 1\nprint(b)");
  EXPECT_THAT(run("ravel bad.rvl"), fails_with("bad.rvl:2:7"));
  EXPECT_THAT(run("ravel <bad.rvl"), fails_with("<stdin>:2:7"));
  EXPECT_THAT(run("ravel -e 'print(b)'"), fails_with("<-e>:1:7"));
  EXPECT_THAT(run("ravel missing.rvl"), fails_with("missing.rvl"));
  EXPECT_THAT(run("ravel <."), fails_with("cannot read standard input"));
  EXPECT_THAT(run("ravel --device cuda -e 1"), fails_with("device not available"));
}

TEST_F(Command, ResultsComeBeforeALaterErrorAndNothingIsColoured) {
  EXPECT_THAT(run("ravel -e 'print(1); print(range(2)[5]); print(3)' 2>&1 | cat").out,
              AllOf(StartsWith("1\nerror: "), Not(HasSubstr("\n3\n")), Not(HasSubstr("\033"))));
}

TEST_F(Command, AFullDiskIsAnError) {
  EXPECT_THAT(run("ravel -e 1 >/dev/full"), fails_with("No space left on device"));
  EXPECT_THAT(run("ravel --help >/dev/full"), fails_with("No space left on device"));
}

TEST_F(Command, AClosedPipeEndsAnEndlessScript) {
  EXPECT_THAT(run("{ timeout 60 ravel -e 'while true { print(1) }'; echo status $? >&2; } | head -1"),
              FieldsAre(0, "1\n", "error: cannot write to standard output: Broken pipe\nstatus 1\n"));
}

TEST_F(Command, RunningOutOfMemoryIsAMessage) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "the sanitizer cannot start under a limit on memory";
#endif
  EXPECT_THAT(run("ulimit -v 1000000; ravel -e 'zeros(f64, 1000000000)[0]'"), fails_with("no room"));
  EXPECT_THAT(run("ulimit -v 200000; ravel </dev/zero"), fails_with("out of memory"));
}

TEST_F(Command, LibrariesAreNotTakenFromTheWorkingDirectory) {
  write("libedit.so.2", "not a library");
  EXPECT_THAT(run("ravel -e 1"), succeeds_with("1\n"));
}

TEST_F(Command, LongWorkShowsNoProgress) {
  write("bench.rvl", "kernel one(a) { a[0] = 1 }\n:bench one(zeros(f32, 1))");
  EXPECT_THAT(run("ravel bench.rvl"), succeeds_with(AllOf(HasSubstr("median"), Not(HasSubstr("\r")))));
}

} // namespace
} // namespace ravel::test
