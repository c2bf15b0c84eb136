// Forking, exiting, and the memory that a process holds.

#include "unittests/process/fresh_process.h"
#include "unittests/support/process_memory.h"

#include <memory_resource>

namespace ravel::test {
namespace {

void in_forked_child(detail::FunctionRef<void()> body) { EXPECT_EQ(status_of_child(body), 0); }

TEST(Fork, ChildCompilesAndRunsOnTheCpuAfterAParallelLaunch) {
  in_fresh_process([] {
    const Kernel increment("increment", {"items"}, add_one);
    std::vector<int> items(1 << 22);
    increment(cpu(), items);
    in_forked_child([&] {
      increment(cpu(), items);
      EXPECT_EQ(std::ranges::count(items, 2), 1 << 22);
      expect_working(cpu());
    });
    expect_working(cpu());
  });
}

TEST_F(CudaDevice, ForkedChildGetsAClearErrorAndTheParentGoesOn) {
  in_fresh_process([] {
    const Device gpu = cuda();
    const Kernel increment("increment", {"items"}, add_one);
    std::optional<Array> items = to(gpu, counting(3));
    increment(gpu, *items);
    in_forked_child([&] {
      const std::function<void()> uses[] = {[] { cuda(); }, [&] { increment(gpu, *items); },
                                            [&] { increment(gpu, counting(3)); }, [&] { gpu.wait(); },
                                            [&] { items->as<std::vector<int>>(); }};
      for (const std::function<void()> &use : uses)
        EXPECT_THAT(error_of(use).what(), testing::HasSubstr("forked"));
      items.reset();
      expect_working(best_device());
    });
    EXPECT_EQ(items->as<std::vector<int>>(), counting(3, 1));
  });
}

TEST(Exit, StaticKernelsAndArraysAreDestroyedCleanly) {
  in_fresh_process([] {
    // Constructed before anything in Ravel, and so destroyed after it.
    static struct Holder {
      std::optional<Kernel> kernel;
      std::optional<Array> items;
      ~Holder() {
        std::vector<int> last{1};
        (*kernel)(cpu(), last);
        if (last[0] != 2)
          std::abort();
      }
    } holder;
    holder.kernel.emplace("increment", std::vector<std::string>{"items"}, add_one);
    holder.items = to(best_device(), counting(3));
    (*holder.kernel)(cpu(), counting(1 << 20));
    (*holder.kernel)(best_device(), *holder.items);
  });
}

class ProcessMemory : public testing::Test {
#ifdef __SANITIZE_ADDRESS__
  void SetUp() override { GTEST_SKIP() << "the sanitizer holds on to freed memory"; }
#endif
};

TEST_F(ProcessMemory, LevelsOffWhileKernelsAreCompiledAndDropped) {
  in_fresh_process([] {
    const auto compile = [](int first, int last) {
      for (int k = first; k < last; ++k)
        EXPECT_EQ(
            Kernel("add", {"a"}, [k](Value a) { return a[0] + k; })(k % 4 == 0 ? best_device() : cpu(), counting(1, 1))
                .as<int>(),
            k + 1);
    };
    compile(0, 500);
    const double memory = megabytes("VmRSS:");
    const std::ptrdiff_t mapped = mappings();
    compile(500, 3000);
    EXPECT_LT(megabytes("VmRSS:") - memory, 2);
    EXPECT_LT(mappings() - mapped, 20);
  });
}

template <class Items> void expect_launch_adds_little(Items &items) {
  const double before = megabytes("VmRSS:");
  ASSERT_GT(before, 1000);
  // The second argument makes the launch look for an overlap with every row.
  const std::vector<int> steps{1};
  Kernel("increment", {"items", "steps"},
         [](Value all, Value step) { if_(step[0] > 0, [&] { add_one(all); }); })(cpu(), items, std::span(steps));
  const double added = megabytes("VmHWM:") - before;
  EXPECT_LT(added, 100);
  std::cout << "the launch added " << added << " MB\n";
}

TEST_F(ProcessMemory, LaunchOnAFlatGigabyteAddsLittle) {
  in_fresh_process([] {
    std::vector<std::uint8_t> items(1 << 30);
    expect_launch_adds_little(items);
    EXPECT_EQ(items.back(), 1);
  });
}

TEST_F(ProcessMemory, LaunchOnAGigabyteOfShortRowsAddsLittle) {
  in_fresh_process([] {
    std::vector rows(1 << 22, std::vector<float>(64));
    expect_launch_adds_little(rows);
    EXPECT_EQ(rows.back().back(), 1);
  });
}

TEST_F(ProcessMemory, LaunchOnAGigabyteOfRowsWithAnAllocatorAddsLittle) {
  in_fresh_process([] {
    std::pmr::vector<std::pmr::vector<double>> rows(1 << 10, std::pmr::vector<double>(1 << 17));
    expect_launch_adds_little(rows);
    EXPECT_EQ(rows.back().back(), 1);
  });
}

} // namespace
} // namespace ravel::test
