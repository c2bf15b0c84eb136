#pragma once

// The workloads' data, and the loops that a C++ programmer would write for them.

#include <cstdint>
#include <span>
#include <vector>

namespace bench {

struct Vec3 {
  float x, y, z;
};
struct Particle {
  Vec3 pos, vel;
  float mass;
  std::int32_t id;
};
struct Vec3Columns {
  std::vector<float> x, y, z;
};
struct ParticleColumns {
  Vec3Columns pos, vel;
  std::vector<float> mass;
  std::vector<std::int32_t> id;
};
struct Point {
  double x, y;
};
struct Region {
  std::vector<std::vector<std::vector<Point>>> polygons;
  double area, perimeter;
};

constexpr int mandelbrot_steps = 256;

struct PlainLoops {
  void (*push_aos)(std::span<Particle> particles, float dt);
  void (*push_soa)(ParticleColumns &particles, float dt);
  void (*mandelbrot)(std::int32_t *counts, int side);
  void (*polygons)(std::span<Region> regions);
};

/// The same source with the compiler's preferred vector width, and with the widest. The faster one counts.
extern const PlainLoops preferred_width, widest;

} // namespace bench
