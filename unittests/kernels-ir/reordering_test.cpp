// What the compiler moves, merges or assumes must never show.

#include "unittests/kernels-ir/support.h"

namespace ravel::test {
namespace {

struct Triple {
  int x, y, z;
  bool operator==(const Triple &) const = default;
};
RAVEL_STRUCT(Triple, x, y, z);

TEST_P(EveryDevice, AFieldIsReadAsItWasJustWritten) {
  std::vector<Triple> items(many, {1, 2, 0});
  kernel({"p"}, [](Value p) {
    parallel(p.size(), [&](Value i) {
      p[i]["x"] = 0;
      p[i]["y"] += 1;
      p[i]["z"] = p[i]["x"] + p[i]["y"];
    });
  })(device(), items);
  EXPECT_THAT(items, Each(Triple{0, 3, 3}));
}

TEST_P(EveryDevice, AListIsNotReadAheadOfTheTestOfItsLength) {
  std::vector<Ints> rows{{1, 2, 3}, {}};
  std::vector<std::array<int, 3>> out(2);
  kernel({"out", "rows", "n"}, [](Value o, Value r, Value n) {
    parallel(o.size(), [&](Value i) { for_(n, [&](Value) { if_(r[i].size() == 3, [&] { o[i] = r[i]; }); }); });
  })(device(), out, rows, 2);
  EXPECT_THAT(out, ElementsAre(ElementsAre(1, 2, 3), ElementsAre(0, 0, 0)));
}

TEST_P(EveryDevice, NothingIsReadForALoopThatNeverRuns) {
  Ints out(many, 7);
  kernel({"out", "w"}, [](Value o, Value w) {
    parallel(o.size(), [&](Value i) {
      Var total = 0;
      for_(w.size() / 4, [&](Value j) { for_(4, [&](Value m) { total += w[j * m]; }); });
      o[i] = total;
    });
  })(device(), out, Ints{});
  EXPECT_THAT(out, Each(0));
}

TEST_P(EveryDevice, AShiftedLiteralIsNotNarrowedToTheCount) {
  const Kernel shift = kernel({"n", "small"}, [](Value n, Value small) {
    Var bits = 0U;
    bits |= 1U << small;
    return tuple({1ULL << n, bits});
  });
  using Both = std::tuple<std::uint64_t, std::uint32_t>;
  EXPECT_EQ(shift(device(), 63, std::uint8_t{20}).as<Both>(), Both(1ULL << 63, 1U << 20));
}

TEST_P(EveryDevice, ALoopThatAConditionKeepsFromRacingRuns) {
  const Kernel shift = kernel({"a", "n", "by"}, [](Value a, Value n, Value by) {
    const auto move = [&](Value i) { a[i] = a[i + by]; };
    if_(by >= n, [&] { parallel(n, move); }, [&] { for_(n, move); });
  });
  Ints items{1, 2, 3, 4};
  shift(device(), items, 3, 1);
  EXPECT_THAT(items, ElementsAre(2, 3, 4, 4));
}

TEST_P(EveryDevice, PaddedRowsWithLengthsInMemoryAreNoRace) {
  Ints items{5, 6, 7};
  kernel({"a", "lengths", "pitch"}, [](Value a, Value lengths, Value pitch) {
    parallel(lengths.size(), [&](Value i) {
      Var total = 1;
      for_(lengths[i], [&](Value j) { total += a[i * pitch + j]; });
      a[i * pitch] = total;
    });
  })(device(), items, Ints{1, 0, 1}, 1);
  EXPECT_THAT(items, ElementsAre(6, 1, 8));
}

TEST_P(EveryDevice, AnElementThatTheHostReadsAheadCannotBeWrittenThroughAnAlias) {
  std::array<int, 2> items{1, 2};
  const Kernel k = kernel({"a", "b", "j"}, [](Value a, Value b, Value j) {
    b[0] = 5;
    return a[0] + a[j];
  });
  EXPECT_EQ(error_of([&] { k(device(), items, std::span<int>(items), 0); }).fault(), Fault::overlap);
}

TEST(Specialize, GivesTheSameTextEachTime) {
  const Kernel twice("twice", {"a"}, [](Value a) { parallel(a.size(), [&](Value i) { a[i] *= 2; }); });
  const Specialization code = twice.specialize(Target::cpu(), Ints{});
  const std::string first = code.text(Stage::assembly);
  EXPECT_EQ(code.text(Stage::assembly), first);
}

} // namespace
} // namespace ravel::test
