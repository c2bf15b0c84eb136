// Timings as text.

#include "lib/diagnostics.h"
#include "lib/table.h"

#include <ravel/inspect.h>

#include <fmt/ranges.h>

#include <cmath>

namespace ravel {

using namespace detail;

namespace {

constexpr int longest_bar = 24;

std::string time_text(double seconds) {
  for (const auto &[unit, scale] : {std::pair("ns", 1e9), std::pair("µs", 1e6), std::pair("ms", 1e3)})
    if (seconds * scale < 999.5)
      return fmt::format("{:.3g} {}", seconds * scale, unit);
  return fmt::format("{:.2f} s", seconds);
}

std::string spread_text(const Timing &timing) {
  return fmt::format("±{:.1f}%", timing.median > 0 ? 100 * timing.spread / timing.median : 0);
}

/// To an eighth of a character.
std::string bar(double value, double most) {
  constexpr const char *ends[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const long eighths = most > 0 ? std::lround(8 * longest_bar * value / most) : 0;
  std::string text;
  for (long i = 0; i < eighths / 8; ++i)
    text += "█";
  return text + ends[eighths % 8];
}

std::string title(const Subject &subject) { return fmt::format("{} on {}", subject.kernel, subject.device); }

std::string caveat(const Subject &subject) {
  return subject.is_simulated() ? "These are times of a simulator, not speeds of any GPU.\n" : "";
}

std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\')
      quoted += '\\';
    quoted += static_cast<unsigned char>(c) < ' ' ? fmt::format("\\u{:04x}", static_cast<int>(c)) : std::string(1, c);
  }
  return quoted + '"';
}

std::string json_of(const Sweep::Row &row) {
  const std::string head = fmt::format(R"("layout": {}, "constants": {})", json_string(row.layout), row.constants);
  if (!row.problem.empty())
    return fmt::format(R"({{{}, "problem": {}}})", head, json_string(row.problem));
  return fmt::format(R"({{{}, "median": {:.4g}, "spread": {:.4g}, "best": {:.4g}, "count": {}, "compile": {:.4g}, )"
                     R"("pays_off_after": {}}})",
                     head, row.median, row.spread, row.best, row.count, row.compile,
                     row.pays_off_after ? std::to_string(*row.pays_off_after) : "null");
}

} // namespace

std::string Profile::text() const {
  Table table;
  const auto add = [&](const char *phase, double seconds) {
    table.add({phase, seconds > 0 ? time_text(seconds) : "-", bar(seconds, total())});
  };
  add("trace", trace);
  add(from_disk ? "load" : "compile", compile);
  add("upload", upload);
  add("run", run);
  add("download", download);
  return fmt::format("{}: {}{}\n{}{}", title(subject), time_text(total()),
                     from_disk  ? ", with code from the disk cache"
                     : compiled ? ""
                                : ", compiled already",
                     table.text(), caveat(subject));
}

std::string Benchmark::text() const {
  return fmt::format("{}: median {} {}, best {}, {} on a copy of the data{}\n{}", title(subject), time_text(median),
                     spread_text(*this), time_text(best), counted(count, "sample"),
                     restores ? ", restored before each launch" : "", caveat(subject));
}

std::string Sweep::chart() const {
  double slowest = 0;
  for (const Row &row : rows)
    slowest = std::max(slowest, row.median);
  const bool has_constants = std::ranges::any_of(rows, &Row::constants);
  Table table;
  table.add({"layout", "constants", "time per launch", "median", "spread", "compile", "pays off"});
  for (const Row &row : rows) {
    const char *constants = row.constants ? "baked" : has_constants ? "run-time" : "none";
    if (!row.problem.empty()) {
      table.add({row.layout, constants, row.problem});
      continue;
    }
    const std::string pays_off = &row == &rows.front()     ? "-"
                                 : !row.pays_off_after     ? "never"
                                 : *row.pays_off_after < 2 ? "at once"
                                                           : fmt::format("after {} launches", *row.pays_off_after);
    table.add({row.layout, constants, bar(row.median, slowest), time_text(row.median), spread_text(row),
               time_text(row.compile), pays_off});
  }
  return fmt::format("{}\n{}{}", title(subject), table.text(), caveat(subject));
}

std::string Sweep::json() const {
  std::vector<std::string> objects(rows.size());
  std::ranges::transform(rows, objects.begin(), json_of);
  return fmt::format(R"({{"kernel": {}, "device": {}, "simulated": {}, "unit": "s", "rows": [{}]}})",
                     json_string(subject.kernel), json_string(subject.device), subject.is_simulated(),
                     fmt::join(objects, ", "));
}

} // namespace ravel
