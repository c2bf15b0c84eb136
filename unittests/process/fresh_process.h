#pragma once

#include "unittests/support/samples.h"

#include <cstdlib>
#include <iostream>

#include <sys/wait.h>
#include <unistd.h>

namespace ravel::test {

/// Sets a variable for the processes that are started while it lives.
class ScopedVariable {
public:
  ScopedVariable(const char *name, const std::string &value) : name_(name) {
    if (const char *old = std::getenv(name))
      old_ = old;
    setenv(name, value.c_str(), 1);
  }
  ~ScopedVariable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }
  ScopedVariable(const ScopedVariable &) = delete;
  ScopedVariable &operator=(const ScopedVariable &) = delete;

private:
  const char *name_;
  std::optional<std::string> old_;
};

/// Exits normally, with a status that says whether this test has failed so far.
[[noreturn]] inline void exit_with_verdict() {
  // GoogleTest prints nothing in a child, but the parent shows its standard error.
  const testing::TestResult &result = *testing::UnitTest::GetInstance()->current_test_info()->result();
  for (int i = 0; i < result.total_part_count(); ++i)
    std::cerr << result.GetTestPartResult(i);
  std::exit(result.Failed() ? 1 : 0);
}

/// Starts this program again and runs the current test up to the end of `body`, which may use EXPECT as usual.
inline void in_fresh_process(detail::FunctionRef<void()> body) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT((body(), exit_with_verdict()), testing::ExitedWithCode(0), "");
}

/// Runs `body` in a forked child, and gives its status as `waitpid` does: 0 if it ends and no EXPECT has failed.
inline int status_of_child(detail::FunctionRef<void()> body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60); // a deadlock fails the test
    body();
    exit_with_verdict();
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

/// Compiles and runs a kernel.
inline void expect_working(Device device) {
  std::vector<int> items = counting(37);
  Kernel("increment", {"items"}, add_one)(device, items);
  EXPECT_EQ(items, counting(37, 1));
}

} // namespace ravel::test
