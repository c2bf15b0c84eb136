// The kernels of kernels.cpp, in the language.

#include "bench/unseen/kernels.h"

#include <ravel/language.h>

namespace bench {
namespace {

constexpr const char *text = R"(
kernel normalize(given, unit) {
  parallel i in 0..len(given) {
    let v = given[i]
    let length = sqrt(v.x * v.x + v.y * v.y + v.z * v.z)
    unit[i] = if length > 0 { v * (1 / length) } else { v }
  }
}

kernel revenue(orders, first_day, last_day) {
  var total = 0
  parallel i in 0..len(orders) reduce(total: +) {
    let order = orders[i]
    if !order.returned && order.day >= first_day && order.day <= last_day {
      total += i64(order.cents) * order.quantity * (100 - order.discount)
    }
  }
  return total
}

fn moved(bone, p) { return bone.x * p.x + bone.y * p.y + bone.z * p.z + bone.origin }

kernel skin(vertices, bones, posed) {
  parallel i in 0..len(vertices) {
    let v = vertices[i]
    posed[i] = moved(bones[v.bone[0]], v.pos) * v.weight[0] + moved(bones[v.bone[1]], v.pos) * v.weight[1]
  }
}

kernel calibrate(pulses) {
  parallel i in 0..len(pulses) {
    var total: i32 = 0
    var peak: i16 = 0
    for sample in pulses[i].samples {
      total += sample
      peak = max(peak, sample)
    }
    pulses[i].charge = pulses[i].gain * (total - 40 * pulses[i].pedestal)
    pulses[i].peak = peak
    pulses[i].saturated = peak >= 4000
  }
}

fn mix(front, back, alpha) { return u8((u16(front) * alpha + u16(back) * (255 - alpha) + 127) / 255) }

kernel blend(front, back, blended) {
  parallel i in 0..len(blended) {
    let f = front[i]
    let b = back[i]
    blended[i] = {r: mix(f.r, b.r, f.a), g: mix(f.g, b.g, f.a), b: mix(f.b, b.b, f.a), a: mix(255, b.a, f.a)}
  }
}

kernel probe(table, keys, values) {
  let mask = u64(len(table) - 1)
  parallel i in 0..len(keys) {
    let key = keys[i]
    var at = (key * 0x2545f4914f6cdd1d >> 32) & mask
    var found: i32 = -1
    while table[at].key != 0 {
      if table[at].key == key {
        found = table[at].value
        break
      }
      at = (at + 1) & mask
    }
    values[i] = found
  }
}

kernel smooth(series) {
  parallel i in 0..len(series) {
    var level = 0.0
    for k in 0..len(series[i]) {
      level += 0.125 * (series[i][k].raw - level)
      series[i][k].smooth = level
    }
  }
}

kernel first_hit(tracks, layers) {
  parallel i in 0..len(tracks) {
    let track = tracks[i]
    var layer: i16 = -1
    for hit in track.hits {
      if hit.quality > 0 && hit.energy > track.threshold {
        layer = hit.layer
        break
      }
    }
    layers[i] = layer
  }
}

kernel histogram(x, weights, bins) {
  parallel k in 0..len(bins) { bins[k] = 0 }
  parallel i in 0..len(x) {
    if x[i] >= 0 && x[i] < 1 { bins[i32(x[i] * len(bins))] += weights[i] }
  }
}

fn flux_of(w) { return {h: w.q, q: w.q * w.q / w.h + 0.5 * 9.81 * w.h * w.h} }

fn flux_between(left, right) {
  let slow = left.q / left.h - sqrt(9.81 * left.h)
  let fast = right.q / right.h + sqrt(9.81 * right.h)
  if slow >= 0 { return flux_of(left) }
  if fast <= 0 { return flux_of(right) }
  return (fast * flux_of(left) - slow * flux_of(right) + slow * fast * (right - left)) / (fast - slow)
}

kernel flux(cells, fluxes) {
  parallel i in 0..len(fluxes) { fluxes[i] = flux_between(cells[i], cells[i + 1]) }
}
)";

} // namespace

ravel::Kernel in_language(std::string_view name) { return ravel::Module(text).kernel(name); }

} // namespace bench
