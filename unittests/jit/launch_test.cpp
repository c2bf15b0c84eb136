// Launching: caching, threads, and sizes at the limits.

#include "unittests/support/samples.h"

#include <future>
#include <latch>
#include <thread>

namespace ravel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

void fill(Value out, Value x) {
  parallel(out.size(), [&](Value i) { out[i] = x; });
}

TEST_P(EveryDevice, ThousandValuesOfAScalarCompileOnce) {
  const Kernel set = kernel({"out", "x"}, fill);
  std::vector<int> out(1);
  for (int x = 0; x < 1000; ++x) {
    set(device(), out, x);
    ASSERT_EQ(out[0], x);
  }
  EXPECT_EQ(set.compilations(), 1);
}

TEST_P(EveryDevice, ChangedCaptureNeverRunsStaleCode) {
  int offset = 1;
  std::function<Value(Value)> helper = [](Value x) { return x * 2; };
  const Kernel apply = kernel({"x"}, [&](Value x) { return helper(x) + offset; });
  EXPECT_EQ(apply(device(), 10).as<int>(), 21);
  offset = 2;
  EXPECT_EQ(apply(device(), 10).as<int>(), 22);
  helper = [](Value x) { return x * x; };
  EXPECT_EQ(apply(device(), 10).as<int>(), 102);
  EXPECT_EQ(apply(device(), 5).as<int>(), 27);
  EXPECT_EQ(apply.compilations(), 3);
}

TEST(Recompiling, GivesOneWarningThatNamesWhatChanges) {
  std::vector<std::string> warnings;
  on_warning([&](const std::string &text) { warnings.push_back(text); });
  int scale = 0;
  const Kernel captures("captures", {"x"}, [&](Value x) { return x * scale; });
  const Kernel constants("constants", {"out", "level"}, fill);
  std::vector<int> out(1);
  for (scale = 2; scale < 24; ++scale) {
    EXPECT_EQ(captures(cpu(), 2).as<int>(), 2 * scale);
    constants(cpu(), out, constant(scale));
    EXPECT_EQ(out[0], scale);
  }
  on_warning({});
  EXPECT_THAT(warnings,
              ElementsAre(HasSubstr("captured value that is used at " __FILE__), HasSubstr("constant 'level'")));
}

TEST(Recompiling, KeepsTheFirstAndTheLatestOfManyConstants) {
  const Kernel identity("identity", {"x"}, [](Value x) { return x; });
  on_warning([](const std::string &) {});
  for (int x = 0; x < 400; ++x)
    ASSERT_EQ(identity(cpu(), constant(x)).as<int>(), x);
  on_warning({});
  for (const int x : {0, 63, 300, 399})
    EXPECT_EQ(identity(cpu(), constant(x)).as<int>(), x);
  EXPECT_EQ(identity.compilations(), 400);
  EXPECT_EQ(identity(cpu(), constant(100)).as<int>(), 100);
  EXPECT_EQ(identity.compilations(), 401);
}

TEST(RepeatedLaunch, NoticesEachChangeInItsArguments) {
  const Kernel shift("shift", {"out", "in", "by"}, [](Value out, Value in, Value by) {
    parallel(out.size(), [&](Value i) { out[i] = in[i + by] + 10; });
  });
  std::vector<int> numbers = counting(8);
  std::vector<int> results(3);
  const auto view = [](std::vector<int> &of, std::int64_t count, std::int64_t stride) {
    return View<int, 1>(of.data(), {count}, {stride});
  };
  const auto shifted = [&](std::int64_t count, std::int64_t stride, int by) {
    shift(cpu(), view(results, 3, 1), view(numbers, count, stride), by);
    return results;
  };
  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT(shifted(4, 1, 1), ElementsAre(11, 12, 13));
    EXPECT_THAT(shifted(4, 2, 1), ElementsAre(12, 14, 16));
    EXPECT_EQ(error_of([&] { shifted(4, 2, 2); }).fault(), Fault::out_of_range);
    EXPECT_THAT(shifted(4, 1, 1), ElementsAre(11, 12, 13));
    EXPECT_EQ(error_of([&] { shift(cpu(), view(numbers, 3, 1), view(numbers, 4, 1), 1); }).fault(), Fault::overlap);
    EXPECT_EQ(error_of([&] { shifted(3, 1, 1); }).fault(), Fault::out_of_range);
  }
}

