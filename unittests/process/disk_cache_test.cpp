#include "unittests/process/fresh_process.h"

#include <bit>
#include <filesystem>
#include <fstream>
#include <future>

#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ravel::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

/// Whether a new kernel that adds `step` found its code on disk. Its result is checked either way.
bool adding_hits(int step = 1, Device device = cpu(), const Options &options = {}) {
  const auto add = [step](Value items) { parallel(items.size(), [&](Value i) { items[i] += step; }); };
  std::vector<int> items = counting(37);
  const bool hit = profile(Kernel("add", {"items"}, add, options), device, items).from_disk;
  EXPECT_EQ(items, counting(37, step));
  return hit;
}

std::string contents(const fs::path &file) {
  std::ifstream stream(file, std::ios::binary);
  return {std::istreambuf_iterator(stream), {}};
}

void overwrite(const fs::path &file, const std::string &bytes) { std::ofstream(file, std::ios::binary) << bytes; }

/// Each test starts with no cache folder, inside that of the whole run.
class DiskCache : public testing::Test {
protected:
  DiskCache() {
    on_warning([this](const std::string &text) { warnings.push_back(text); });
  }
  ~DiskCache() override {
    on_warning({});
    fs::remove_all(folder);
  }

  std::vector<fs::path> entries() const {
    std::vector<fs::path> found;
    std::error_code absent;
    for (const fs::path &file : fs::directory_iterator(folder, absent))
      if (file.filename().string().starts_with("llvmcache-"))
        found.push_back(file);
    return found;
  }

  /// Stores an entry, lets `damage` at it, and expects that it is made again.
  void expect_repair(detail::FunctionRef<void(const fs::path &)> damage) const {
    adding_hits();
    ASSERT_THAT(entries(), SizeIs(1));
    damage(entries().front());
    EXPECT_FALSE(adding_hits());
    EXPECT_TRUE(adding_hits());
  }

  /// In a test's fresh process, the variable names the test's own folder already.
  static fs::path own_folder() {
    const fs::path outer = std::getenv("RAVEL_CACHE_DIR");
    return outer.filename() == "own" ? outer : outer / "own";
  }

  const fs::path folder = own_folder();
  std::vector<std::string> warnings;

private:
  ScopedVariable variable_{"RAVEL_CACHE_DIR", folder};
};

TEST_F(DiskCache, ServesAnotherProcess) {
  const auto launch = [](bool hits) {
    const Kernel kernel("grow", {"x"}, [](Value x) { parallel(x.size(), [&](Value i) { x[i] = exp(x[i]); }); });
    for (const Device &device : {cpu(), best_device()}) {
      std::vector<float> x(37, 1);
      const Profile launched = profile(kernel, device, x);
      EXPECT_THAT(x, testing::Each(testing::FloatNear(2.7182817f, 1e-6f)));
      if (launched.compiled) {
        EXPECT_EQ(launched.from_disk, hits) << device.name();
        EXPECT_EQ(occurrences(launched.text(), "disk cache"), hits ? 1 : 0);
      }
    }
  };
  in_fresh_process([&] { launch(false); });
  launch(true);
}

TEST_F(DiskCache, SparesTheDriversCompilerToo) {
  if (best_device().name().find("simulator") == std::string::npos)
    GTEST_SKIP() << "this test needs the simulator";
  void *simulator = dlopen(std::getenv("RAVEL_CUDA_DRIVER"), RTLD_NOW);
  const auto set_option = reinterpret_cast<int (*)(const char *, long long)>(dlsym(simulator, "ptxsim_set_option"));
  EXPECT_FALSE(adding_hits(1, cuda()));
  EXPECT_THAT(entries(), SizeIs(2));

  set_option("jit_failure", 221);
  EXPECT_TRUE(adding_hits(1, cuda()));
  EXPECT_EQ(error_of([] { adding_hits(2, cuda()); }).fault(), Fault::driver);
  set_option("jit_failure", 0);
  // A cubin for another GPU is not even looked at.
  set_option("sm", 120);
  const std::size_t before = entries().size();
  EXPECT_TRUE(adding_hits(1, cuda()));
  EXPECT_THAT(entries(), SizeIs(before + 1));
  set_option("sm", 90);
}

