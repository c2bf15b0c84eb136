#include "unittests/language/script.h"

#include <algorithm>
#include <fstream>
#include <unistd.h>

namespace ravel::test {
namespace {

testing::ScopedTrace trace(Here where, const std::string &text) {
  return {where.file_name(), static_cast<int>(where.line()), text.substr(0, 200)};
}

} // namespace

INSTANTIATE_TEST_SUITE_P(On, ScriptOnDevice, testing::Values("cpu", "cuda"),
                         [](const auto &device) { return std::string(device.param); });

void ScriptOnDevice::SetUp() {
  try {
    start({.device = GetParam()});
  } catch (const Error &error) {
    GTEST_SKIP() << error.what();
  }
}

void Script::TearDown() {
  if (!folder_.empty())
    std::filesystem::remove_all(folder_);
}

void Script::start(SessionOptions options) {
  options.output = [this](std::string_view text) { output += text; };
  session_.emplace(std::move(options));
}

std::string Script::run(const std::string &text, Here where) {
  output.clear();
  try {
    session_->run(text, "test.rvl");
  } catch (const Error &error) {
    ADD_FAILURE_AT(where.file_name(), static_cast<int>(where.line())) << error.what();
  }
  std::string line = output.substr(0, output.size() - 1);
  std::ranges::replace(line, '\n', ' ');
  return line;
}

void Script::prints(const std::string &text, const std::string &expected, Here where) {
  const testing::ScopedTrace traced = trace(where, text);
  EXPECT_EQ(run(text, where), expected);
}

void Script::mentions(const std::string &text, const std::string &part, Here where) {
  const testing::ScopedTrace traced = trace(where, text);
  EXPECT_NE(run(text, where).find(part), std::string::npos) << "no '" << part << "' in\n" << output;
}

Diagnostic Script::fails(const std::string &text, Fault fault, const std::string &part, Here where) {
  const testing::ScopedTrace traced = trace(where, text);
  output.clear();
  try {
    session_->run(text, "test.rvl");
  } catch (const Error &error) {
    EXPECT_EQ(static_cast<int>(error.fault()), static_cast<int>(fault)) << error.what();
    EXPECT_NE(std::string(error.what()).find(part), std::string::npos) << "no '" << part << "' in\n" << error.what();
    return error.diagnostics().front();
  }
  ADD_FAILURE() << "no error was thrown; the output was\n" << output;
  return {};
}

std::string Script::path_of(const std::string &name) {
  folder_ = std::filesystem::temp_directory_path() / ("ravel-language-" + std::to_string(getpid()));
  std::filesystem::create_directory(folder_);
  return folder_ / name;
}

std::string Script::write_file(const std::string &name, const std::string &text) {
  std::string path = path_of(name);
  std::ofstream(path, std::ios::binary) << text;
  return path;
}

std::string repeated(const std::string &text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i)
    all += text;
  return all;
}

} // namespace ravel::test
