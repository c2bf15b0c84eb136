#include "bench/plain_loops.h"

#include <cmath>

namespace bench {
namespace {

void push_aos(std::span<Particle> particles, float dt) {
  for (Particle &p : particles) {
    p.pos.x += dt * p.vel.x;
    p.pos.y += dt * p.vel.y;
    p.pos.z += dt * p.vel.z;
  }
}

void push_columns(float *__restrict x, float *__restrict y, float *__restrict z, const float *__restrict vx,
                  const float *__restrict vy, const float *__restrict vz, std::size_t count, float dt) {
  for (std::size_t i = 0; i < count; ++i) {
    x[i] += dt * vx[i];
    y[i] += dt * vy[i];
    z[i] += dt * vz[i];
  }
}

void push_soa(ParticleColumns &p, float dt) {
  push_columns(p.pos.x.data(), p.pos.y.data(), p.pos.z.data(), p.vel.x.data(), p.vel.y.data(), p.vel.z.data(),
               p.id.size(), dt);
}

void mandelbrot(std::int32_t *counts, int side) {
  const float pixel = 3.0f / static_cast<float>(side);
  for (int row = 0; row < side; ++row)
    for (int column = 0; column < side; ++column) {
      const float cx = static_cast<float>(column) * pixel - 2.0f;
      const float cy = static_cast<float>(row) * pixel - 1.5f;
      float x = 0, y = 0;
      std::int32_t steps = 0;
      for (; steps < mandelbrot_steps && x * x + y * y <= 4.0f; ++steps) {
        const float next_x = x * x - y * y + cx;
        y = 2.0f * x * y + cy;
        x = next_x;
      }
      counts[row * side + column] = steps;
    }
}

void polygons(std::span<Region> regions) {
  for (Region &region : regions) {
    double cross = 0, length = 0;
    for (const auto &polygon : region.polygons)
      for (const std::vector<Point> &ring : polygon)
        for (std::size_t k = 0; k + 1 < ring.size(); ++k) {
          const Point a = ring[k], b = ring[k + 1];
          cross += a.x * b.y - b.x * a.y;
          length += std::sqrt((b.x - a.x) * (b.x - a.x) + (b.y - a.y) * (b.y - a.y));
        }
    region.area = std::abs(cross) / 2;
    region.perimeter = length;
  }
}

} // namespace

const PlainLoops PLAIN_LOOPS_NAME{push_aos, push_soa, mandelbrot, polygons};

} // namespace bench
