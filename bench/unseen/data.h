#pragma once

// The data of each unseen kernel, as a C++ program would hold it.

#include "bench/suite/data.h"

namespace bench {

struct Directions {
  std::vector<Vec3> given, unit;
};

struct Order {
  std::uint32_t id;
  std::int32_t cents;
  float weight;
  std::uint16_t day;
  std::int16_t quantity;
  std::uint16_t shop;
  std::uint8_t discount;
  bool returned;
};
static_assert(sizeof(Order) == 20);
struct Sales {
  std::vector<Order> orders;
  std::uint16_t first_day, last_day;
  std::int64_t revenue;
};

struct Vertex {
  Vec3 pos, normal;
  float uv[2];
  std::uint16_t bone[2];
  float weight[2];
};
static_assert(sizeof(Vertex) == 44);
/// An affine map: the images of the three axes and of the origin.
struct Bone {
  Vec3 x, y, z, origin;
};
struct Skin {
  std::vector<Vertex> vertices;
  std::vector<Bone> bones;
  std::vector<Vec3> posed;
};

struct Pulse {
  static constexpr int length = 40, saturation = 4000;
  std::uint32_t time;
  float gain, pedestal;
  std::int16_t samples[length];
  float charge;
  std::int16_t peak;
  std::uint8_t channel;
  bool saturated;
};
static_assert(sizeof(Pulse) == 100);

struct Pixel {
  std::uint8_t r, g, b, a;
};
struct Layers {
  std::vector<Pixel> front, back, blended;
};

/// A key of 0 marks an empty slot.
struct Slot {
  std::uint64_t key;
  std::int32_t value;
};
struct Lookups {
  static constexpr std::uint64_t multiplier = 0x2545f4914f6cdd1d;
  std::vector<Slot> table; ///< whose size is a power of two
  std::vector<std::uint64_t> keys;
  std::vector<std::int32_t> values;
};

struct Samples {
  std::vector<double> raw, smooth;
};
struct Series {
  static constexpr double rate = 0.125;
  Offsets offsets;
  Samples samples;
};

struct Hit {
  float energy;
  std::int16_t layer;
  std::uint8_t quality;
};
struct Track {
  float threshold;
  std::vector<Hit> hits;
};
struct Tracks {
  std::vector<Track> tracks;
  std::vector<std::int16_t> layers;
};

struct Histogram {
  std::vector<float> x, weights;
  std::vector<double> bins; ///< of equal widths, from 0 to 1
};

/// Shallow water: the depth and the discharge, or their fluxes.
struct WaterColumns {
  std::vector<double> h, q;
};
struct Channel {
  static constexpr double gravity = 9.81;
  WaterColumns cells, fluxes; ///< one flux between each two cells
};

} // namespace bench
