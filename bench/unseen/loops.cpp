#include "bench/unseen/loops.h"

#include "bench/suite/builds.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace bench {
namespace {

Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
Vec3 operator*(Vec3 a, float scale) { return {a.x * scale, a.y * scale, a.z * scale}; }
Vec3 moved(const Bone &bone, Vec3 p) { return bone.x * p.x + bone.y * p.y + bone.z * p.z + bone.origin; }

std::uint8_t mix(std::uint8_t front, std::uint8_t back, std::uint8_t alpha) {
  return static_cast<std::uint16_t>(front * alpha + back * (255 - alpha) + 127) / 255;
}

struct Water {
  double h, q;
};

Water flux_of(Water w) { return {w.q, w.q * w.q / w.h + 0.5 * Channel::gravity * w.h * w.h}; }

Water flux_between(Water left, Water right) {
  const double slow = left.q / left.h - std::sqrt(Channel::gravity * left.h);
  const double fast = right.q / right.h + std::sqrt(Channel::gravity * right.h);
  if (slow >= 0)
    return flux_of(left);
  if (fast <= 0)
    return flux_of(right);
  const Water from_left = flux_of(left), from_right = flux_of(right);
  return {(fast * from_left.h - slow * from_right.h + slow * fast * (right.h - left.h)) / (fast - slow),
          (fast * from_left.q - slow * from_right.q + slow * fast * (right.q - left.q)) / (fast - slow)};
}

class PlainLoops : public UnseenLoops {
  void run(Directions &directions, int) const override {
    for (std::size_t i = 0; i < directions.given.size(); ++i) {
      const Vec3 v = directions.given[i];
      const float length = std::sqrt(v.x * v.x + v.y * v.y + v.z * v.z);
      directions.unit[i] = length > 0 ? v * (1 / length) : v;
    }
  }

  void run(Sales &sales, int) const override {
    std::int64_t total = 0;
    for (const Order &order : sales.orders)
      if (!order.returned && order.day >= sales.first_day && order.day <= sales.last_day)
        total += std::int64_t{order.cents} * order.quantity * (100 - order.discount);
    sales.revenue = total;
  }

  void run(Skin &skin, int) const override {
    for (std::size_t i = 0; i < skin.vertices.size(); ++i) {
      const Vertex &v = skin.vertices[i];
      skin.posed[i] =
          moved(skin.bones[v.bone[0]], v.pos) * v.weight[0] + moved(skin.bones[v.bone[1]], v.pos) * v.weight[1];
    }
  }

  void run(std::vector<Pulse> &pulses, int) const override {
    for (Pulse &pulse : pulses) {
      std::int32_t total = 0;
      std::int16_t peak = 0;
      for (const std::int16_t sample : pulse.samples) {
        total += sample;
        peak = std::max(peak, sample);
      }
      pulse.charge = pulse.gain * (total - Pulse::length * pulse.pedestal);
      pulse.peak = peak;
      pulse.saturated = peak >= Pulse::saturation;
    }
  }

  void run(Layers &layers, int) const override {
    // A store of a byte might change a vector's own pointers, so they are read before the loop.
    const std::span<Pixel> front = layers.front, back = layers.back, blended = layers.blended;
    for (std::size_t i = 0; i < blended.size(); ++i) {
      const Pixel f = front[i], b = back[i];
      blended[i] = {mix(f.r, b.r, f.a), mix(f.g, b.g, f.a), mix(f.b, b.b, f.a), mix(255, b.a, f.a)};
    }
  }

  void run(Lookups &lookups, int) const override {
    const std::uint64_t mask = lookups.table.size() - 1;
    for (std::size_t i = 0; i < lookups.keys.size(); ++i) {
      const std::uint64_t key = lookups.keys[i];
      std::int32_t value = -1;
      for (std::uint64_t at = (key * Lookups::multiplier >> 32) & mask; lookups.table[at].key != 0;
           at = (at + 1) & mask)
        if (lookups.table[at].key == key) {
          value = lookups.table[at].value;
          break;
        }
      lookups.values[i] = value;
    }
  }

  void run(Series &series, int) const override {
    for (std::size_t i = 0; i + 1 < series.offsets.size(); ++i) {
      double level = 0;
      for (std::int32_t k = series.offsets[i]; k < series.offsets[i + 1]; ++k) {
        level += Series::rate * (series.samples.raw[k] - level);
        series.samples.smooth[k] = level;
      }
    }
  }

  void run(Tracks &tracks, int) const override {
    for (std::size_t i = 0; i < tracks.tracks.size(); ++i) {
      const Track &track = tracks.tracks[i];
      std::int16_t layer = -1;
      for (const Hit &hit : track.hits)
        if (hit.quality > 0 && hit.energy > track.threshold) {
          layer = hit.layer;
          break;
        }
      tracks.layers[i] = layer;
    }
  }

  void run(Histogram &histogram, int) const override {
    auto &[x, weights, bins] = histogram;
    for (double &bin : bins)
      bin = 0;
    for (std::size_t i = 0; i < x.size(); ++i)
      if (x[i] >= 0 && x[i] < 1)
        bins[static_cast<std::int32_t>(x[i] * bins.size())] += weights[i];
  }

  void run(Channel &channel, int) const override {
    const auto &[h, q] = channel.cells;
    for (std::size_t i = 0; i + 1 < h.size(); ++i) {
      const Water flux = flux_between({h[i], q[i]}, {h[i + 1], q[i + 1]});
      channel.fluxes.h[i] = flux.h;
      channel.fluxes.q[i] = flux.q;
    }
  }
};

const PlainLoops loops;
[[maybe_unused]] const bool added = add_this_build<UnseenLoops>(loops);

} // namespace
} // namespace bench
