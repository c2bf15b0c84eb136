#include "bench/harness/report.h"

#include <fmt/format.h>
#include <fmt/os.h>

#include <array>
#include <cmath>
#include <map>
#include <set>

namespace bench {
namespace {

constexpr std::array role_names{"ours", "peer", "limit"};
constexpr std::array status_names{"timed", "right", "wrong", "skipped"};

std::string duration(double seconds) {
  if (seconds < 1e-6)
    return fmt::format("{:.3f} ns", seconds * 1e9);
  return seconds < 1e-3 ? fmt::format("{:.3f} us", seconds * 1e6) : fmt::format("{:.3f} ms", seconds * 1e3);
}

/// Infinite if nobody in that role was timed.
double fastest(std::span<const Outcome> outcomes, Role role) {
  double seconds = INFINITY;
  for (const Outcome &outcome : outcomes)
    if (outcome.status == Status::timed && outcome.contender->role == role)
      seconds = std::min(seconds, outcome.timing.median);
  return seconds;
}

std::string timed_line(const Case &work, const Outcome &outcome, std::span<const Outcome> all) {
  const Contender &who = *outcome.contender;
  const double median = outcome.timing.median, peer = fastest(all, Role::peer), limit = fastest(all, Role::limit);
  std::string line = fmt::format("  {:<20}{:>12} +-{:>3.0f}%", who.name, duration(median / work.items),
                                 100 * outcome.timing.spread / median);
  if (std::isfinite(peer))
    line += fmt::format("{:>8.2f}x", peer / median);
  if (std::isfinite(limit) && who.role == Role::ours)
    line += fmt::format("  {:.0f}% of the limit", 100 * limit / median);
  for (const std::string &remark : {who.variant, who.note})
    if (!remark.empty())
      line += fmt::format("  ({})", remark);
  return line;
}

} // namespace

void print_outcomes(const Case &work, std::span<const Outcome> outcomes) {
  fmt::print("{}, {} thread{}\n", work.name, work.threads, work.threads == 1 ? "" : "s");
  std::map<std::string, std::set<std::string>> untimed;
  for (const Outcome &outcome : outcomes) {
    const Contender &who = *outcome.contender;
    if (outcome.status == Status::timed)
      fmt::print("{}\n", timed_line(work, outcome, outcomes));
    else if (outcome.status == Status::wrong)
      fmt::print("  WRONG RESULT: {} {}\n", who.name, who.variant);
    else
      untimed[outcome.status == Status::right ? "right" : "skipped, since " + who.skipped].insert(who.name);
  }
  for (const auto &[what, names] : untimed)
    fmt::print("  {}: {}\n", what, fmt::join(names, ", "));
  std::fflush(stdout);
}

void append_json(const Settings &settings, std::string_view group, const Case &work,
                 std::span<const Outcome> outcomes) {
  auto file = fmt::output_file(settings.json, fmt::file::WRONLY | fmt::file::CREATE | fmt::file::APPEND);
  for (const auto &[who, status, timing] : outcomes)
    file.print(R"({{"group": {:?}, "case": {:?}, "items": {}, "threads": {}, "name": {:?}, "variant": {:?}, )"
               R"("note": {:?}, "role": "{}", "status": "{}", "median": {}, "spread": {}, "samples": {}, )"
               R"("version": {:?}, "isa": "{}"}})"
               "\n",
               group, work.name, work.items, work.threads, who->name, who->variant, who->note,
               role_names[static_cast<int>(who->role)], status_names[static_cast<int>(status)], timing.median,
               timing.spread, timing.count, who->version, settings.isa == ravel::Isa::avx2 ? "avx2" : "native");
}

} // namespace bench
