#include "bench/unseen/kernels.h"

#include <ravel/math.h>
#include <ravel/parallel.h>

namespace bench {

using namespace ravel;

namespace {

Value moved(Value bone, Value p) {
  return bone["x"] * p["x"] + bone["y"] * p["y"] + bone["z"] * p["z"] + bone["origin"];
}

Value mix(Value front, Value back, Value alpha) {
  return cast<std::uint8_t>((cast<std::uint16_t>(front) * alpha + cast<std::uint16_t>(back) * (255 - alpha) + 127) /
                            255);
}

Value flux_of(Value w) {
  return record({{"h", w["q"]}, {"q", w["q"] * w["q"] / w["h"] + 0.5 * Channel::gravity * w["h"] * w["h"]}});
}

Value flux_between(Value left, Value right) {
  const Value slow = left["q"] / left["h"] - sqrt(Channel::gravity * left["h"]);
  const Value fast = right["q"] / right["h"] + sqrt(Channel::gravity * right["h"]);
  const auto from_left = [&] { return flux_of(left); };
  const auto from_right = [&] { return flux_of(right); };
  const auto from_both = [&] {
    return (fast * from_left() - slow * from_right() + slow * fast * (right - left)) / (fast - slow);
  };
  return if_(slow >= 0, from_left, [&] { return if_(fast <= 0, from_right, from_both); });
}

} // namespace

Kernel normalize_kernel() {
  const auto body = [](Value given, Value unit) {
    parallel(given.size(), [&](Value i) {
      const Value v = given[i];
      const Value length = sqrt(v["x"] * v["x"] + v["y"] * v["y"] + v["z"] * v["z"]);
      unit[i] = select(length > 0, v * (1 / length), v);
    });
  };
  return {"normalize", {"given", "unit"}, body};
}

Kernel revenue_kernel() {
  const auto body = [](Value orders, Value first_day, Value last_day) {
    Var total = std::int64_t{0};
    parallel(orders.size(), {reducing(total, Combine::plus)}, [&](Value i) {
      const Value order = orders[i];
      if_((!order["returned"]) & (order["day"] >= first_day) & (order["day"] <= last_day),
          [&] { total += cast<std::int64_t>(order["cents"]) * order["quantity"] * (100 - order["discount"]); });
    });
    return Value(total);
  };
  return {"revenue", {"orders", "first_day", "last_day"}, body};
}

Kernel skin_kernel() {
  const auto body = [](Value vertices, Value bones, Value posed) {
    parallel(vertices.size(), [&](Value i) {
      const Value v = vertices[i];
      posed[i] =
          moved(bones[v["bone"][0]], v["pos"]) * v["weight"][0] + moved(bones[v["bone"][1]], v["pos"]) * v["weight"][1];
    });
  };
  return {"skin", {"vertices", "bones", "posed"}, body};
}

Kernel calibrate_kernel() {
  const auto body = [](Value pulses) {
    parallel(pulses.size(), [&](Value i) {
      Var total = 0, peak = std::int16_t{0};
      for_each(pulses[i]["samples"], [&](Value sample) {
        total += sample;
        peak = max(peak, sample);
      });
      pulses[i]["charge"] = pulses[i]["gain"] * (total - Pulse::length * pulses[i]["pedestal"]);
      pulses[i]["peak"] = peak;
      pulses[i]["saturated"] = peak >= Pulse::saturation;
    });
  };
  return {"calibrate", {"pulses"}, body};
}

Kernel blend_kernel() {
  const auto body = [](Value front, Value back, Value blended) {
    parallel(blended.size(), [&](Value i) {
      const Value f = front[i], b = back[i];
      blended[i] = record({{"r", mix(f["r"], b["r"], f["a"])},
                           {"g", mix(f["g"], b["g"], f["a"])},
                           {"b", mix(f["b"], b["b"], f["a"])},
                           {"a", mix(255, b["a"], f["a"])}});
    });
  };
  return {"blend", {"front", "back", "blended"}, body};
}

Kernel probe_kernel() {
  const auto body = [](Value table, Value keys, Value values) {
    const Value mask = cast<std::uint64_t>(table.size() - 1);
    parallel(keys.size(), [&](Value i) {
      const Value key = keys[i];
      Var at = (key * Lookups::multiplier >> 32) & mask, found = -1;
      while_([&] { return table[at]["key"] != 0; },
             [&] {
               if_(table[at]["key"] == key, [&] {
                 found = table[at]["value"];
                 break_();
               });
               at = (at + 1) & mask;
             });
      values[i] = found;
    });
  };
  return {"probe", {"table", "keys", "values"}, body};
}

Kernel smooth_kernel() {
  const auto body = [](Value series) {
    parallel(series.size(), [&](Value i) {
      Var level = 0.0;
      for_(series[i].size(), [&](Value k) {
        level += Series::rate * (series[i][k]["raw"] - level);
        series[i][k]["smooth"] = level;
      });
    });
  };
  return {"smooth", {"series"}, body};
}

Kernel first_hit_kernel() {
  const auto body = [](Value tracks, Value layers) {
    parallel(tracks.size(), [&](Value i) {
      const Value track = tracks[i];
      Var layer = std::int16_t{-1};
      for_each(track["hits"], [&](Value hit) {
        if_((hit["quality"] > 0) & (hit["energy"] > track["threshold"]), [&] {
          layer = hit["layer"];
          break_();
        });
      });
      layers[i] = layer;
    });
  };
  return {"first_hit", {"tracks", "layers"}, body};
}

Kernel histogram_kernel() {
  const auto body = [](Value x, Value weights, Value bins) {
    parallel(bins.size(), [&](Value k) { bins[k] = 0; });
    parallel(x.size(), [&](Value i) {
      if_((x[i] >= 0) & (x[i] < 1), [&] { bins[cast<std::int32_t>(x[i] * bins.size())] += weights[i]; });
    });
  };
  return {"histogram", {"x", "weights", "bins"}, body};
}

Kernel flux_kernel() {
  return {"flux", {"cells", "fluxes"}, [](Value cells, Value fluxes) {
            parallel(fluxes.size(), [&](Value i) { fluxes[i] = flux_between(cells[i], cells[i + 1]); });
          }};
}

} // namespace bench