TEST_F(DiskCache, CodeWithLinesIsMadeAnewAndNamesItsSource) {
  const unsigned line = __LINE__ + 2;
  const auto body = [](Value items) {
    parallel(items.size(), [&](Value i) { items[i] = cast<int>(exp2(cast<float>(items[i]))); });
  };
  std::vector<int> items{1, 3};
  const auto ptx = [&] { return Kernel("k", {"items"}, body).specialize(Target::cuda(90), items).text(Stage::ptx); };
  const std::string plain = ptx();
  EXPECT_THAT(plain, testing::Not(HasSubstr(".loc")));
  {
    const ScopedVariable lines("RAVEL_LINE_INFO", "1");
    EXPECT_THAT(ptx(), testing::AllOf(testing::ContainsRegex("\\.loc\t[0-9]+ " + std::to_string(line) + " "),
                                      HasSubstr("disk_cache_test.cpp"), testing::Not(HasSubstr(", debug"))));
    Kernel("k", {"items"}, body)(best_device(), items);
    EXPECT_THAT(items, ElementsAre(2, 8));
  }
  EXPECT_EQ(ptx(), plain);
}

TEST_F(DiskCache, HoldsPtxForEachArchitecture) {
  const auto ptx = [](int sm) {
    return Kernel("increment", {"items"}, add_one).specialize(Target::cuda(sm), counting(3)).text(Stage::ptx);
  };
  const std::string first = ptx(80);
  const std::size_t before = entries().size(); // an open GPU of that kind adds its machine code
  EXPECT_THAT(ptx(87), HasSubstr(".target sm_87"));
  EXPECT_EQ(ptx(80), first);
  EXPECT_THAT(entries(), SizeIs(before + 1));
}

TEST_F(DiskCache, EightProcessesFillOneColdCache) {
  in_fresh_process([&] {
    constexpr int kernels = 6;
    for (int process = 0; process < 8; ++process)
      if (fork() == 0) {
        for (int step = 1; step <= kernels; ++step)
          adding_hits(step);
        exit_with_verdict();
      }
    for (int status = 0; wait(&status) > 0;)
      EXPECT_EQ(status, 0);
    EXPECT_THAT(entries(), SizeIs(kernels));
    for (int step = 1; step <= kernels; ++step)
      EXPECT_TRUE(adding_hits(step));
  });
}

TEST_F(DiskCache, IsFilledAheadOfALaunchByAnotherThread) {
  const Kernel increment("increment", {"items"}, add_one);
  std::vector<int> items = counting(37);
  std::async(std::launch::async, [&] { increment.specialize(cpu().target(), items); }).get();
  EXPECT_THAT(entries(), SizeIs(1));
  EXPECT_FALSE(profile(increment, cpu(), items).compiled);
}

TEST_F(DiskCache, MissesAfterAnyChangeToTheCode) {
  const std::atomic<bool> flag = false;
  for (const bool is_stored : {false, true}) {
    EXPECT_EQ(adding_hits(1), is_stored);
    EXPECT_EQ(adding_hits(2), is_stored);
    EXPECT_EQ(adding_hits(1, cpu({.isa = Isa::sse})), is_stored);
    EXPECT_EQ(adding_hits(1, cpu(), {.floats = Floats::fast_math}), is_stored);
    EXPECT_EQ(adding_hits(1, cpu(), {.vectorize = Vectorize::never}), is_stored);
    EXPECT_EQ(adding_hits(1, cpu(), {.interrupt = &flag}), is_stored);
  }
}

TEST_F(DiskCache, TellsLayoutsApart) {
  const std::vector<Point> points(37, {1, 2, 3});
  for (const auto &[name, layout] : every_layout()) {
    Array items = to(cpu(), points, layout);
    Kernel("increment", {"items"}, add_one)(cpu(), items);
    EXPECT_THAT(items.as<std::vector<Point>>(), testing::Each(Point{2, 3, 4})) << name;
  }
}

