#include "unittests/support/samples.h"

#include <random>

namespace ravel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Ints = std::vector<int>;

struct World {
  std::vector<Body> bodies;
  std::vector<float> field;
  Point gravity{0, 1, 0};
  float time = 0;
  std::unique_ptr<int> handle{};
};
RAVEL_STRUCT(World, bodies, field, gravity, time, handle);

void step(Value w, Value dt) {
  parallel(w["bodies"].size(), [&](Value i) {
    w["bodies"][i]["pos"] += dt * w["gravity"];
    w["bodies"][i]["energy"] = sum(w["bodies"][i]["hits"]) + w["field"][0];
  });
  w["time"] += dt;
}

TEST_P(EveryDevice, MirrorGivesWhatTheHostObjectWouldInEveryLayout) {
  World expected{make_bodies(37), {5}};
  const Kernel advance = kernel({"w", "dt"}, step);
  for (int i = 0; i < 3; ++i)
    advance(cpu(), expected, 0.5f);
  for (const auto &[name, layout] : {every_layout()[0], every_layout()[1], every_layout()[3]}) {
    World world{make_bodies(37), {5}};
    Mirror mirror(device(), world, layout);
    for (int i = 0; i < 3; ++i)
      advance(device(), mirror, 0.5f);
    mirror.get();
    EXPECT_EQ(world.bodies, expected.bodies) << name;
    EXPECT_EQ(world.time, 1.5f) << name;
  }
}

TEST_P(EveryDevice, MirrorMovesNothingWithoutPutAndGet) {
  Ints items{1, 2};
  Mirror mirror(device(), items);
  items[0] = 10;
  kernel({"items"}, add_one)(device(), mirror);
  EXPECT_THAT(items, ElementsAre(10, 2));
  mirror.get();
  EXPECT_THAT(items, ElementsAre(2, 3));
  items[0] = 10;
  mirror.get();
  EXPECT_THAT(items, ElementsAre(10, 3));
}

TEST_P(EveryDevice, MirrorPutsAndGetsByPathAndGetsOnlyWhatWasWritten) {
  World world{make_bodies(4), {5}};
  Mirror mirror(device(), world);
  world.gravity.y = 100;
  world.field[0] = 7;
  world.bodies[1].vel.x = world.bodies[1].pos.x = world.bodies[1].pos.z = -1;
  mirror.put("field");
  mirror.put("bodies[].pos.x");
  kernel({"w", "dt"}, step)(device(), mirror, 1.0f);
  EXPECT_THAT(mirror.written(),
              ElementsAre("bodies[].pos.x", "bodies[].pos.y", "bodies[].pos.z", "bodies[].energy", "time"));
  mirror.get("bodies.pos");
  EXPECT_EQ(world.bodies[1].pos, (Point{-1, 3, 3}));
  EXPECT_EQ(world.bodies[1].energy, -1);
  EXPECT_THAT(mirror.written(), ElementsAre("bodies[].energy", "time"));
  mirror.put("time");
  mirror.get();
  EXPECT_EQ(world.bodies[1].energy, 8);
  EXPECT_EQ(world.bodies[1].vel.x, -1);
  EXPECT_EQ(world.time, 0);
  EXPECT_THAT(mirror.written(), IsEmpty());
  EXPECT_THAT(error_of([&] { mirror.put("bodies.position"); }).what(), HasSubstr("position"));
}

TEST_P(EveryDevice, SteadyTimeSteppingAllocatesAndMovesNothing) {
  World world{make_bodies(10), {5}};
  Mirror mirror(device(), world);
  const Kernel advance = kernel({"w", "dt"}, step);
  advance(device(), mirror, 1.0f);
  const std::array before{counters(cpu()), counters(device())};
  for (int i = 1; i < 1500; ++i)
    advance(device(), mirror, 1.0f);
  EXPECT_EQ(counters(cpu()), before[0]);
  Counters used = counters(device()) - before[1];
  EXPECT_LE(std::exchange(used.status, {}).calls, 2); // whether a check failed, once in 1,024 launches
  EXPECT_EQ(used, Counters());
  mirror.get();
  EXPECT_EQ(world.time, 1500);
  EXPECT_EQ(advance.compilations(), 1);
}

TEST_F(CudaDevice, MirrorTransfersOnlyTheFieldsInQuestion) {
  World world{make_bodies(1000), {5}};
  Mirror mirror(cuda(), world);
  Kernel("heat", {"w"}, [](Value w) { for_each(w["bodies"], [](const Place &body) { body["energy"] += 1; }); })(cuda(),
                                                                                                                mirror);
  const Counters before = counters(cuda());
  mirror.put("bodies.vel.x");
  mirror.get();
  const Counters used = counters(cuda()) - before;
  EXPECT_EQ(used.uploads, (Tally{1, 4000}));
  EXPECT_EQ(used.downloads, (Tally{1, 4000}));
  EXPECT_EQ(used.live_bytes(), 0);
}