TEST(RepeatedLaunch, GoesOnWhileAnotherThreadTracesTheKernel) {
  static std::latch *tracing = nullptr;
  static std::latch *launched = nullptr;
  std::latch first(1);
  std::latch second(1);
  tracing = &first;
  launched = &second;
  const Kernel twice("twice", {"x"}, [](Value x) {
    if (x.type() == type_of<double>()) {
      tracing->count_down();
      launched->wait();
    }
    return x + x;
  });
  twice(cpu(), 1);
  std::future<void> ahead = std::async(std::launch::async, [&] { twice.specialize(Target::cpu(), 1.0); });
  tracing->wait();
  EXPECT_EQ(twice(cpu(), 2).as<int>(), 4);
  launched->count_down();
  ahead.get();
}

TEST_P(EveryDevice, EightThreadsShareOneCompilation) {
  const Kernel increment = kernel({"items"}, add_one);
  std::vector<std::vector<int>> each(8, counting(37));
  {
    std::vector<std::jthread> threads;
    threads.reserve(each.size());
    for (std::vector<int> &items : each)
      threads.emplace_back([&] {
        for (int launch = 0; launch < 20; ++launch)
          increment(device(), items);
      });
  }
  EXPECT_THAT(each, testing::Each(counting(37, 20)));
  EXPECT_EQ(increment.compilations(), 1);
}

TEST_P(EveryDevice, KernelCompiledOnOneThreadRunsOnAnother) {
  const Kernel increment = kernel({"items"}, add_one);
  Array items = to(device(), counting(3));
  std::thread([&] { increment.specialize(device().target(), items); }).join();
  std::thread([&] { increment(device(), items); }).join();
  EXPECT_EQ(items.as<std::vector<int>>(), counting(3, 1));
  EXPECT_EQ(increment.compilations(), 1);
}

TEST_P(EveryDevice, ElementsThatAreNotWrittenKeepTheirValues) {
  std::vector<int> items = counting(7);
  kernel({"a"}, [](Value a) { parallel(a.size(), [&](Value i) { if_(i % 2 == 0, [&] { a[i] = -1; }); }); })(device(),
                                                                                                            items);
  EXPECT_THAT(items, ElementsAre(-1, 1, -1, 3, -1, 5, -1));

  const Kernel first = kernel({"a", "n"}, [](Value a, Value n) { parallel(n, [&](Value i) { a[i] = cast<int>(n); }); });
  for (const int count : {7, 4, 0})
    first(device(), items, count);
  EXPECT_THAT(items, ElementsAre(4, 4, 4, 4, 7, 7, 7));

  kernel({"a"}, [](Value a) {
    for_(a.size(), [&](Value i) {
      a[i] = 0;
      if_(i == 1, [] { break_(); });
    });
  })(device(), items);
  EXPECT_THAT(items, ElementsAre(0, 0, 4, 4, 7, 7, 7));
}

