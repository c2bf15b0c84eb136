#pragma once

// The elementary functions beside the host's, for the tests and for the benchmark of their accuracy.

#include <ravel/ravel.h>

#include <cmath>
#include <limits>

namespace ravel::test {

/// `Wide` is more precise than the type under test. A function of one operand ignores the second.
template <class Wide> struct ElementaryFunction {
  const char *name;
  Value (*traced)(Value, Value);
  Wide (*reference)(Wide, Wide);
};

namespace host {
using namespace std;
template <class Wide> Wide rsqrt(Wide x) { return 1 / std::sqrt(x); }
} // namespace host

template <class Wide> std::vector<ElementaryFunction<Wide>> elementary_functions() {
  return {
#define RAVEL_UNARY(name) {#name, [](Value a, Value) { return name(a); }, [](Wide a, Wide) { return host::name(a); }},
#define RAVEL_BINARY(name)                                                                                             \
  {#name, [](Value a, Value b) { return name(a, b); }, [](Wide a, Wide b) { return host::name(a, b); }},
#include "kernels-ir/ir/elementary.def"
  };
}

/// The error in units of the last place. It is infinite for the wrong zero, infinity or NaN.
template <class T, class Wide> double ulps(T found, Wide exact) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(exact) || std::isnan(found))
    return std::isnan(exact) && std::isnan(found) ? 0 : HUGE_VAL;
  if (const auto nearest = static_cast<T>(exact); exact == 0 || std::isinf(nearest) || std::isinf(found))
    return found == nearest && std::signbit(found) == std::signbit(nearest) ? 0 : HUGE_VAL;
  const int exponent = std::max(std::ilogb(exact), Limits::min_exponent - 1);
  return static_cast<double>(std::ldexp(std::abs(found - exact), Limits::digits - 1 - exponent));
}

} // namespace ravel::test