TEST_F(DiskCache, TellsConstantsApartThatPrintAlike) {
  for (const std::uint32_t nan : {0x7fc00001U, 0x7fc00002U}) {
    std::vector<float> out(1);
    Kernel("fill", {"out"}, [nan](Value items) { items[0] = std::bit_cast<float>(nan); })(cpu(), out);
    EXPECT_EQ(std::bit_cast<std::uint32_t>(out[0]), nan);
  }
}

TEST_F(DiskCache, StoredCodeFailsWithTheNamesOfItsNewKernel) {
  const auto past_the_end = [](Value items) { items[items[0]] = 1; };
  for (const std::string name : {"first", "second"}) {
    std::vector<int> items{5};
    const Error error = error_of([&] { Kernel(name, {name + "_items"}, past_the_end)(cpu(), items); });
    EXPECT_EQ(error.kernel(), name);
    EXPECT_THAT(paths_of(error.diagnostics()), ElementsAre(name + "_items"));
  }
  EXPECT_THAT(entries(), SizeIs(1));
}

TEST_F(DiskCache, StoredCodeWatchesTheFlagOfItsNewKernel) {
  std::atomic<bool> first = false;
  std::atomic<bool> second = false;
  EXPECT_FALSE(adding_hits(1, cpu(), {.interrupt = &first}));
  first = true;
  EXPECT_TRUE(adding_hits(1, cpu(), {.interrupt = &second}));
  first = false;
  second = true;
  EXPECT_EQ(error_of([&] { adding_hits(1, cpu(), {.interrupt = &second}); }).fault(), Fault::interrupted);
}

TEST_F(DiskCache, ReplacesAnEntryThatIsCutShortOrTooLong) {
  adding_hits();
  const std::uintmax_t whole = fs::file_size(entries().front());
  for (const std::uintmax_t size : {0UL, 7UL, 16UL, whole / 2, whole - 1, whole + 1, 1UL << 36})
    expect_repair([&](const fs::path &entry) { fs::resize_file(entry, size); });
}

TEST_F(DiskCache, ReplacesAnEntryWithOneBitChanged) {
  for (int eighth = 0; eighth <= 8; ++eighth)
    expect_repair([&](const fs::path &entry) {
      std::string bytes = contents(entry);
      bytes[(bytes.size() - 1) * eighth / 8] ^= 1;
      overwrite(entry, bytes);
    });
}

TEST_F(DiskCache, ReplacesAnEntryThatWasMadeForAnotherProcessor) {
  adding_hits(1, cpu({.isa = Isa::sse}));
  const std::string other = contents(entries().front());
  fs::remove_all(folder);
  expect_repair([&](const fs::path &entry) { overwrite(entry, other); });
}

TEST_F(DiskCache, ReplacesAnEntryThatIsNotAPrivateFile) {
  expect_repair([](const fs::path &entry) { fs::permissions(entry, fs::perms::others_write, fs::perm_options::add); });
  expect_repair([&](const fs::path &entry) {
    fs::rename(entry, folder / "elsewhere");
    fs::create_symlink("elsewhere", entry);
  });
  expect_repair([](const fs::path &entry) {
    fs::remove(entry);
    mkfifo(entry.c_str(), 0600);
  });
}

TEST_F(DiskCache, IsPrivateToItsUser) {
  const mode_t before = umask(0);
  adding_hits();
  umask(before);
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(entries().at(0)).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(DiskCache, DoesNotTrustAFolderThatOthersCanWriteTo) {
  adding_hits();
  for (const fs::perms others : {fs::perms::group_write, fs::perms::others_write}) {
    fs::permissions(folder, fs::perms::owner_all | others);
    EXPECT_FALSE(adding_hits(1));
    EXPECT_FALSE(adding_hits(2));
  }
  EXPECT_THAT(entries(), SizeIs(1));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("can write to " + folder.string())));
}

