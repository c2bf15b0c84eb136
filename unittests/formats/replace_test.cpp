// How `save` puts a new file in the place of an old one.

#include "unittests/formats/fixture.h"

#include <sys/resource.h>

#include <csignal>

namespace ravel::test {
namespace {

namespace fs = std::filesystem;

/// While it lives, writes fail as on a full disk.
class FileSizeLimit {
public:
  explicit FileSizeLimit(rlim_t bytes) : old_handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &old_limit_);
    const rlimit limit{bytes, old_limit_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &old_limit_);
    std::signal(SIGXFSZ, old_handler_);
  }

private:
  void (*old_handler_)(int);
  rlimit old_limit_{};
};

using Replace = Files;

TEST_F(Replace, AFailedSaveLeavesTheOldFileAndNothingElse) {
  for (const char *name : {"a.json", "a.jsonl", "a.npy"}) {
    write(name, "old");
    const Diagnostic fault = file_fault([&] {
      const FileSizeLimit limit(1000);
      save(path(name), std::vector<int>(10'000));
    });
    EXPECT_THAT(fault.reason, HasSubstr("File too large"));
    EXPECT_EQ(read(name), "old");
  }
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 3);
}

TEST_F(Replace, KeepsThePermissions) {
  const fs::perms unusual = fs::perms::owner_all | fs::perms::group_write;
  fs::permissions(write("a.json", "old"), unusual);
  save(path("a.json"), 1);
  EXPECT_EQ(read("a.json"), "1\n");
  EXPECT_EQ(fs::status(path("a.json")).permissions(), unusual);
}

TEST_F(Replace, ANewFileHasTheUsualPermissions) {
  save(path("a.json"), 1);
  EXPECT_EQ(fs::status(path("a.json")).permissions(), fs::status(write("other", "")).permissions());
}

TEST_F(Replace, FollowsALinkWhetherOrNotItsTargetExists) {
  fs::create_symlink("target", path("link.json"));
  for (const int value : {1, 2}) {
    save(path("link.json"), value);
    EXPECT_TRUE(fs::is_symlink(path("link.json")));
    EXPECT_EQ(read("target"), std::to_string(value) + "\n");
  }
}

TEST_F(Replace, RefusesWhatIsNoFile) {
  fs::create_directory(path("folder.json"));
  fs::create_symlink("loop.json", path("loop.json"));
  EXPECT_THAT(save_fault(path("folder.json"), 1).reason, HasSubstr("it is a folder"));
  EXPECT_THAT(save_fault(path("loop.json"), 1).reason, HasSubstr("form a loop"));
  EXPECT_THAT(save_fault(path("absent/a.json"), 1).reason, HasSubstr("No such file"));
}

} // namespace
} // namespace ravel::test
