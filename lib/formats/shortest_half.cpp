#include "lib/formats/shortest_half.h"

#include <fmt/compile.h>

#include <charconv>
#include <cmath>

namespace ravel::detail {
namespace {

double decimal(double digits, int exponent) {
  char text[32];
  const char *end = fmt::format_to(text, FMT_COMPILE("{}e{}"), static_cast<std::int64_t>(digits), exponent);
  double value = 0;
  std::from_chars(text, end, value);
  return value;
}

} // namespace

double shortest_half(Scalar type, std::int64_t word) {
  const double value = float_value(type, word);
  if (value == 0 || !std::isfinite(value))
    return value;
  for (int exponent = static_cast<int>(std::floor(std::log10(std::abs(value))));; --exponent) {
    const double scaled = value / decimal(1, exponent);
    const double nearest = std::nearbyint(scaled);
    // At a power of two the gap above is twice that below, so the farther one may be the only one that reads back.
    for (const double digits : {nearest, nearest + (scaled < nearest ? -1 : 1)})
      if (const double candidate = decimal(digits, exponent); float_word(type, candidate) == word)
        return candidate;
  }
}

} // namespace ravel::detail
