// Each allocation of the library fails in turn. Those of LLVM are left out: see docs/guarantees.md.

#include "unittests/failures/heap.h"
#include "unittests/failures/workouts.h"

#include <ravel/files.h>
#include <ravel/language.h>

#include <filesystem>

namespace ravel::test {
namespace {

class AllocationFailure : public InjectedFailure {
protected:
  /// Once with single failures, and once with memory that stays exhausted.
  void expect_recovery(const Workout &workout) {
    SCOPED_TRACE(workout.name);
    workout.run();
    fail_each(workout, 0);
    const Holdings before = holdings();
    fail_each(workout, 1 << 30);
    fail_each(workout, 0);
    EXPECT_EQ(holdings(), before);
  }

  void TearDown() override {
    EXPECT_TRUE(IsSkipped() || failures_ > 100) << "only " << failures_ << " allocations have failed";
    InjectedFailure::TearDown();
  }

private:
  void fail_each(const Workout &workout, std::int64_t more) {
    std::int64_t nth = 1;
    for (bool goes_on = true; goes_on && !HasFailure(); ++nth) {
      SCOPED_TRACE(nth);
      fail_allocation(nth, more);
      try {
        workout.run();
        goes_on = has_allocation_failed();
      } catch (const std::bad_alloc &) {
        continue;
      } catch (const Error &error) {
        EXPECT_THAT(error.what(), testing::HasSubstr("memory"));
      }
    }
    fail_allocation(0);
    failures_ += nth - 2;
  }

  std::int64_t failures_ = 0;
};

TEST_F(AllocationFailure, LeavesTheGpuWorkingAndLeaksNothing) {
  for (const Workout &workout : workouts(cuda()))
    expect_recovery(workout);
}

TEST_F(AllocationFailure, LeavesTheCpuWorkingAndLeaksNothing) {
  for (const Workout &workout : workouts(cpu()))
    expect_recovery(workout);
}

TEST_F(AllocationFailure, WhileParsingAndTracingLeaksNothing) {
  const std::string text = "kernel k(a) { parallel i in 0..len(a) { if a[i] > 0 { a[i] += 1 } } }";
  expect_recovery({"trace", [&] {
                     std::vector<int> items(3);
                     Module(text).kernel("k").check(Target::cpu(), std::array{Argument(items)});
                   }});
}

TEST_F(AllocationFailure, WhileSavingOrLoadingLeavesTheFileWhole) {
  const std::filesystem::path folder = std::filesystem::path(std::getenv("RAVEL_CACHE_DIR")) / "files";
  std::filesystem::create_directories(folder);
  const std::vector<Point> points{{1, 2, 3}};
  for (const std::string path : {folder / "a.json", folder / "a.npy"})
    expect_recovery({path.c_str(), [&] {
                       if (std::filesystem::exists(path)) {
                         EXPECT_EQ(load(path, type_of<Point>()).as<std::vector<Point>>(), points);
                       }
                       save(path, points);
                       load(path);
                     }});
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(folder)), 2);
}

} // namespace
} // namespace ravel::test