TEST_P(EveryDevice, MirrorsScalarsBoundLoopsAndChangeOnlyAtPut) {
  World world{make_bodies(1), {0, 0, 0}, {}, 2};
  const Device stream = new_stream(device());
  Mirror mirror(stream, world);
  const Kernel count =
      kernel({"w"}, [](Value w) { parallel(cast<std::int64_t>(w["time"]), [&](Value i) { w["field"][i] += 1; }); });
  world.time = 3;
  count(stream, mirror);
  mirror.put("time");
  count(device(), mirror);
  mirror.get();
  EXPECT_THAT(world.field, ElementsAre(2, 2, 1));
}

TEST_P(EveryDevice, MirrorNoticesResizingAtAnyDepth) {
  std::vector<Ints> rows{{1}, {2, 3}};
  Mirror mirror(device(), rows);
  const Kernel increment = kernel({"rows"}, add_one);
  for (const std::vector<Ints> &resized : {std::vector<Ints>{{1, 2}, {3}}, {{1, 2}, {3}, {}, {4}}, {}}) {
    increment(device(), mirror);
    rows = resized;
    EXPECT_THAT(error_of([&] { mirror.get(); }).what(), HasSubstr("resized on the host"));
    EXPECT_EQ(rows, resized);
    mirror.put();
    increment(device(), mirror);
    mirror.get();
    std::vector<Ints> expected = resized;
    increment(cpu(), expected);
    EXPECT_EQ(rows, expected);
  }
}

TEST_P(EveryDevice, MirrorNoticesWhichListsAreNull) {
  using Rows = std::vector<std::optional<Ints>>;
  Rows rows{std::nullopt, Ints{1}};
  Mirror mirror(device(), rows);
  std::swap(rows[0], rows[1]);
  mirror.put();
  EXPECT_EQ(mirror.array().as<Rows>(), rows);
  const Kernel forget = kernel({"rows"}, [](Value all) { all[0] = all[1]; });
  EXPECT_EQ(error_of([&] {
              forget(device(), mirror);
              mirror.get();
            }).fault(),
            Fault::assertion);
}

TEST_F(CudaDevice, MirrorOnTheCpuIsHostDataToAGpuButNotTheReverse) {
  World world{make_bodies(4), {5}};
  Mirror mirror(cpu(), world);
  const Kernel advance("advance", {"w", "dt"}, step);
  advance(cuda(), mirror, 2.0f);
  mirror.get();
  EXPECT_EQ(world.time, 2);
  EXPECT_EQ(world.bodies[1].energy, 6);
  EXPECT_EQ(error_of([&] { advance(cpu(), Mirror(cuda(), world), 1.0f); }).fault(), Fault::memory_space);
}

/// Two plain objects stand for the host and the device, and assignments for put and get.
TEST_P(EveryDevice, RandomPutsGetsAndResizesAgreeWithTwoPlainCopies) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): the same steps on every run
  std::tuple<Ints, std::vector<Ints>> host{counting(3), {{1}, {}}};
  auto expected = host;
  auto remote = host;
  Mirror mirror(device(), host, Layout::aosoa(4));
  const auto act_on = [&]<int member>(const Kernel &increment, bool &is_written) {
    auto &on_host = std::get<member>(expected);
    auto &on_device = std::get<member>(remote);
    const unsigned action = random() % 4;
    if (action == 0) {
      increment(device(), mirror);
      increment(cpu(), remote);
      is_written = true;
    } else if (action == 1) {
      mirror.put(std::to_string(member));
      on_device = on_host;
      is_written = false;
    } else if (action == 2 && is_written && on_host.size() != on_device.size()) {
      EXPECT_THROW(mirror.get(std::to_string(member)), Error);
    } else if (action == 2) {
      mirror.get(std::to_string(member));
      on_host = std::exchange(is_written, false) ? on_device : on_host;
    } else {
      if constexpr (member == 0)
        on_host = counting(2 + random() % 2, static_cast<int>(random() % 100));
      else
        on_host.assign(3 + random() % 2, {static_cast<int>(random() % 100), 0});
      std::get<member>(host) = on_host;
    }
  };
  const Kernel first = kernel({"both"}, [](Value both) { add_one(both["0"]); });
  const Kernel second = kernel({"both"}, [](Value both) { add_one(both["1"]); });
  std::array<bool, 2> is_written{};
  for (int round = 0; round < 200; ++round) {
    act_on.operator()<0>(first, is_written[0]);
    act_on.operator()<1>(second, is_written[1]);
    ASSERT_EQ(host, expected) << round;
  }
  EXPECT_EQ(mirror.array("1").as<std::vector<Ints>>(), std::get<1>(remote));
}

