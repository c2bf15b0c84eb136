// One kernel on a vector of ordinary structs: in place on the CPU, then on a GPU in two layouts.

#include <cstdio>
#include <functional>

// NOLINTBEGIN(bugprone-unused-local-non-trivial-variable)
// clang-format off
#include <ravel/ravel.h>

struct Vec3 { float x, y, z; };
struct Particle { Vec3 pos, vel; std::vector<float> hits; float energy; std::string label; };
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

void advance(std::vector<Particle> &particles) {
  step(ravel::cpu(), particles, 0.01f);   // in place: nothing is copied, not even the inner vectors
  step(ravel::cuda(), particles, 0.01f);  // uploads pos, vel and hits; downloads pos and energy; label stays

  ravel::Array columns = ravel::to(ravel::cuda(), particles, ravel::Layout::soa());
  step(ravel::cuda(), columns, 0.01f);    // the same kernel, specialized again; the data stays on the GPU
  ravel::copy(columns, particles);        // from, to

  std::string ptx = step.specialize(ravel::Target::cuda(90), particles, 0.01f).text(ravel::Stage::ptx);  // needs no GPU
}
// clang-format on
// NOLINTEND(bugprone-unused-local-non-trivial-variable)

namespace {

void print(const char *heading, const std::vector<Particle> &particles) {
  std::printf("%s\n", heading);
  for (const Particle &p : particles)
    std::printf("  %-8s at (%.2f, %.2f, %.2f) with energy %.1f\n", p.label.c_str(), p.pos.x, p.pos.y, p.pos.z,
                p.energy);
}

struct Hit {
  float charge;
  std::function<void()> on_merge;
};
struct Meta {
  int id;
  std::string label;
};
struct Track {
  Meta meta;
  std::vector<Hit> hits;
};
RAVEL_STRUCT(Hit, charge, on_merge);
RAVEL_STRUCT(Meta, id, label);
RAVEL_STRUCT(Track, meta, hits);

/// `step` runs because it leaves the string alone. A kernel that copies whole elements touches every field.
void show_a_refusal() {
  const ravel::Kernel clone("clone", {"dest", "src"}, [](ravel::Value dest, ravel::Value src) {
    ravel::parallel(src.size(), [&](ravel::Value i) { dest[i] = src[i]; });
  });
  std::vector<Track> dest(2), src(2);
  try {
    clone(ravel::cpu(), dest, src);
  } catch (const ravel::Error &error) {
    std::printf("\nA kernel that copies strings and functions is refused, as it should be:\n%s\n", error.what());
  }
}

} // namespace

int main() try {
  std::vector<Particle> particles{{{0, 0, 0}, {100, 0, 0}, {1.5f, 2.5f}, 0, "electron"},
                                  {{1, 2, 3}, {0, -50, 0}, {}, 0, "neutrino"},
                                  {{-1, 0, 1}, {10, 20, 30}, {4, 5, 6}, 0, "muon"}};
  print("At the start:", particles);

  std::string why_not_gpu;
  if (const ravel::Device device = ravel::best_device(&why_not_gpu); device.is_gpu()) {
    advance(particles);
    print(("After one step on the CPU and two on " + device.name() + ":").c_str(), particles);
  } else {
    std::printf("No GPU: %s\n", why_not_gpu.c_str());
    step(ravel::cpu(), particles, 0.01f);
    print("After one step on the CPU:", particles);
  }

  const std::string ptx = step.specialize(ravel::Target::cuda(90), particles, 0.01f).text(ravel::Stage::ptx);
  std::printf("The kernel is %zu bytes of PTX for sm_90.\n", ptx.size());
  show_a_refusal();
} catch (const ravel::Error &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
