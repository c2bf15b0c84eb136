#include "unittests/support/devices.h"

#include <ravel/grid.h>
#include <ravel/print.h>

#include <numeric>

namespace ravel::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;

struct Pair {
  float weight;
  std::array<std::int16_t, 2> ids;
  bool operator==(const Pair &) const = default;
};
RAVEL_STRUCT(Pair, weight, ids);

std::vector<int> counting(int size, int first = 0) {
  std::vector<int> numbers(size);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

TEST_P(EveryDevice, TheClassicCopyHasNoCheckLeftAndTouchesEachItemOnce) {
  const Kernel add = kernel({"dest", "src", "n", "threads"}, [](Value dest, Value src, Value n, Value threads) {
    grid((n + threads - 1) / threads, threads, [&] {
      const Value i = block_index() * block_size() + thread_index();
      if_(i < n, [&] { dest[i] += src[i]; });
    });
  });
  for (const int threads : {1, 7, 32, 100, 1024})
    for (const int n : {0, 1, 33, 1025}) {
      std::vector<int> dest(n, 5);
      add(device(), dest, counting(n), n, threads);
      EXPECT_EQ(dest, counting(n, 5)) << n << " items in blocks of " << threads;
    }
  std::vector<int> dest(100);
  EXPECT_THAT(add.specialize(device().target(), dest, counting(100), 100, 32).text(Stage::leaf_ir),
              AllOf(Not(HasSubstr("check_index")), Not(HasSubstr("atomic")), Not(HasSubstr("assertion"))));
  EXPECT_EQ(error_of([&] { add(device(), dest, counting(100), 101, 32); }).fault(), Fault::out_of_range);
  for (const int threads : {-1, 1025})
    EXPECT_THAT(error_of([&] { add(device(), dest, counting(100), 100, threads); }).what(),
                HasSubstr("from 1 to 1024 threads"));
}

TEST_P(EveryDevice, ThreadsKnowTheirPlaceOnThreeAxes) {
  std::vector<std::int64_t> cells(std::size_t{6} * 10 * 9);
  kernel({"cells"}, [](Value out) {
    grid({3, 2, 2}, {3, 5, 3}, [&] {
      const Value width = grid_size(0) * block_size(0);
      const Value height = grid_size(1) * block_size(1);
      out[(global_index(2) * height + global_index(1)) * width + global_index(0)] =
          1000 * warp_index() + lane_index() + 100 * block_index(1);
    });
  })(device(), cells);
  for (int at = 0; at < std::ssize(cells); ++at) {
    const int number = at % 9 % 3 + 3 * (at / 9 % 10 % 5 + 5 * (at / 90 % 3));
    ASSERT_EQ(cells[at], 1000 * (number / 32) + number % 32 + 100 * (at / 9 % 10 / 5)) << at;
  }
}

TEST_P(EveryDevice, AChosenBlockSizeCoversEveryItem) {
  std::vector<int> items = counting(3000);
  std::vector<std::int64_t> size(1);
  kernel({"a", "size"}, [](Value a, Value chosen) {
    grid_over(a.size(), [&] {
      if_(global_index() >= a.size(), [] { continue_(); });
      a[global_index()] += 1;
      if_(global_index() == 0, [&] { chosen[0] = block_size(); });
    });
  })(device(), items, size);
  EXPECT_EQ(items, counting(3000, 1));
  EXPECT_THAT(size[0], testing::AnyOf(32, 64, 128, 256, 512, 1024));
}

TEST_P(EveryDevice, RecordsCrossABarrierInSharedMemory) {
  std::vector<Pair> pairs(33);
  for (std::int16_t i = 0; i < 33; ++i)
    pairs[i] = {static_cast<float>(i), {i, 7}};
  std::vector<Pair> expected = pairs;
  std::reverse(expected.begin(), expected.begin() + 32);
  expected[32] = {}; // its partner has no item, and shared memory starts as zeros
  kernel({"a"}, [](Value a) {
    grid_over(a.size(), 32, [&] {
      const Place tile = shared<Pair>({32});
      const Value i = global_index();
      if_(i < a.size(), [&] { tile[thread_index()] = a[i]; });
      barrier();
      if_(i < a.size(), [&] { a[i] = tile[31 - thread_index()]; });
    });
  })(device(), pairs);
  EXPECT_EQ(pairs, expected);
}

TEST_P(EveryDevice, VariablesLiveThroughALoopOfBarriers) {
  const Kernel scan = kernel({"a", "threads"}, [](Value a, Value threads) {
    grid_over(a.size(), threads, [&] {
      const Place sums = shared<int>({1024});
      const Value t = thread_index();
      const Value before = a[global_index()];
      Var total = before;
      Var distance = std::int64_t{1};
      while_([&] { return distance < block_size(); },
             [&] {
               sums[t] = total;
               barrier();
               if_(t >= distance, [&] { total += sums[t - distance]; });
               barrier();
               distance *= 2;
             });
      a[global_index()] = total - before;
    });
  });
  for (const int threads : {1, 5, 64, 130}) {
    std::vector<int> items = counting(3 * threads);
    std::vector<int> expected = items;
    for (auto block = expected.begin(); block != expected.end(); block += threads)
      std::exclusive_scan(block, block + threads, block, 0);
    scan(device(), items, threads);
    EXPECT_EQ(items, expected) << threads;
  }
}

TEST_P(EveryDevice, AThreadMaySkipWhatFollowsItsLastBarrier) {
  std::vector<int> totals(40);
  kernel({"out"}, [](Value out) {
    grid(2, 20, [&] {
      Var total = 0;
      for_(3, [&](Value round) {
        if_((block_index() == 1) & (round == 2), [] { break_(); });
        barrier();
        total += 1;
        if_(thread_index() % 2 == 0, [] { continue_(); });
        total += 10;
      });
      out[global_index()] = total;
    });
  })(device(), totals);
  for (int i = 0; i < 40; ++i)
    EXPECT_EQ(totals[i], (i < 20 ? 3 : 2) * (i % 2 == 0 ? 1 : 11)) << i;
}

TEST_P(EveryDevice, ABarrierThatOnlySomeThreadsReachIsRefusedWithItsLine) {
  const auto refused_line = [&](auto body) {
    std::vector<int> a(64);
    const Error error = error_of([&] { kernel({"a"}, [=](Value x) { grid(1, 64, [&] { body(x); }); })(device(), a); });
    EXPECT_EQ(error.fault(), Fault::race) << error.what();
    return static_cast<int>(error.diagnostics().front().line);
  };
  const int line = __LINE__ + 1;
  const auto wait = [] { barrier(); };
  EXPECT_EQ(refused_line([=](Value) { if_(thread_index() < 32, wait); }), line);
  EXPECT_EQ(refused_line([=](Value a) { for_(a[thread_index()], [=](Value) { wait(); }); }), line);
  EXPECT_EQ(refused_line([=](Value) {
              if_(thread_index() > 3, [] { continue_(); });
              wait();
            }),
            line);
  EXPECT_EQ(refused_line([=](Value a) {
              for_(4, [&](Value) {
                wait();
                if_(a[thread_index()] > 0, [] { break_(); });
              });
            }),
            line);
  EXPECT_EQ(refused_line([](Value a) { if_(thread_index() < 31, [&] { a[0] = shuffle(a[1], 0); }); }), __LINE__);
}

TEST_P(EveryDevice, AFailedCheckBeforeABarrierIsReportedAndNothingHangs) {
  std::vector<int> a = counting(33);
  const Kernel broken = kernel({"a"}, [](Value x) {
    grid_over(x.size(), 32, [&] {
      const Place pending = shared<int>({1});
      const Value item = x[global_index() - 1];
      while_([&] { return pending[0] == 0; },
             [&] {
               barrier();
               if_(thread_index() == 0, [&] { pending[0] = 1; });
               barrier();
             });
      x[global_index()] = shuffle_down(item, 1);
    });
  });
  EXPECT_EQ(error_of([&] { broken(device(), a); }).fault(), Fault::out_of_range);
}

TEST_P(EveryDevice, LanesShuffleAndVote) {
  constexpr int threads = 40;
  std::vector<std::array<std::int64_t, 7>> seen(threads);
  kernel({"out"}, [](Value out) {
    grid(1, {8, 5}, [&] {
      const Value t = thread_index(1) * 8 + thread_index(0);
      const Value wide = t * (1L << 33);
      out[t] = fixed_array({shuffle(wide, 42) >> 33, shuffle_up(t, 3), shuffle_down(record({{"t", t}}), 3)["t"],
                            shuffle_xor(t, 12), cast<std::int64_t>(ballot(t % 3 == 0)),
                            cast<std::int64_t>(vote_any(t == 39)), cast<std::int64_t>(vote_all(t > 5))});
    });
  })(device(), seen);
  for (int t = 0; t < threads; ++t) {
    const int end = t < 32 ? 32 : threads;
    EXPECT_THAT(seen[t], ElementsAre(t < 32 ? 10 : 39, t % 32 < 3 ? t : t - 3, t + 3 < end ? t + 3 : t,
                                     (t ^ 12) < end ? t ^ 12 : t, t < 32 ? 0x49249249 : 0x92, t >= 32, t >= 32))
        << t;
  }
}

TEST_P(EveryDevice, ABlockSumsThroughItsFirstWarp) {
  std::vector<double> total(1);
  kernel({"a", "total"}, [](Value a, Value out) {
    const auto warp_sum = [](const Value &own) {
      Var sum = own;
      for_(5, [&](Value step) { sum += shuffle_xor(sum, 1 << step); });
      return Value(sum);
    };
    grid_over(a.size(), 96, [&] {
      const Place partial = shared<double>({32});
      const Value i = global_index();
      const Value sum = warp_sum(if_(i < a.size(), [&] { return cast<double>(a[i]); }, [] { return 0.0; }));
      if_(lane_index() == 0, [&] { partial[warp_index()] = sum; });
      barrier();
      if_(thread_index() < 32, [&] {
        const Value whole = warp_sum(partial[thread_index()]);
        if_(thread_index() == 0, [&] { out[0] += whole; });
      });
    });
  })(device(), counting(1000), total);
  EXPECT_EQ(total[0], 499500);
}

TEST_P(EveryDevice, ThreadsCountInSharedMemory) {
  std::vector<float> bins(3);
  kernel({"bins"}, [](Value out) {
    grid(4, 50, [&] {
      const Place own = shared<float>({3});
      own[thread_index() % 3] += 0.5;
      barrier();
      if_(thread_index() < 3, [&] { out[thread_index()] += own[thread_index()]; });
    });
  })(device(), bins);
  EXPECT_THAT(bins, ElementsAre(34, 34, 32));
}

TEST_P(EveryDevice, NarrowSharedNumbersAreUpdatedBesideTheirNeighbours) {
  for (const Scalar type : {Scalar::u8, Scalar::i16, Scalar::f16}) {
    std::vector<float> found(3);
    kernel({"found"}, [type](Value out) {
      grid(1, 50, [&] {
        const Place own = shared(type, {3});
        if_(thread_index() == 7, [&] { own[1] = 5; });
        own[thread_index() % 2 * 2] += 1;
        barrier();
        if_(thread_index() < 3, [&] { out[thread_index()] = own[thread_index()]; });
      });
    })(device(), found);
    EXPECT_THAT(found, ElementsAre(25, 5, 25));
  }
}

TEST_P(EveryDevice, AtomicsGiveEachOldValueOnce) {
  constexpr int count = 100;
  std::vector<int> cells{0, -1, 0};
  std::vector<std::array<int, 3>> old(count);
  std::vector<float> sum{0};
  std::vector<float> old_sums(count);
  kernel({"cells", "old", "sum", "old_sums"}, [](Value c, Value out, Value s, Value sums) {
    parallel(out.size(), [&](Value i) {
      const Value mine = cast<int>(i);
      out[i] = fixed_array({atomic_add(c[0], 1), atomic_exchange(c[1], mine), compare_and_swap(c[2], 0, mine + 1)});
      sums[i] = atomic_add(s[0], 1);
    });
  })(device(), cells, old, sum, old_sums);
  std::array<std::vector<int>, 3> columns{{{}, {cells[1]}, {}}};
  for (const std::array<int, 3> &row : old)
    for (int k = 0; k < 3; ++k)
      columns[k].push_back(row[k]);
  EXPECT_THAT(columns[0], testing::UnorderedElementsAreArray(counting(count)));
  EXPECT_THAT(old_sums, testing::UnorderedElementsAreArray(counting(count)));
  EXPECT_THAT(columns[1], testing::UnorderedElementsAreArray(counting(count + 1, -1)));
  EXPECT_EQ(old[cells[2] - 1][2], 0);
  EXPECT_EQ(std::ranges::count(columns[2], cells[2]), count - 1);
}

TEST_P(EveryDevice, AKernelPrintsEvenIfItThenFails) {
  std::vector<std::string> lines;
  Options printing = options();
  printing.print = [&](const std::string &line) { lines.push_back(line); };
  const Kernel show(
      "show", {"a", "last"},
      [](Value a, Value last) {
        parallel(a.size(), [&](Value i) { if_(i > 0, [&] { print("{}: {}", {i, a[i]}); }); });
        print("last {}", {a[last]["weight"] > 1});
      },
      printing);
  const std::vector<Pair> pairs{{}, {0.1F, {-1, 2}}, {NAN, {3, 4}}};
  const auto each_item = [](auto... more) {
    return UnorderedElementsAre(R"(1: {"weight":0.1,"ids":[-1,2]})", R"(2: {"weight":NaN,"ids":[3,4]})", more...);
  };
  show(device(), pairs, 1);
  EXPECT_THAT(std::exchange(lines, {}), each_item("last false"));
  EXPECT_EQ(error_of([&] { show(device(), pairs, 3); }).fault(), Fault::out_of_range);
  EXPECT_THAT(lines, each_item());
}

TEST_P(EveryDevice, AReadStaysInsideTheBranchThatKeepsItInRange) {
  std::vector<int> sums(64);
  kernel({"sums", "a", "far"}, [](Value out, Value a, Value far) {
    parallel(out.size(), [&](Value i) {
      const Value at = i * far;
      for_(out.size(), [&](Value) { if_(at < a.size(), [&] { out[i] += a[at]; }); });
    });
  })(device(), sums, std::vector{2}, std::int64_t{1} << 40);
  EXPECT_EQ(sums[0], 128);
  EXPECT_THAT(std::span(sums).subspan(1), Each(0));
}

TEST(Grid, RefusesWhatNoTargetCanRun) {
  const auto message = [](auto body) -> std::string { return error_of([&] { Kernel("k", {}, body)(cpu()); }).what(); };
  EXPECT_THAT(message([] { barrier(); }), HasSubstr("only inside a grid"));
  EXPECT_THAT(message([] { grid(1, {32, 33}, [] {}); }), HasSubstr("1024 threads"));
  EXPECT_THAT(message([] { grid(1, 1, [] { shared<double>({100, 100}); }); }), HasSubstr("49152 bytes"));
  EXPECT_THAT(message([] { grid(1, 1, [] { shared<std::string>({1}); }); }), HasSubstr("cannot be in shared memory"));
  EXPECT_THAT(message([] { parallel(2, [](Value) { grid(1, 1, [] {}); }); }), HasSubstr("cannot start inside"));
  EXPECT_THAT(message([] { grid(1, 9, [] { shared<int>({8})[thread_index()] = 1; }); }),
              AllOf(HasSubstr("shared"), HasSubstr("index 8 is out of range")));
}

} // namespace
} // namespace ravel::test
