#include "bench/gpu/target.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace bench {

void Target::add(const std::string &name, double figure) {
  if (std::isfinite(figure))
    figures_.emplace_back(figure, name);
}

void Target::print() const {
  const auto margin = [&](const auto &entry) {
    return bound_ == Bound::at_least ? entry.first - limit_ : limit_ - entry.first;
  };
  auto worst_first = figures_;
  std::ranges::stable_sort(worst_first, {}, margin);
  std::vector<std::string> shown;
  for (const auto &entry : worst_first)
    if (shown.empty() || margin(entry) < 0)
      shown.push_back(fmt::format("{:.3g} ({})", entry.first, entry.second));
  const char *verdict = shown.empty() ? "not run" : margin(worst_first.front()) < 0 ? "MISSED" : "met";
  fmt::print("{:<9}{}, at {} {}{}{}\n", verdict, figure_, bound_ == Bound::at_least ? "least" : "most", limit_,
             shown.empty() ? "" : ": ", fmt::join(shown, ", "));
}

} // namespace bench