TEST_F(DiskCache, AFolderThatCannotBeMadeCostsOnlyTime) {
  overwrite(folder, "a file is in the way");
  const ScopedVariable below("RAVEL_CACHE_DIR", folder / "below");
  EXPECT_FALSE(adding_hits());
  EXPECT_FALSE(adding_hits());
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(DiskCache, AReadOnlyFolderStillServes) {
  adding_hits(1);
  fs::permissions(folder, fs::perms::owner_write, fs::perm_options::remove);
  EXPECT_TRUE(adding_hits(1));
  EXPECT_FALSE(adding_hits(2));
  fs::permissions(folder, fs::perms::owner_all);
}

TEST_F(DiskCache, ALimitOnFileSizeCostsOnlyTime) {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit none{0, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &none);
  adding_hits();
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_THAT(entries(), IsEmpty());
}

TEST_F(DiskCache, AFullDiskCostsOnlyTime) {
  // A file system of one page, which only the child sees.
  const auto mount_small_disk = [&] {
    return unshare(CLONE_NEWNS) == 0 && mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
           mount("small", folder.c_str(), "tmpfs", 0, "size=4k,mode=700") == 0;
  };
  fs::create_directory(folder);
  if (status_of_child([&] { std::_Exit(mount_small_disk() ? 0 : 1); }) != 0)
    GTEST_SKIP() << "this user may not mount a file system";
  in_fresh_process([&] {
    ASSERT_TRUE(mount_small_disk());
    overwrite(folder / "filling", std::string(4096, 'f'));
    adding_hits();
    EXPECT_THAT(entries(), IsEmpty());
    fs::remove(folder / "filling");
    adding_hits();
    EXPECT_TRUE(adding_hits());
  });
}

TEST_F(DiskCache, AProcessThatIsKilledWhileItWritesSpoilsNothing) {
  in_fresh_process([&] {
    adding_hits(0);
    for (const int moment : {DN_CREATE, DN_MODIFY, DN_RENAME}) {
      const int status = status_of_child([&] {
        // The system sends the signal as soon as that happens to a file in the folder.
        const int watched = open(folder.c_str(), O_RDONLY);
        fcntl(watched, F_SETSIG, SIGKILL);
        EXPECT_EQ(fcntl(watched, F_NOTIFY, moment), 0);
        adding_hits(moment);
      });
      EXPECT_EQ(status, SIGKILL);
      EXPECT_EQ(adding_hits(moment), moment == DN_RENAME);
      EXPECT_TRUE(adding_hits(moment));
    }
  });
}

TEST_F(DiskCache, KeepsToItsSizeAndLeavesOtherFilesAlone) {
  const ScopedVariable limit("RAVEL_CACHE_SIZE", "32K");
  adding_hits(1);
  overwrite(folder / "notes.txt", std::string(1 << 16, 'n'));
  const fs::path draft = entries().front().string() + ".of.a.killed.process";
  overwrite(draft, std::string(1 << 15, 'd'));
  for (int step = 2; step < 40; ++step) {
    adding_hits(step);
    std::uintmax_t bytes = 0;
    for (const fs::path &entry : entries())
      bytes += fs::file_size(entry);
    ASSERT_LE(bytes, 32 << 10);
  }
  EXPECT_TRUE(adding_hits(39));
  EXPECT_FALSE(adding_hits(2));
  EXPECT_FALSE(fs::exists(draft));
  EXPECT_TRUE(fs::exists(folder / "notes.txt"));
}

TEST_F(DiskCache, CanBeTurnedOff) {
  adding_hits(1, cpu(), {.disk_cache = false});
  for (const char *size : {"0", "0M", "lots", "500", "-1G"}) {
    const ScopedVariable limit("RAVEL_CACHE_SIZE", size);
    adding_hits();
  }
  EXPECT_FALSE(fs::exists(folder));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("'lots' and not a size"), HasSubstr("'500'"), HasSubstr("'-1G'")));
  adding_hits();
  EXPECT_FALSE(adding_hits(1, cpu(), {.disk_cache = false}));
}

TEST_F(DiskCache, LiesInTheUsersCacheFolderByDefault) {
  const ScopedVariable chosen("RAVEL_CACHE_DIR", "");
  const ScopedVariable home("HOME", folder / "home");
  for (const std::string &caches : {(folder / "caches").string(), std::string("relative")}) {
    const ScopedVariable variable("XDG_CACHE_HOME", caches);
    EXPECT_FALSE(adding_hits());
  }
  EXPECT_FALSE(fs::is_empty(folder / "caches/ravel"));
  EXPECT_FALSE(fs::is_empty(folder / "home/.cache/ravel"));
}

} // namespace
} // namespace ravel::test
