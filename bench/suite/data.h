#pragma once

// The data of each workload, as a C++ program would hold it.

#include <cstdint>
#include <vector>

namespace bench {

constexpr float dt = 0.01f;

struct Vec3 {
  float x, y, z;
};
struct Vec3Columns {
  std::vector<float> x, y, z;
};

struct Particle {
  Vec3 pos, vel;
  float mass;
  std::int32_t id;
};
struct ParticleColumns {
  Vec3Columns pos, vel;
  std::vector<float> mass;
  std::vector<std::int32_t> id;
};

struct Bodies {
  static constexpr float softening = 0.01f;
  Vec3Columns pos, acc;
  std::vector<float> mass;
};

struct Mandelbrot {
  static constexpr int steps = 256;
  int side;
  std::vector<std::int32_t> counts;
};

struct Contracts {
  static constexpr float rate = 0.02f, volatility = 0.3f, sqrt_half = 0.70710678f;
  std::vector<float> spot, strike, years, call, put;
};

struct Box {
  Vec3 lo, hi, sum;
};
struct Bounds {
  Vec3Columns points;
  Box box;
};

/// Each is d x d columns of `count` numbers.
struct SmallMatrices {
  int d;
  std::int64_t count;
  std::vector<float> a, b, c;
};

struct MatrixRows {
  std::vector<std::vector<float>> a, b, c;
};

struct Stencil {
  static constexpr float own_weight = 0.4f, neighbour_weight = 0.1f;
  std::int64_t side; ///< with the ghost cells
  std::vector<float> in, out;
};

/// Records of three f64.
struct NestedCopy {
  enum class Layout : std::uint8_t { aos, soa, aosoa };
  static constexpr int block = 8;
  std::int64_t count; ///< a multiple of the block
  Layout from, to;
  std::vector<double> source, dest;
};

using Offsets = std::vector<std::int32_t>;

struct RowSums {
  Offsets offsets;
  std::vector<float> values, sums;
};

struct Muons {
  std::vector<float> pt, eta, phi;
  std::vector<std::int32_t> charge;
};
struct Events {
  static constexpr float lightest = 60, heaviest = 120;
  Offsets offsets;
  Muons muons;
  std::int64_t pairs;
};

struct Entries {
  std::vector<std::int32_t> col;
  std::vector<double> value;
};
struct SparseProduct {
  Offsets offsets;
  Entries entries;
  std::vector<double> x, y;
};

struct Point {
  double x, y;
};
struct PointColumns {
  std::vector<double> x, y;
};
struct Measures {
  double area, perimeter;
};
struct RegionVectors {
  using Ring = std::vector<Point>;
  std::vector<std::vector<std::vector<Ring>>> regions;
  std::vector<Measures> measures;
};
struct RegionOffsets {
  Offsets regions, polygons, rings;
  PointColumns points;
  std::vector<Measures> measures;
};

} // namespace bench
