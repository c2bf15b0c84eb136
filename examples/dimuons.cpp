// A small particle-physics analysis with no loop in it: select muons, pair them within each event, and histogram the
// mass of the pairs. The events are made up, and one in three has a Z boson.

#include <ravel/algorithms.h>
#include <ravel/ravel.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <random>

namespace {

using ravel::Value;

struct Muon {
  float pt, eta, phi;
  int charge;
};
RAVEL_STRUCT(Muon, pt, eta, phi, charge);

using Events = std::vector<std::vector<Muon>>;

constexpr int bins = 12;
constexpr double lightest = 60, heaviest = 120; // in GeV

Value is_well_measured(const Value &muon) { return (muon["pt"] > 20) & (abs(muon["eta"]) < 2.4); }

Value is_neutral(const Value &pair) { return pair[0]["charge"] + pair[1]["charge"] == 0; }

Value mass_of(const Value &pair) {
  const Value a = pair[0], b = pair[1];
  return sqrt(2 * a["pt"] * b["pt"] * (cosh(a["eta"] - b["eta"]) - cos(a["phi"] - b["phi"])));
}

std::vector<std::int64_t> mass_spectrum(const ravel::Device &device, const Events &events) {
  const ravel::Array muons = ravel::filter(is_well_measured, ravel::on(device, events), ravel::per_row);
  const ravel::Array candidates = ravel::filter(is_neutral, ravel::pairs(muons), ravel::per_row);
  return ravel::histogram(ravel::map_items(mass_of, candidates), bins, lightest, heaviest)
      .as<std::vector<std::int64_t>>();
}

Events make_events(int count) {
  constexpr float pi = std::numbers::pi_v<float>;
  std::mt19937 engine(1); // NOLINT(bugprone-random-generator-seed)
  const auto between = [&](float low, float high) { return low + (high - low) * 0x1p-24F * (engine() >> 8); };
  Events events(count);
  for (std::vector<Muon> &muons : events) {
    if (engine() % 3 == 0) { // back to back, so the mass is 2 pt cosh(eta)
      const float mass = 91.2F + 1.25F * std::tan(between(-1.5F, 1.5F));
      const float eta = between(-1.5F, 1.5F), phi = between(0, pi), pt = mass / (2 * std::cosh(eta));
      muons = {{pt, eta, phi, 1}, {pt, -eta, phi - pi, -1}};
    }
    for (auto others = engine() % 4; others > 0; --others)
      muons.push_back({between(3, 45), between(-3, 3), between(-pi, pi), engine() % 2 == 0 ? 1 : -1});
  }
  return events;
}

} // namespace

int main() try {
  const ravel::Device device = ravel::best_device();
  const std::vector<std::int64_t> counts = mass_spectrum(device, make_events(3000));
  std::printf("Pairs of muons by mass, on %s:\n", device.name().c_str());
  for (int bin = 0; bin < bins; ++bin) {
    const std::string bar(50 * counts[bin] / std::ranges::max(counts), '#');
    std::printf("%4.0f GeV %4ld %s\n", lightest + bin * (heaviest - lightest) / bins, counts[bin], bar.c_str());
  }
} catch (const ravel::Error &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