TEST_P(EveryDevice, PutOfOneFieldOfAResizedContainerDoesNotDiscardWrites) {
  World world{make_bodies(4), {5}};
  Mirror mirror(device(), world);
  kernel({"w", "dt"}, step)(device(), mirror, 1.0f);
  world.bodies.emplace_back();
  EXPECT_EQ(error_of([&] { mirror.put("bodies.pos"); }).diagnostics().front().path, "bodies[].energy");
  world.bodies.pop_back();
  world.field.push_back(6);
  mirror.put("field");
  mirror.get();
  EXPECT_EQ(world.bodies[1].energy, 6);
  EXPECT_THAT(mirror.array("field").as<std::vector<float>>(), ElementsAre(5, 6));
}

struct Shared {
  Ints all;
  std::span<int> tail{};
  std::span<const int> same{};
};
RAVEL_STRUCT(Shared, all, tail, same);

TEST_P(EveryDevice, ContainersThatShareMemoryOnTheHostShareItInTheMirror) {
  Shared shared{counting(100)};
  shared.tail = std::span(shared.all).last(2);
  shared.same = shared.all;
  Mirror mirror(device(), shared);
  const Kernel increment = kernel({"s"}, [](Value s) { add_one(s["tail"]); });
  const Kernel last = kernel({"s"}, [](Value s) { return s["all"][99] + s["same"][99]; });
  increment(device(), mirror);
  EXPECT_EQ(last(device(), mirror).as<int>(), 200);
  mirror.get("all");
  EXPECT_EQ(shared.all.back(), 100);

  const Counters before = counters(device());
  mirror.put();
  EXPECT_EQ((counters(device()) - before).uploads.bytes, device().is_gpu() ? 400 : 0);
  const Kernel racing = kernel({"s"}, [](Value s) { parallel(2, [&](Value i) { s["tail"][i] = s["all"][99 - i]; }); });
  EXPECT_EQ(error_of([&] { racing(device(), mirror); }).fault(), Fault::overlap);
  EXPECT_EQ(error_of([&] { kernel({"s"}, [](Value s) { s["same"][0] = 1; })(device(), mirror); }).fault(),
            Fault::read_only);

  Ints elsewhere{7, 8};
  shared.tail = elsewhere;
  mirror.put();
  increment(device(), mirror);
  mirror.get();
  EXPECT_THAT(elsewhere, ElementsAre(8, 9));
  EXPECT_EQ(shared.all.back(), 100);
}

struct Cloud {
  std::vector<Point> all;
  std::span<Point> tail{};
};
RAVEL_STRUCT(Cloud, all, tail);

TEST_P(EveryDevice, SharedContainersMoveFieldByFieldAndOnlyWhileTheyAreShared) {
  Cloud cloud{std::vector<Point>(3)};
  cloud.tail = std::span(cloud.all).last(2);
  Mirror mirror(device(), cloud);
  const Kernel increment = kernel({"c"}, [](Value c) { add_one(c["tail"]); });
  increment(device(), mirror);
  mirror.put("all.x");
  mirror.get("all.y");
  EXPECT_EQ(cloud.all[1], (Point{0, 1, 0}));
  EXPECT_THAT(mirror.written(), ElementsAre("tail[].z"));
  cloud.all[1].x = 42;
  mirror.get();
  EXPECT_EQ(cloud.all[1], (Point{42, 1, 1}));

  increment(device(), mirror);
  std::vector<Point> elsewhere(2);
  const std::span<Point> before = std::exchange(cloud.tail, elsewhere);
  EXPECT_THAT(error_of([&] { mirror.get(); }).what(), testing::HasSubstr("no longer shares memory"));
  cloud.tail = before;
  mirror.get();
  EXPECT_EQ(cloud.all[2], (Point{1, 2, 2}));
}

struct Grid {
  Ints storage;
  View<int, 2> flipped;
};
RAVEL_STRUCT(Grid, storage, flipped);

TEST_P(EveryDevice, AViewOfAnotherShapeStaysAViewInTheMirror) {
  Ints storage = counting(6);
  const View<int, 2> flipped{&storage[3], {2, 3}, {-3, 1}};
  Grid grid{std::move(storage), flipped};
  Mirror mirror(device(), grid);
  kernel({"g"}, [](Value g) { g["flipped"][1][2] = 50; })(device(), mirror);
  EXPECT_THAT(mirror.array("storage").as<Ints>(), ElementsAre(0, 1, 50, 3, 4, 5));
  mirror.get();
  EXPECT_THAT(grid.storage, ElementsAre(0, 1, 50, 3, 4, 5));
}

struct Mixed {
  std::array<Ints, 2> pair;
  std::array<int, 3> fixed;
  std::optional<int> maybe;
  std::tuple<Ints, int> both;
  std::vector<std::optional<int>> sparse;
  std::vector<bool> flags;
  bool operator==(const Mixed &) const = default;
};
RAVEL_STRUCT(Mixed, pair, fixed, maybe, both, sparse, flags);

