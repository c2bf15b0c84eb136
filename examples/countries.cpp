// The planar area and perimeter of every country, from one kernel: in place, as a struct of arrays, and on a GPU.

#include "countries_json.h"

#include <ravel/ravel.h>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

RAVEL_STRUCT(Point, x, y);
RAVEL_STRUCT(Country, name, polygons, area, perimeter);

namespace {

using ravel::Value;

/// The sum over a ring's edges of {cross, length}. A sum may be split across vector lanes; a `for_` keeps its order.
Value sum_edges(Value ring) {
  return ravel::sum(ring.size() - 1, [&](Value k) {
    const Value a = ring[k], b = ring[k + 1], edge = b - a;
    return ravel::record({{"cross", a["x"] * edge["y"] - a["y"] * edge["x"]},
                          {"length", ravel::sqrt(edge["x"] * edge["x"] + edge["y"] * edge["y"])}});
  });
}

const ravel::Kernel measure("measure", {"countries"}, [](Value countries) {
  ravel::parallel(countries.size(), [&](Value i) {
    ravel::Var area = 0.0, perimeter = 0.0;
    ravel::for_each(countries[i]["polygons"], [&](Value rings) {
      ravel::for_(rings.size(), [&](Value r) {
        const Value edges = sum_edges(rings[r]);
        const Value enclosed = ravel::abs(edges["cross"]) / 2;
        area += ravel::select(r == 0, enclosed, -enclosed); // the other rings are holes
        perimeter += edges["length"];
      });
    });
    countries[i]["area"] = area;
    countries[i]["perimeter"] = perimeter;
  });
});

struct Run {
  std::string name;
  std::vector<Country> countries;
};

/// Each run starts from its own copy, so that none can inherit another's answers.
std::vector<Run> measure_everywhere(const std::vector<Country> &countries) {
  std::vector<Run> runs{{"cpu, in place", countries}};
  measure(ravel::cpu(), runs.back().countries);

  ravel::Array columns = ravel::to(ravel::cpu(), countries, ravel::Layout::soa());
  measure(ravel::cpu(), columns);
  runs.push_back({"cpu, struct of arrays", columns.as<std::vector<Country>>()});

  std::string why_not_gpu;
  if (const ravel::Device gpu = ravel::best_device(&why_not_gpu); gpu.is_gpu()) {
    runs.push_back({gpu.name(), countries});
    measure(gpu, runs.back().countries);
  } else {
    fmt::print("No GPU: {}\n\n", why_not_gpu);
  }
  return runs;
}

void print_largest(std::vector<Country> countries) {
  constexpr std::size_t most_rows = 10;
  std::ranges::stable_sort(countries, std::greater(), &Country::area);
  fmt::print("{:<32} {:>14} {:>14}\n", "country", "area", "perimeter");
  for (std::size_t i = 0; i < std::min(countries.size(), most_rows); ++i)
    fmt::print("{:<32} {:>14.6f} {:>14.6f}\n", countries[i].name, countries[i].area, countries[i].perimeter);
  if (countries.size() > most_rows)
    fmt::print("and {} smaller ones\n", countries.size() - most_rows);
}

/// Prints the largest relative difference in one quantity, and names each country that is too far off.
bool agrees(const Run &run, const std::vector<Country> &expected, const char *name, double Country::*quantity) {
  constexpr double tolerance = 1e-10;
  double largest = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const double got = run.countries[i].*quantity, wanted = expected[i].*quantity;
    const double relative = got == wanted ? 0 : std::abs((got - wanted) / wanted);
    const double difference = std::isnan(relative) ? INFINITY : relative;
    if (difference > tolerance)
      fmt::print(stderr, "{}: the {} of {} is {}, not {}\n", run.name, name, expected[i].name, got, wanted);
    largest = std::max(largest, difference);
  }
  fmt::print(" {:>14.1e}", largest);
  return largest <= tolerance;
}

bool compare(const std::vector<Run> &runs, const std::vector<Country> &expected, const std::string &source) {
  fmt::print("\nLargest relative difference from {}:\n", source);
  bool all_agree = true;
  for (const Run &run : runs) {
    if (!std::ranges::equal(run.countries, expected, {}, &Country::name, &Country::name))
      throw std::runtime_error(source + ": does not list the same countries in the same order");
    fmt::print("{:<32}", run.name);
    all_agree &= agrees(run, expected, "area", &Country::area);
    all_agree &= agrees(run, expected, "perimeter", &Country::perimeter);
    fmt::print("\n");
  }
  fmt::print("{}\n", all_agree ? "All agree to 1e-10." : "They disagree.");
  return all_agree;
}

Ring box(double x, double y, double width, double height) {
  return {{x, y}, {x + width, y}, {x + width, y + height}, {x, y + height}, {x, y}};
}

std::vector<Country> sample() {
  return {{"Squareland", {{box(0, 0, 10, 10), box(2, 2, 2, 3)}}},
          {"Enclave", {{box(2, 2, 2, 3)}}},
          {"Triangle Isles", {{{{20, 0}, {23, 0}, {20, 4}, {20, 0}}}, {{{30, 0}, {30, 12}, {35, 0}, {30, 0}}}}},
          {"Atlantis", {}}};
}

std::vector<Country> sample_answers() {
  return {{"Squareland", {}, 94, 50}, {"Enclave", {}, 6, 10}, {"Triangle Isles", {}, 36, 42}, {"Atlantis", {}, 0, 0}};
}

} // namespace

int main(int argc, char **argv) try {
  const std::vector<std::string> files(argv + 1, argv + argc);
  if (files.size() > 2 || (!files.empty() && files[0].starts_with('-'))) {
    fmt::print(stderr, "usage: countries [COUNTRIES.json [EXPECTED.json]]\n");
    return 2;
  }

  const std::vector<Run> runs = measure_everywhere(files.empty() ? sample() : read_countries(files[0]));
  print_largest(runs[0].countries);
  if (files.empty())
    return compare(runs, sample_answers(), "the sample's exact answers") ? 0 : 1;
  if (files.size() == 1)
    return compare(runs, runs[0].countries, "the first run") ? 0 : 1;
  return compare(runs, read_measurements(files[1]), files[1]) ? 0 : 1;
} catch (const std::exception &error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
