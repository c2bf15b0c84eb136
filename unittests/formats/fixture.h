#pragma once

#include <ravel/describe.h>
#include <ravel/files.h>

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <sstream>

namespace ravel::test {

using testing::HasSubstr;

struct Point {
  float x;
  std::int16_t id;
};
RAVEL_STRUCT(Point, x, id);

/// Gives each test an empty folder.
class Files : public testing::Test {
protected:
  void SetUp() override {
    std::string name = std::filesystem::temp_directory_path() / "ravel-test-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder = name;
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::string path(const std::string &name) const { return folder / name; }

  /// Gives the path.
  std::string write(const std::string &name, const std::string &bytes) const {
    std::ofstream(path(name), std::ios::binary) << bytes;
    return path(name);
  }

  std::string read(const std::string &name) const {
    std::ostringstream bytes;
    bytes << std::ifstream(path(name), std::ios::binary).rdbuf();
    return bytes.str();
  }

  std::filesystem::path folder;
};

/// The element type and the values.
inline std::string shown(const Array &array) { return array.type().element().text() + " " + to_json(array); }

template <class Work> Diagnostic file_fault(const Work &work) {
  try {
    work();
  } catch (const Error &error) {
    EXPECT_EQ(error.fault(), Fault::file) << error.what();
    EXPECT_FALSE(error.diagnostics().front().file.empty());
    EXPECT_THAT(error.what(), HasSubstr(error.diagnostics().front().file));
    return error.diagnostics().front();
  }
  ADD_FAILURE() << "nothing was thrown";
  return {};
}

inline Diagnostic load_fault(const std::string &path) {
  return file_fault([&] { load(path); });
}

inline Diagnostic load_fault(const std::string &path, Type element) {
  return file_fault([&] { load(path, element); });
}

inline Diagnostic save_fault(const std::string &path, const Argument &data) {
  return file_fault([&] { save(path, data); });
}

} // namespace ravel::test
