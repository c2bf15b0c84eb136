// Kernels that were written after the compiler was tuned on the suite, and without reading it.

#include "bench/suite/contest.h"
#include "bench/unseen/kernels.h"
#include "bench/unseen/loops.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace bench {
namespace {

template <class T> T integer(Random &random, int low, int high) {
  return static_cast<T>(std::uniform_int_distribution(low, high)(random.engine));
}

float real(Random &random, float low, float high) { return std::uniform_real_distribution(low, high)(random.engine); }

Vec3 vec3(Random &random) { return {real(random, -1, 1), real(random, -1, 1), real(random, -1, 1)}; }

template <class Make> auto generate(std::int64_t count, const Make &make) {
  std::vector<decltype(make())> items(count);
  std::ranges::generate(items, make);
  return items;
}

/// Sets `reset` and `outputs` for the fields that a kernel writes.
template <class Item, class... Field>
void writes_fields(Workload &w, std::vector<Item> &items, Field Item::*...fields) {
  w.reset = [&items, fields...] {
    for (Item &item : items)
      ((item.*fields = {}), ...);
  };
  w.outputs = [&items, fields...] {
    std::vector<double> all;
    all.reserve(items.size() * sizeof...(fields));
    for (const Item &item : items)
      (all.push_back(item.*fields), ...);
    return all;
  };
}

Workload normalize(std::int64_t count) {
  Workload w;
  Random random;
  const auto direction = [&] { return integer<int>(random, 0, 99) == 0 ? Vec3{} : vec3(random); };
  auto &data = w.loop_over<UnseenLoops>(Directions{generate(count, direction), std::vector<Vec3>(count)});
  w.kernel = normalize_kernel;
  w.arguments = {data.given, data.unit};
  writes_fields(w, data.unit, &Vec3::x, &Vec3::y, &Vec3::z);
  return w;
}

Workload revenue(std::int64_t count) {
  Workload w;
  Random random;
  const auto order = [&] {
    return Order{.id = static_cast<std::uint32_t>(random.engine()),
                 .cents = integer<std::int32_t>(random, 50, 100'000),
                 .weight = real(random, 0, 20),
                 .day = integer<std::uint16_t>(random, 0, 1460),
                 .quantity = integer<std::int16_t>(random, 1, 50),
                 .shop = integer<std::uint16_t>(random, 0, 999),
                 .discount = integer<std::uint8_t>(random, 0, 30),
                 .returned = integer<int>(random, 0, 19) == 0};
  };
  auto &sales = w.loop_over<UnseenLoops>(Sales{generate(count, order), 365, 729, 0});
  w.kernel = revenue_kernel;
  w.arguments = {sales.orders, sales.first_day, sales.last_day};
  w.keep_result = [&](const ravel::Result &result) { sales.revenue = result.as<std::int64_t>(); };
  w.reset = [&] { sales.revenue = -1; };
  w.outputs = [&] { return std::vector{static_cast<double>(sales.revenue)}; };
  w.tolerance = {};
  return w;
}

Workload skin(std::int64_t count) {
  constexpr int bones = 60;
  Workload w;
  Random random;
  const auto any_bone = [&] { return integer<std::uint16_t>(random, 0, bones - 1); };
  const auto vertex = [&] {
    const float weight = real(random, 0, 1);
    return Vertex{vec3(random), vec3(random), {}, {any_bone(), any_bone()}, {weight, 1 - weight}};
  };
  const auto bone = [&] { return Bone{vec3(random), vec3(random), vec3(random), vec3(random)}; };
  auto &data = w.loop_over<UnseenLoops>(Skin{generate(count, vertex), generate(bones, bone), std::vector<Vec3>(count)});
  w.kernel = skin_kernel;
  w.arguments = {data.vertices, data.bones, data.posed};
  writes_fields(w, data.posed, &Vec3::x, &Vec3::y, &Vec3::z);
  w.tolerance = {.absolute = 1e-5};
  return w;
}

Workload calibrate(std::int64_t count) {
  Workload w;
  Random random;
  auto &pulses = w.loop_over<UnseenLoops>(generate(count, [&] {
    Pulse pulse{};
    pulse.gain = real(random, 0.5f, 2);
    pulse.pedestal = real(random, 10, 50);
    for (std::int16_t &sample : pulse.samples)
      sample = integer<std::int16_t>(random, 0, 4020);
    return pulse;
  }));
  w.kernel = calibrate_kernel;
  w.arguments = {pulses};
  writes_fields(w, pulses, &Pulse::charge, &Pulse::peak, &Pulse::saturated);
  return w;
}

Workload blend(std::int64_t count) {
  Workload w;
  Random random;
  const auto pixel = [&] { return std::bit_cast<Pixel>(static_cast<std::uint32_t>(random.engine())); };
  auto &layers =
      w.loop_over<UnseenLoops>(Layers{generate(count, pixel), generate(count, pixel), std::vector<Pixel>(count)});
  w.kernel = blend_kernel;
  w.arguments = {layers.front, layers.back, layers.blended};
  writes_fields(w, layers.blended, &Pixel::r, &Pixel::g, &Pixel::b, &Pixel::a);
  w.tolerance = {};
  return w;
}

/// The table is half full, and holds about half of the keys that are looked up.
Workload probe(std::int64_t count) {
  Workload w;
  Random random;
  const std::uint64_t slots = std::bit_ceil(static_cast<std::uint64_t>(count));
  const auto candidates = random.draw<std::uint64_t>(slots, std::uniform_int_distribution<std::uint64_t>(1));
  const auto key = [&] { return candidates[random.engine() % slots]; };
  auto &data = w.loop_over<UnseenLoops>(
      Lookups{std::vector<Slot>(slots), generate(count, key), std::vector<std::int32_t>(count)});
  for (std::uint64_t k = 0; k < slots / 2; ++k) {
    std::uint64_t at = candidates[k] * Lookups::multiplier >> 32;
    while (data.table[at % slots].key != 0)
      ++at;
    data.table[at % slots] = {candidates[k], static_cast<std::int32_t>(k)};
  }
  w.kernel = probe_kernel;
  w.arguments = {data.table, data.keys, data.values};
  w.writes<std::int32_t>({&data.values}, -2);
  w.tolerance = {};
  return w;
}

Workload smooth(std::int64_t count) {
  Workload w;
  Random random;
  Offsets offsets{0};
  for (std::int64_t i = 0; i < count; ++i)
    offsets.push_back(offsets.back() + integer<int>(random, 0, 40));
  const std::vector<double> raw = random.between(1.0, 2.0, offsets.back());
  auto &series = w.loop_over<UnseenLoops>(Series{offsets, {raw, raw}});
  w.kernel = smooth_kernel;
  w.arguments = {w.hold(ravel::lists(ravel::view(series.offsets), ravel::columns(series.samples)))};
  w.writes<double>({&series.samples.smooth});
  w.tolerance = {.relative = 1e-12};
  return w;
}

Workload first_hit(std::int64_t count) {
  Workload w;
  Random random;
  const auto hit = [&] {
    return Hit{real(random, 0, 1), integer<std::int16_t>(random, 0, 299), integer<std::uint8_t>(random, 0, 7)};
  };
  const auto track = [&] { return Track{real(random, 0.7f, 1), generate(integer<int>(random, 0, 30), hit)}; };
  auto &data = w.loop_over<UnseenLoops>(Tracks{generate(count, track), std::vector<std::int16_t>(count)});
  w.kernel = first_hit_kernel;
  w.arguments = {data.tracks, data.layers};
  w.writes<std::int16_t>({&data.layers}, -2);
  w.tolerance = {};
  return w;
}

Workload histogram(std::int64_t count) {
  Workload w;
  Random random;
  auto &data = w.loop_over<UnseenLoops>(Histogram{random.draw<float>(count, std::normal_distribution(0.5f, 0.25f)),
                                                  random.between(0.5f, 1.5f, count), std::vector<double>(100)});
  w.kernel = histogram_kernel;
  w.arguments = {data.x, data.weights, data.bins};
  w.writes<double>({&data.bins});
  w.tolerance = {.relative = 1e-10};
  return w;
}

/// The flow is supercritical, in either direction, in about a fifth of the cells.
Workload flux(std::int64_t count) {
  Workload w;
  Random random;
  const std::vector<double> column(count);
  auto &channel = w.loop_over<UnseenLoops>(
      Channel{{random.between(0.5, 2.0, count + 1), random.between(-4.5, 4.5, count + 1)}, {column, column}});
  w.kernel = flux_kernel;
  w.arguments = {w.hold(ravel::columns(channel.cells)), w.hold(ravel::columns(channel.fluxes))};
  w.writes<double>({&channel.fluxes.h, &channel.fluxes.q});
  w.tolerance = {.relative = 1e-9, .absolute = 1e-9};
  return w;
}

struct Subject {
  const char *name; ///< also in language.cpp
  Workload (*make)(std::int64_t count);
  std::vector<std::int64_t> counts;
};

constexpr std::int64_t most_when_quick = 20'011;

void run(Bench &bench) {
  const std::vector<Subject> subjects{{"normalize", normalize, {7, 101, 1003, 20'011, 4'000'037}},
                                      {"revenue", revenue, {1003, 20'011, 4'000'037}},
                                      {"skin", skin, {101, 10'007, 2'000'003}},
                                      {"calibrate", calibrate, {7, 5003, 1'000'003}},
                                      {"blend", blend, {1003, 65'536, 8'294'400}},
                                      {"probe", probe, {20'011, 2'000'003}},
                                      {"smooth", smooth, {101, 2003, 250'007}},
                                      {"first_hit", first_hit, {5003, 500'009}},
                                      {"histogram", histogram, {20'011, 4'000'037}},
                                      {"flux", flux, {101, 20'011, 2'000'003}}};
  for (const auto &[subject, make, counts] : subjects)
    for (const std::int64_t count : counts) {
      const std::string name = fmt::format("{} {}", subject, count);
      if (!bench.wants(name) || (bench.settings.quick && count > most_when_quick))
        continue;
      const Workload workload = make(count);
      const Contest contest(bench.settings, workload);
      Case work{
          name,
          static_cast<double>(count),
          1,
          {contest.ravel("Ravel", workload.kernel(), 1), contest.ravel("Ravel, language", in_language(subject), 1)}};
      contest.add_loops(work, 1);
      bench.measure(work);
    }
}

const Group group("unseen", "ten more kernels, in C++ and in the language, against plain loops on one thread", run);

} // namespace
} // namespace bench
