// Items, typed access, and the views that change an array's shape.

#include "unittests/support/samples.h"

namespace ravel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using Ints = std::vector<int>;
using Rows = std::vector<Ints>;
using Floats32 = std::vector<float>;

Ints items_of(const Array &array) { return to(cpu(), array).reshape({-1}).as<Ints>(); }

TEST_P(EveryDevice, ASliceTakesAnyStep) {
  const Array all = to(device(), counting(10));
  EXPECT_THAT(items_of(all.slice({1, 8, 3})), ElementsAre(1, 4, 7));
  EXPECT_THAT(items_of(all.slice({1, 9, -3})), ElementsAre(8, 5, 2));
  EXPECT_THAT(items_of(all.slice({.step = -2}).slice({.begin = 1, .step = -1})), ElementsAre(1, 3, 5, 7));
  EXPECT_THAT(items_of(all.slice({.step = INT64_MIN})), ElementsAre(9));
  EXPECT_THAT(items_of(all.slice({0, 0, -1})), IsEmpty());
  EXPECT_THAT(error_of([&] { all.slice({.step = 0}); }).what(), HasSubstr("step of 0"));
  EXPECT_THAT(error_of([&] { all.slice({8, 2, -1}); }).what(), HasSubstr("lower bound first"));
}

TEST_P(EveryDevice, AKernelWritesThroughAReversedSlice) {
  const Kernel increment = kernel({"items"}, add_one);
  for (const Layout &layout : {Layout::soa(), Layout::aosoa(4)}) {
    const Array rows = to(device(), std::vector<std::pair<int, Ints>>(5, {0, {0, 0}}), layout);
    increment(device(), rows.slice({0, 4, -2}));
    EXPECT_THAT(rows.field("0").as<Ints>(), ElementsAre(0, 1, 0, 1, 0));
    EXPECT_THAT(rows.field("1").flatten().as<Ints>(), ElementsAre(0, 0, 1, 1, 0, 0, 1, 1, 0, 0));
  }
}

TEST_P(EveryDevice, ReshapeAndTransposeAreViews) {
  const Array all = to(device(), counting(12));
  const Array cube = all.reshape({2, -1, 2});
  EXPECT_THAT(cube.transpose({1, 0, 2}).shape(), ElementsAre(3, 2, 2));
  EXPECT_THAT(items_of(cube.transpose().row(1)), ElementsAre(1, 7, 3, 9, 5, 11));
  EXPECT_THAT(items_of(all.slice({.step = -2}).reshape({2, 3}).row(1)), ElementsAre(5, 3, 1));
  EXPECT_THAT(items_of(all.reshape({2, 6}).slice(0, 4, 1).reshape({2, 2, 1, 2}).row(1)), ElementsAre(6, 7, 8, 9));
  EXPECT_THAT(all.slice(0, 0).reshape({5, 0, 2}).shape(), ElementsAre(5, 0, 2));
  cube.transpose()[1][2][0] = -1;
  EXPECT_EQ(all[5].as<int>(), -1);

  EXPECT_THAT(error_of([&] { all.reshape({5, -1}); }).what(), HasSubstr("12 items cannot take the shape 5 x -1"));
  EXPECT_THAT(error_of([&] { cube.transpose().reshape({12}); }).what(), HasSubstr("not evenly spaced"));
  EXPECT_THAT(error_of([&] { cube.transpose({0, 0, 1}); }).what(), HasSubstr("each axis"));
}

TEST(Views, FieldsGoByPathAndLeavesListThem) {
  const Array bodies = to(cpu(), make_bodies(3), Layout::aos());
  EXPECT_THAT(bodies.field("vel.y").as<Floats32>(), ElementsAre(0, -1, -2));
  EXPECT_THAT(error_of([&] { bodies.field("pos.w"); }).what(), HasSubstr("'w'"));
  std::vector<std::string> paths;
  for (const auto &[path, values] : bodies.leaves()) {
    paths.push_back(path);
    EXPECT_EQ(values.type(), bodies.field(path).type());
  }
  EXPECT_THAT(paths, ElementsAre("pos.x", "pos.y", "pos.z", "vel.x", "vel.y", "vel.z", "hits", "energy", "label"));
  EXPECT_THAT(zip({{"a.b", bodies}}).field("a.b.pos.x").as<Floats32>(), ElementsAre(0, 1, 2));
}

TEST_P(EveryDevice, AnItemReadsAndWritesInPlace) {
  for (const Layout &layout : {Layout::soa(), Layout::aos(), Layout::aosoa(4)}) {
    std::vector<Body> expected = make_bodies(8);
    const Array bodies = to(device(), expected, layout);
    EXPECT_EQ(bodies[6].as<Body>(), expected[6]);
    EXPECT_EQ(bodies[7]["hits"].size(), 3);
    EXPECT_EQ(bodies[7]["hits"][2].as<float>(), 7);
    bodies[5]["pos"]["y"] = expected[5].pos.y = 0.25;
    bodies[5]["vel"] = expected[5].vel = {9, 9, 9};
    bodies[6]["hits"] = expected[6].hits = {1, 2};
    bodies[1]["label"] = "one", expected[1].label = "one";
    bodies[2] = bodies[6], expected[2] = expected[6];
    EXPECT_EQ(bodies.as<std::vector<Body>>(), expected);
  }
}

