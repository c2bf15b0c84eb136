#pragma once

#include <ravel/error.h>
#include <ravel/session.h>

#include <gtest/gtest.h>

#include <filesystem>

namespace ravel::test {

/// One session, on the CPU unless a test starts another. What one check defines, the next one sees.
class Script : public testing::Test {
protected:
  void SetUp() override { start({.device = "cpu"}); }
  void TearDown() override;

  void start(SessionOptions options);
  Session &session() { return *session_; }

  /// What the text prints, with a space for each newline. The test fails if it throws.
  std::string run(const std::string &text, Here where = Here::current());
  void prints(const std::string &text, const std::string &expected, Here where = Here::current());
  void mentions(const std::string &text, const std::string &part, Here where = Here::current());
  /// Expects that kind of error, with `part` somewhere in its report.
  Diagnostic fails(const std::string &text, Fault fault, const std::string &part, Here where = Here::current());

  /// The path of a file in a folder that goes when the test ends.
  std::string path_of(const std::string &name);
  std::string write_file(const std::string &name, const std::string &text);

  std::string output; ///< of the last run, as it was written

private:
  std::optional<Session> session_;
  std::filesystem::path folder_;
};

/// The same, once on the CPU and once on CUDA.
class ScriptOnDevice : public Script, public testing::WithParamInterface<const char *> {
protected:
  void SetUp() override;
};

std::string repeated(const std::string &text, int count);

} // namespace ravel::test
