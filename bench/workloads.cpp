#include "bench/workloads.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

namespace bench {
namespace {

constexpr float dt = 0.01f;

/// `call(data, use)` hands the kernel's arguments to `use`, and `outputs(data)` lists what the workload computes.
template <class Data, class Call, class Plain, class Outputs>
Workload workload(std::string name, double items, ravel::Kernel (*make_kernel)(), const Data &initial, Call call,
                  Plain plain, Outputs outputs, double wrong_share = 0) {
  const auto data = std::make_shared<Data>(initial);
  const auto launch = [call](Data &on, const ravel::Kernel &kernel, ravel::Device device) {
    call(on, [&](auto &&...arguments) { kernel(device, arguments...); });
  };
  const auto agrees = [=](const ravel::Kernel &kernel, ravel::Device device) {
    Data ours = *data, theirs = *data;
    launch(ours, kernel, device);
    plain(theirs, preferred_width);
    const std::vector<double> found = outputs(ours), expected = outputs(theirs);
    double wrong = 0;
    for (std::size_t i = 0; i < found.size(); ++i)
      wrong += std::abs(found[i] - expected[i]) <= 1e-6 * std::abs(expected[i]) ? 0 : 1;
    return wrong <= wrong_share * static_cast<double>(found.size());
  };
  return {std::move(name),
          items,
          make_kernel,
          [=](const ravel::Kernel &kernel, ravel::Device device) { launch(*data, kernel, device); },
          [=](const ravel::Kernel &kernel, ravel::Target target) {
            call(*data, [&](auto &&...arguments) { kernel.specialize(target, arguments...); });
          },
          [=](const PlainLoops &loops) { plain(*data, loops); },
          agrees};
}

std::vector<Particle> random_particles(std::size_t count) {
  std::mt19937 random(count);
  std::uniform_real_distribution<float> real(1, 2);
  std::vector<Particle> particles(count);
  for (Particle &p : particles)
    p = {{real(random), real(random), real(random)}, {real(random), real(random), real(random)}, 1, 0};
  return particles;
}

std::vector<double> positions(const std::vector<Particle> &particles) {
  std::vector<double> all;
  for (const Particle &p : particles)
    all.insert(all.end(), {p.pos.x, p.pos.y, p.pos.z});
  return all;
}

/// Like the countries of a world map: mostly one ring each, of 4 to several hundred points and about 37 on average.
std::vector<Region> random_regions(std::size_t count) {
  std::mt19937 random(count);
  std::geometric_distribution<int> more_polygons(0.62);
  std::lognormal_distribution<double> points(3.0, 1.0);
  std::uniform_real_distribution<double> radius(1, 2);
  std::vector<Region> regions(count);
  for (Region &region : regions) {
    region.polygons.resize(1 + more_polygons(random), {{}});
    for (auto &polygon : region.polygons) {
      const int corners = 3 + std::min(static_cast<int>(points(random)), 552);
      std::vector<Point> &ring = polygon.front();
      ring.reserve(corners + 1);
      for (int k = 0; k < corners; ++k) {
        const double angle = 2 * std::numbers::pi * k / corners, r = radius(random);
        ring.push_back({r * std::cos(angle), r * std::sin(angle)});
      }
      ring.push_back(ring.front());
    }
  }
  return regions;
}

} // namespace

Workload push_aos(std::size_t count) {
  using Data = std::vector<Particle>;
  return workload(
      fmt::format("push-aos {}", count), static_cast<double>(count), push_kernel, random_particles(count),
      [](Data &p, const auto &use) { use(p, dt); }, [](Data &p, const PlainLoops &loops) { loops.push_aos(p, dt); },
      positions);
}

Workload push_soa(std::size_t count) {
  /// The view is made once, as an application would, and again for each copy of the columns.
  struct Data {
    explicit Data(ParticleColumns given) : columns(std::move(given)), records(ravel::columns(columns)) {}
    Data(const Data &other) : Data(other.columns) {}

    ParticleColumns columns;
    ravel::Array records;
  };
  const std::vector<float> column(count);
  const Vec3Columns three{column, column, column};
  Data data({three, three, column, std::vector<std::int32_t>(count)});
  ravel::copy(random_particles(count), data.records);
  return workload(
      fmt::format("push-soa {}", count), static_cast<double>(count), push_kernel, data,
      [](Data &p, const auto &use) { use(p.records, dt); },
      [](Data &p, const PlainLoops &loops) { loops.push_soa(p.columns, dt); },
      [](const Data &p) { return positions(p.records.as<std::vector<Particle>>()); });
}

Workload mandelbrot(int side) {
  using Data = std::vector<std::int32_t>;
  // The two compilers fuse different products, which changes the count of a few points on the set's edge.
  constexpr double wrong_share = 0.01;
  return workload(
      fmt::format("mandelbrot {0}x{0}", side), side * side, mandelbrot_kernel, Data(side * side),
      [side](Data &counts, const auto &use) { use(ravel::View<std::int32_t, 2>(counts.data(), {side, side})); },
      [side](Data &counts, const PlainLoops &loops) { loops.mandelbrot(counts.data(), side); },
      [](const Data &counts) { return std::vector<double>(counts.begin(), counts.end()); }, wrong_share);
}

Workload polygons(std::size_t count) {
  using Data = std::vector<Region>;
  return workload(
      fmt::format("polygons {}", count), static_cast<double>(count), polygons_kernel, random_regions(count),
      [](Data &regions, const auto &use) { use(regions); },
      [](Data &regions, const PlainLoops &loops) { loops.polygons(regions); },
      [](const Data &regions) {
        std::vector<double> all;
        for (const Region &region : regions)
          all.insert(all.end(), {region.area, region.perimeter});
        return all;
      });
}

} // namespace bench