TEST_P(EveryDevice, MirrorHoldsFixedArraysOptionsTuplesAndBits) {
  const Kernel change = kernel({"m"}, [](Value m) {
    add_one(m["pair"][1]);
    m["fixed"][2] = cast<int>(m["pair"][0].size());
    m["maybe"] = m["both"]["1"];
    m["sparse"][0] = m["both"]["0"][0];
    m["flags"][1] = true;
  });
  Mixed expected{{{{1, 2, 3}, {4, 5}}}, {6, 7, 8}, {}, {{9}, 10}, {{}, 11, {}}, {false, false}};
  Mixed mixed = expected;
  change(cpu(), expected);
  Mirror mirror(device(), mixed);
  change(device(), mirror);
  mirror.get();
  EXPECT_EQ(mixed, expected);

  mixed.flags.push_back(true);
  mixed.pair[0].clear();
  expected = mixed;
  mirror.put();
  change(cpu(), expected);
  change(device(), mirror);
  mirror.get();
  EXPECT_EQ(mixed, expected);
  EXPECT_EQ(mirror.array("flags").as<std::vector<bool>>(), expected.flags);
}

TEST_P(EveryDevice, OnlyKernelsWriteToAMirrorButAnythingReadsIt) {
  std::vector<Body> bodies = make_bodies(3);
  Mirror mirror(device(), bodies);
  EXPECT_EQ(to(cpu(), mirror).as<std::vector<Body>>(), bodies);
  EXPECT_THAT(mirror.array("pos.x").as<std::vector<float>>(), ElementsAre(0, 1, 2));
  EXPECT_EQ(error_of([&] { copy(bodies, mirror); }).fault(), Fault::read_only);
  const Kernel heat = kernel({"b"}, [](Value b) { b[0]["energy"] = 1; });
  EXPECT_EQ(error_of([&] { heat(device(), std::as_const(mirror)); }).fault(), Fault::read_only);
  EXPECT_EQ(error_of([&] { heat(device(), Mirror(device(), std::as_const(bodies))); }).fault(), Fault::read_only);
  benchmark({.seconds = 0.001}, heat, device(), mirror);
  EXPECT_THAT(mirror.written(), IsEmpty());
}

TEST(Mirror, RefusesWhatItCannotKeep) {
  Point point{};
  EXPECT_THAT(error_of([&] { Mirror(cpu(), point); }).what(), HasSubstr("holds no container"));
  Array array = zeros(cpu(), Scalar::i32, {1});
  EXPECT_THAT(error_of([&] { Mirror(cpu(), array); }).what(), HasSubstr("not of an Array"));
  Ints items = counting(4);
  std::vector<std::span<int>> rows{std::span(items).first(2), std::span(items).last(2)};
  Mirror mirror(cpu(), rows);
  rows[1] = std::span(items).subspan(1, 2);
  EXPECT_THAT(error_of([&] { mirror.put(); }).what(), HasSubstr("rows that share memory"));
}

TEST_F(CudaSimulator, PutThatRunsOutOfMemoryLeavesTheMirrorAsItWas) {
  World world{make_bodies(4), {5}};
  Mirror mirror(cuda(), world);
  cuda().wait();
  set_option("memory_limit", counters(cuda()).live_bytes() + 10'000);
  world.bodies[0].energy = 3;
  world.field.resize(100'000);
  EXPECT_EQ(error_of([&] { mirror.put(); }).fault(), Fault::out_of_memory);
  EXPECT_EQ(mirror.array("bodies").as<std::vector<Body>>(), make_bodies(4));
  EXPECT_EQ(mirror.array("field").size(), 1);
}

TEST_F(CudaSimulator, APutOrGetWithNoRoomToChangeTheLayoutLosesNothing) {
  World world{make_bodies(3000), {5}};
  Mirror mirror(cuda(), world);
  const auto after_a_failure = [&](const std::function<void()> &move) {
    cuda().wait();
    trim_memory(cuda());
    set_option("memory_limit", counters(cuda()).live_bytes() + 10'000);
    EXPECT_EQ(error_of(move).fault(), Fault::out_of_memory);
    set_option("memory_limit", 1 << 30);
    move();
  };
  world.bodies.back().pos.x = -1;
  World expected{world.bodies, world.field};
  after_a_failure([&] { mirror.put(); });
  const Kernel advance("step", {"w", "dt"}, step);
  advance(cuda(), mirror, 0.5F);
  advance(cpu(), expected, 0.5F);
  after_a_failure([&] { mirror.get(); });
  EXPECT_EQ(world.bodies, expected.bodies);
}

} // namespace
} // namespace ravel::test
