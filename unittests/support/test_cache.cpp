// Gives a run of the tests a disk cache of its own, which starts empty. It stays on, so that two kernels with the same
// key and different code would show as a wrong result.

#include <gtest/gtest.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>

namespace ravel::test {
namespace {

class TestCache final : public testing::Environment {
  void SetUp() override {
    // A test's fresh process uses the folder that it inherits.
    if (const char *given = std::getenv("RAVEL_CACHE_DIR"); given && std::strstr(given, "/ravel-test-cache-"))
      return;
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    setenv("RAVEL_CACHE_DIR", folder_.c_str(), 1);
    unsetenv("RAVEL_CACHE_SIZE");
  }

  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::string folder_ = std::filesystem::temp_directory_path() / "ravel-test-cache-XXXXXX";
};

[[maybe_unused]] const testing::Environment *const cache = testing::AddGlobalTestEnvironment(new TestCache);

} // namespace
} // namespace ravel::test
