// The workloads on lists of lists.

#include "bench/suite/kernels.h"
#include "bench/suite/workloads.h"

#include <algorithm>
#include <numbers>
#include <numeric>

namespace bench {
namespace {

constexpr float pi = std::numbers::pi_v<float>;

Offsets offsets_of(const std::vector<std::int32_t> &lengths) {
  Offsets offsets(lengths.size() + 1);
  std::partial_sum(lengths.begin(), lengths.end(), offsets.begin() + 1);
  return offsets;
}

ravel::Array rows_of(const Offsets &offsets, const ravel::Array &items) {
  return ravel::lists(ravel::view(offsets), items);
}

/// Ravel's own array in the layout that the peers have. Borrowed offsets would be checked at each launch.
ravel::Array owned(const ravel::Array &rows) {
  return ravel::to(ravel::cpu(), rows, ravel::Layout::soa().with_32_bit_offsets());
}

/// A million of them have a mean of 6, and a longest of 149,000.
std::vector<std::int32_t> power_law_lengths(std::int64_t count, Random &random) {
  std::vector<std::int32_t> lengths(count);
  for (std::int64_t i = 0; i < count; ++i)
    lengths[i] = static_cast<std::int32_t>(1.36 * std::pow((i + 0.5) / count, -0.8));
  std::ranges::shuffle(lengths, random.engine);
  return lengths;
}

/// Like the countries of a world map: mostly one ring each, of 4 to several hundred points and about 37 on average.
RegionOffsets random_regions(std::int64_t count) {
  Random random;
  std::geometric_distribution<int> more_polygons(0.62);
  std::bernoulli_distribution has_hole(1.0 / 288);
  std::lognormal_distribution<double> more_corners(3.0, 1.0);
  std::uniform_real_distribution<double> radius(1, 2);

  RegionOffsets map{};
  map.regions = offsets_of(random.draw<std::int32_t>(count, [&](auto &from) { return 1 + more_polygons(from); }));
  map.polygons =
      offsets_of(random.draw<std::int32_t>(map.regions.back(), [&](auto &from) { return 1 + has_hole(from); }));
  map.rings = offsets_of(random.draw<std::int32_t>(
      map.polygons.back(), [&](auto &from) { return 4 + std::min(more_corners(from), 552.0); }));
  auto &[x, y] = map.points;
  x.resize(map.rings.back());
  y.resize(map.rings.back());
  for (std::int32_t ring = 0; ring < map.polygons.back(); ++ring) {
    const std::int32_t first = map.rings[ring], last = map.rings[ring + 1] - 1;
    for (std::int32_t k = first; k < last; ++k) {
      const float angle = 2 * pi * (k - first) / (last - first);
      const double r = radius(random.engine);
      x[k] = r * std::cos(angle);
      y[k] = r * std::sin(angle);
    }
    x[last] = x[first];
    y[last] = y[first];
  }
  map.measures.resize(count);
  return map;
}

ravel::Array nested(const RegionOffsets &map) {
  return rows_of(map.regions, rows_of(map.polygons, rows_of(map.rings, ravel::columns(map.points))));
}

std::vector<CudaPeer> by_thread_and_by_warp(const std::string &file, std::int64_t rows,
                                            const std::vector<CudaParameter> &parameters) {
  return {{file, {rows}, parameters}, {file + "_by_warp", {32 * rows}, parameters}};
}

void describe_polygons(Workload &w, const ravel::Argument &regions, const RegionOffsets &map,
                       std::vector<Measures> &measures) {
  w.items = measures.size();
  w.kernel = polygons_kernel;
  w.arguments = {regions, measures};
  w.cuda = by_thread_and_by_warp(
      "polygons", std::ssize(measures),
      {map.regions, map.polygons, map.rings, map.points.x, map.points.y, measures, std::ssize(measures)});
  w.python = "polygons";
  w.python_arguments = {{"regions", map.regions},
                        {"polygons", map.polygons},
                        {"rings", map.rings},
                        {"x", map.points.x},
                        {"y", map.points.y}};
  w.has_jagged_records = true;
  w.reset = [&] { std::ranges::fill(measures, Measures{NAN, NAN}); };
  w.outputs = [&] {
    std::vector<double> all;
    for (const auto &[area, perimeter] : measures)
      all.insert(all.end(), {area, perimeter});
    return all;
  };
  w.tolerance = {.relative = 1e-10};
}

} // namespace

Workload rowsum(std::int64_t count) {
  Workload w;
  Random random;
  const Offsets offsets = offsets_of(random.draw<std::int32_t>(count, std::uniform_int_distribution(0, 8)));
  auto &rows = w.loop_over(RowSums{offsets, random.between(1.0f, 2.0f, offsets.back()), std::vector<float>(count)});
  w.items = count;
  w.kernel = rowsum_kernel;
  w.arguments = {w.hold(owned(rows_of(rows.offsets, ravel::view(rows.values)))), rows.sums};
  w.cuda = {{"rowsum", {count}, {rows.offsets, rows.values, rows.sums, count}}};
  w.python = "rowsum";
  w.python_arguments = {{"offsets", rows.offsets}, {"values", rows.values}};
  w.writes<float>({&rows.sums});
  return w;
}

Workload dimuon(std::int64_t count) {
  Workload w;
  Random random;
  const Offsets offsets = offsets_of(random.draw<std::int32_t>(count, std::poisson_distribution(2.5)));
  const std::int64_t total = offsets.back();
  auto &events = w.loop_over(Events{offsets,
                                    {random.draw<float>(total, std::lognormal_distribution(3.2, 0.6)),
                                     random.between(-2.4f, 2.4f, total), random.between(-pi, pi, total),
                                     random.draw<std::int32_t>(total, [](auto &from) { return from() % 2 ? 1 : -1; })},
                                    0});
  const Muons &muons = events.muons;
  w.items = count;
  w.kernel = dimuon_kernel;
  w.arguments = {w.hold(owned(rows_of(events.offsets, ravel::columns(muons))))};
  w.keep_result = [&](const ravel::Result &result) { events.pairs = result.as<std::int64_t>(); };
  w.cuda = {
      {"dimuon",
       {count},
       {events.offsets, muons.pt, muons.eta, muons.phi, muons.charge, CudaParameter::result(events.pairs), count}}};
  w.python = "dimuon";
  w.python_arguments = {
      {"offsets", events.offsets}, {"pt", muons.pt}, {"eta", muons.eta}, {"phi", muons.phi}, {"charge", muons.charge}};
  w.has_jagged_records = true;
  w.reset = [&] { events.pairs = -1; };
  w.outputs = [&] { return std::vector{static_cast<double>(events.pairs)}; };
  // A mass at the very edge of the window falls on either side.
  w.tolerance = {.relative = 2e-5};
  return w;
}

Workload spmv(std::int64_t count) {
  Workload w;
  Random random;
  const Offsets offsets = offsets_of(power_law_lengths(count, random));
  const std::int64_t total = offsets.back();
  auto &p = w.loop_over(
      SparseProduct{offsets,
                    {random.draw<std::int32_t>(total, std::uniform_int_distribution<std::int64_t>(0, count - 1)),
                     random.between(1.0, 2.0, total)},
                    random.between(1.0, 2.0, count),
                    std::vector<double>(count)});
  w.items = count;
  w.kernel = spmv_kernel;
  w.arguments = {w.hold(owned(rows_of(p.offsets, ravel::columns(p.entries)))), p.x, p.y};
  w.cuda = by_thread_and_by_warp("spmv", count, {p.offsets, p.entries.col, p.entries.value, p.x, p.y, count});
  w.python = "spmv";
  w.python_arguments = {{"offsets", p.offsets}, {"col", p.entries.col}, {"value", p.entries.value}, {"x", p.x}};
  w.has_jagged_records = true;
  w.writes<double>({&p.y});
  w.tolerance = {.relative = 1e-10};
  return w;
}

Workload polygon_offsets(std::int64_t count) {
  Workload w;
  auto &map = w.loop_over(random_regions(count));
  describe_polygons(w, w.hold(owned(nested(map))), map, map.measures);
  return w;
}

Workload polygon_vectors(std::int64_t count) {
  Workload w;
  const RegionOffsets &flat = w.hold(random_regions(count));
  auto &map = w.loop_over(RegionVectors{nested(flat).as<decltype(RegionVectors::regions)>(), flat.measures});
  describe_polygons(w, map.regions, flat, map.measures);
  w.python_note = "offsets in place of nested vectors";
  return w;
}

} // namespace bench
