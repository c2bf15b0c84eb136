#pragma once

// Types, layouts and kernels that the tests of data share.

#include "unittests/support/devices.h"

#include <numeric>

namespace ravel::test {

struct Point {
  float x, y, z;
  bool operator==(const Point &) const = default;
};
RAVEL_STRUCT(Point, x, y, z);

struct Body {
  Point pos, vel;
  std::vector<float> hits;
  float energy;
  std::string label;
  bool operator==(const Body &) const = default;
};
RAVEL_STRUCT(Body, pos, vel, hits, energy, label);

/// Body `i` has `i % 4` hits, and a label too long to lie inside its string.
inline std::vector<Body> make_bodies(int count) {
  std::vector<Body> bodies(count);
  for (int i = 0; i < count; ++i) {
    const auto f = static_cast<float>(i);
    bodies[i] = {{f, 2, 3}, {4, -f, 8}, std::vector<float>(i % 4, f), -1, "the body numbered " + std::to_string(i)};
  }
  return bodies;
}

/// `first`, `first + 1` and so on.
template <class T = int> std::vector<T> counting(std::size_t count, T first = 0) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

struct NamedLayout {
  const char *name;
  Layout layout;
};

inline std::vector<NamedLayout> every_layout() {
  const auto split_top = [](std::string_view path, Type) { return path == "[]" ? Layout::soa() : Layout::aos(); };
  return {{"aos", Layout::aos()},        {"soa", Layout::soa()},          {"aosoa 3", Layout::aosoa(3)},
          {"aosoa 8", Layout::aosoa(8)}, {"aosoa 32", Layout::aosoa(32)}, {"mixed", Layout::mixed(split_top)}};
}

inline void assign_items(Value dest, Value src) {
  parallel(dest.size(), [&](Value i) { dest[i] = src[i]; });
}

/// Adds 1 to every scalar under a place, however it is nested.
inline void add_one_below(const Place &place) {
  if (place.type().kind() == Kind::scalar)
    place += 1;
  else if (place.type().rank() > 0)
    for_each(place, add_one_below);
  for (const std::string &name : fields(place))
    add_one_below(place[name]);
}

inline void add_one(Value items) {
  parallel(items.size(), [&](Value i) { add_one_below(items[i]); });
}

inline std::vector<std::string> paths_of(const std::vector<Diagnostic> &diagnostics) {
  std::vector<std::string> paths;
  paths.reserve(diagnostics.size());
  for (const Diagnostic &diagnostic : diagnostics)
    paths.push_back(diagnostic.path);
  return paths;
}

/// The number of times that `word` occurs in `text`.
inline int occurrences(std::string_view text, std::string_view word) {
  int count = 0;
  for (std::size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1))
    ++count;
  return count;
}

} // namespace ravel::test
