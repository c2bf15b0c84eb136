// Particles with a list and a string each, on a CPU and a GPU in turn.

#include "unittests/support/devices.h"

namespace {

struct Vec3 {
  float x, y, z;
};
struct Particle {
  Vec3 pos, vel;
  std::vector<float> hits;
  float energy;
  std::string label;
};
RAVEL_STRUCT(Vec3, x, y, z);
RAVEL_STRUCT(Particle, pos, vel, hits, energy, label);

const ravel::Kernel step("step", {"p", "dt"}, [](ravel::Value p, ravel::Value dt) {
  ravel::parallel(p.size(), [&](ravel::Value i) {
    p[i]["pos"] += dt * p[i]["vel"];
    ravel::Var total = 0.0f;
    ravel::for_each(p[i]["hits"], [&](ravel::Value hit) { total += hit; });
    p[i]["energy"] = total;
  });
});

using ravel::test::CudaDevice;

TEST_F(CudaDevice, ParticlesAdvanceInPlaceThenAsHostDataThenAsColumns) {
  std::vector<Particle> particles;
  particles.reserve(37);
  for (int i = 0; i < 37; ++i)
    particles.push_back(
        {{1, 2, 3}, {static_cast<float>(i), -4, 8}, std::vector<float>(i % 4, 1.5f), -1, "p" + std::to_string(i)});

  step(ravel::cpu(), particles, 0.25f);
  step(ravel::cuda(), particles, 0.25f);
  ravel::Array columns = ravel::to(ravel::cuda(), particles, ravel::Layout::soa());
  step(ravel::cuda(), columns, 0.25f);
  ravel::copy(columns, particles);

  for (int i = 0; i < 37; ++i) {
    const Particle &p = particles[i];
    EXPECT_THAT((std::array{p.pos.x, p.pos.y, p.pos.z}), testing::ElementsAre(1 + 0.75f * i, -1, 9));
    EXPECT_EQ(p.energy, 1.5f * (i % 4));
    EXPECT_EQ(p.label, "p" + std::to_string(i));
  }
}

TEST(Specialize, GivesPtxForANamedArchitectureWithoutADevice) {
  std::vector<Particle> particles;
  const std::string ptx = step.specialize(ravel::Target::cuda(90), particles, 0.01f).text(ravel::Stage::ptx);
  EXPECT_THAT(ptx, testing::HasSubstr(".target sm_90"));
  EXPECT_THAT(ptx, testing::HasSubstr("fma.rn.f32"));
}

} // namespace