TEST_P(EveryDevice, AnItemReachesIntoFixedArraysAndOptions) {
  using Entry = std::pair<std::array<Point, 2>, std::optional<short>>;
  std::vector<Entry> entries(3);
  for (const Array &array : {to(device(), entries), to(device(), entries, Layout::aos()), view(entries)}) {
    array[2][0][1] = Point{1, 2, 3};
    array[2][1] = 5;
    EXPECT_EQ(array[2].as<Entry>(), (Entry{{{{}, {1, 2, 3}}}, 5}));
    EXPECT_THAT(error_of([&] { array[0][1]["value"]; }).what(), HasSubstr("is null"));
  }
}

TEST(Items, AreCheckedAgainstTheirType) {
  const std::vector<std::uint8_t> constant(2);
  const Array bytes = to(cpu(), constant);
  EXPECT_THAT(error_of([&] { bytes[0].as<int>(); }).what(), HasSubstr("is u8, but is read as i32"));
  EXPECT_THAT(error_of([&] { bytes[0] = 256; }).what(), HasSubstr("cannot hold 256"));
  EXPECT_THAT(error_of([&] { bytes[0] = 1.0; }).what(), HasSubstr("cannot hold f64"));
  EXPECT_EQ(error_of([&] { bytes[2]; }).fault(), Fault::out_of_range);
  EXPECT_EQ(error_of([&] { bytes[0]["x"]; }).fault(), Fault::unknown_field);
  EXPECT_EQ(error_of([&] { view(constant)[0] = 1; }).fault(), Fault::read_only);
  EXPECT_EQ(error_of([&] { to(cpu(), Rows{{1}})[0] = Ints{1, 2}; }).fault(), Fault::unequal_length);
}

TEST(TypedAccess, SharesTheArraysMemory) {
  std::vector<Body> bodies = make_bodies(4);
  const Array columns = to(cpu(), bodies);
  columns.field("pos.x").as_span<float>()[3] = 9;
  EXPECT_EQ(columns[3]["pos"]["x"].as<float>(), 9);
  EXPECT_EQ(columns.field("label").as_span<std::string>()[2], bodies[2].label);
  EXPECT_THAT(columns.field("hits").slice(2, 3).flatten().as_span<const float>(), ElementsAre(2, 2));
  EXPECT_EQ(view(bodies).slice(1, 3).as_span<Body>().data(), &bodies[1]);

  const Array points = to(cpu(), columns.field("vel"), Layout::aos()).reshape({2, 2});
  EXPECT_EQ(points.as_span<Point>()[3], bodies[3].vel);
  EXPECT_EQ((points.transpose().field("y").as_view<float, 2>()(0, 1)), -2);
}

TEST(TypedAccess, RefusesOtherTypesAndLayouts) {
  const std::vector<Point> points(4);
  const auto report = [](const auto &access) { return std::string(error_of(access).what()); };
  EXPECT_THAT(report([&] { view(points).field("x").as_view<const int>(); }),
              HasSubstr("is f32, but is asked for as i32"));
  EXPECT_THAT(report([&] { view(points).as_span<Point>(); }), HasSubstr("is const"));
  EXPECT_THAT(report([&] { view(points).field("x").as_span<const float>(); }), HasSubstr("one after another"));
  EXPECT_THAT(report([&] { view(points).as_view<const Point, 2>(); }), HasSubstr("rank 2"));
  EXPECT_THAT(report([&] { to(cpu(), points).as_span<Point>(); }), HasSubstr("not laid out"));
  EXPECT_THAT(report([&] { to(cpu(), points, Layout::aosoa(2)).field("x").as_view<float>(); }),
              HasSubstr("not laid out"));
  EXPECT_THAT(report([&] { to(cpu(), Rows{{1}}).as_span<Ints>(); }), HasSubstr("not laid out"));
}

TEST_F(CudaDevice, TypedAccessGivesOnlyAnAddress) {
  const Array numbers = to(cuda(), counting(4));
  EXPECT_EQ(error_of([&] { numbers.as_span<int>(); }).fault(), Fault::memory_space);
  const Array again =
      wrap(Scalar::i32, Layout::soa(), {numbers.slice(2, 4).as_pointer<int>()}, {2}, {.device = cuda()});
  EXPECT_THAT(again.as<Ints>(), ElementsAre(2, 3));
}

} // namespace
} // namespace ravel::test