TEST_P(EveryDevice, LongAxisReachesEveryItemOnceInEitherPosition) {
  const Kernel increment =
      kernel({"g"}, [](Value g) { parallel({g.extent(0), g.extent(1)}, [&](Value i, Value j) { g(i, j) += 1; }); });
  std::vector<int> cells(65'536);
  increment(device(), View<int, 2>(cells.data(), {1, 65'536}));
  increment(device(), View<int, 2>(cells.data(), {65'536, 1}));
  EXPECT_TRUE(cells == std::vector(65'536, 2));
}

TEST(LargeIndexSpace, MoreThanTwoToThe32IterationsRunOnce) {
  constexpr std::uint64_t count = (1ULL << 32) + 5;
  const Kernel total("total", {"n"}, [](Value n) { return sum(n, [](Value i) { return cast<std::uint64_t>(i); }); });
  EXPECT_EQ(total(cpu(), std::int64_t{count}).as<std::uint64_t>(), (count - 1) / 2 * count);
}

/// Column `k` is named `ck`, and holds `k`, `k + 1` and so on.
Array many_columns(int count, int rows) {
  std::vector<Column> all;
  all.reserve(count);
  for (int k = 0; k < count; ++k)
    all.push_back({"c" + std::to_string(k), to(cpu(), counting(rows, k))});
  return zip(all);
}

void add_first_and_last(Value out, Value table) {
  parallel(out.size(), [&](Value i) { out[i] = table[i]["c0"] + table[i][fields(table[i]).back()]; });
}

void add_all(Value out, Value table) {
  parallel(out.size(), [&](Value i) {
    Var total = 0;
    for (const std::string &name : fields(table[i]))
      total += table[i][name];
    out[i] = total;
  });
}

void check_columns(Device device, const Options &options, int count) {
  const Array table = to(device, many_columns(count, 19));
  std::vector<int> out(19);
  Kernel("two", {"out", "table"}, add_first_and_last, options)(device, out, table);
  for (int i = 0; i < 19; ++i)
    EXPECT_EQ(out[i], 2 * i + count - 1);
  Kernel("all", {"out", "table"}, add_all, options)(device, out, table);
  for (int i = 0; i < 19; ++i)
    EXPECT_EQ(out[i], count * i + count * (count - 1) / 2);
}

TEST_P(EveryDevice, SixHundredColumns) { check_columns(device(), options(), 600); }

// Few buffers are compared pair by pair, and many after sorting.
TEST(ManyColumns, OverlapIsFoundAmongAnyNumber) {
  const Kernel increment("increment", {"table"}, add_one);
  for (const int count : {2, 16, 17, 70}) {
    std::vector<int> numbers(4 * count);
    const auto table = [&](int last_start) {
      std::vector<Column> all;
      all.reserve(count);
      for (int k = 0; k < count; ++k) {
        int *first = &numbers[k + 1 < count ? 4 * (count - 1 - k) : last_start];
        all.push_back({"c" + std::to_string(k), wrap(Scalar::i32, Layout::soa(), {first}, {4})});
      }
      return zip(all);
    };
    increment(cpu(), table(0));
    EXPECT_EQ(error_of([&] { increment(cpu(), table(1)); }).fault(), Fault::overlap) << count;
    EXPECT_THAT(numbers, testing::Each(1));
  }
}

// Instruction selection is quadratic in the length of a block.
TEST(ManyColumns, AreCompiledInShortBlocks) {
  const Kernel all("all", {"out", "table"}, add_all);
  std::istringstream text(all.specialize(Target::cpu(), std::vector<int>(1), many_columns(1000, 1)).text(Stage::llvm));
  int length = 0;
  int longest = 0;
  for (std::string line; std::getline(text, line); longest = std::max(longest, length))
    length = line.empty() ? 0 : length + 1;
  EXPECT_LT(longest, 1000);
}

TEST(ManyColumns, FiveThousandOnTheCpu) { check_columns(cpu(), {}, 5'000); }
TEST_F(CudaDevice, FiveThousandColumns) { check_columns(cuda(), {}, 5'000); }

TEST(WideRecords, CodeFollowsTheFieldsThatAreUsed) {
  const Kernel by_place("two", {"out", "table"}, add_first_and_last);
  const Kernel by_snapshot("one", {"out", "table"}, [](Value out, Value table) {
    parallel(out.size(), [&](Value i) { out[i] = Value(table[i])["c3"]; });
  });
  std::vector<int> out(1);
  for (const Kernel &read : {by_place, by_snapshot}) {
    const auto operations = [&](int fields) {
      return occurrences(read.specialize(Target::cpu(), out, many_columns(fields, 1)).text(Stage::leaf_ir), "\n");
    };
    EXPECT_EQ(operations(100), operations(10));
    EXPECT_EQ(operations(1000), operations(10));
  }
}

TEST(LargeCode, ThousandsOfBranchesRunUnoptimizedWithAWarning) {
  constexpr int steps = 1500;
  const Kernel search("search", {"a"}, [](Value a) {
    parallel(a.size(), [&](Value i) {
      Var total = 0;
      for (int step = 0; step < steps; ++step) {
        if_(a[i] == step, [&] { a[i] = total, continue_(); });
        total += step;
      }
    });
  });
  std::vector<std::string> warnings;
  on_warning([&](const std::string &text) { warnings.push_back(text); });
  std::vector items{0, 4, steps - 1, steps};
  search.with({.disk_cache = false})(cpu(), items);
  on_warning({});
  EXPECT_THAT(items, ElementsAre(0, 6, (steps - 1) * (steps - 2) / 2, steps));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("'search' is not optimized")));
}

TEST(WideRecords, LongConstantLoopStaysALoop) {
  const Kernel iterate("iterate", {"x"}, [](Value x) {
    Var value = x;
    for_(4000, [&](Value) { value = value * value + 1; });
    return Value(value);
  });
  EXPECT_LT(occurrences(iterate.specialize(Target::cuda(90), 0.5f).text(Stage::ptx), "fma"), 50);
}

} // namespace
} // namespace ravel::test
