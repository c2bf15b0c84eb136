#pragma once

// Seeded data for comparing the algorithms with the standard library.

#include "unittests/support/samples.h"

#include <ravel/algorithms.h>

#include <algorithm>
#include <random>

namespace ravel::test {

template <class T> using Jagged = std::vector<std::vector<T>>;

/// Around each width of a vector, a warp, a block and a piece, and then several pieces.
inline constexpr int awkward_sizes[] = {0,  1,  2,  3,  4,   5,   7,   8,   9,   15,  16,   17,     31,     32,
                                        33, 63, 64, 65, 127, 128, 129, 255, 256, 257, 1025, 16'384, 16'385, 40'003};

template <class T = int> std::vector<T> drawn(int size, int low = -1000, int high = 1000) {
  std::mt19937 engine(size * 31 + high);
  std::vector<T> values(size);
  for (T &value : values)
    value = static_cast<T>(low + static_cast<int>(engine() % (high - low + 1)));
  return values;
}

/// Rows of up to `longest` items. The first two and the last are empty.
template <class T = int> Jagged<T> drawn_rows(int count, int longest, int low = -50, int high = 50) {
  Jagged<T> rows;
  for (const int length : drawn(count, 0, longest)) {
    const auto row = static_cast<int>(rows.size());
    rows.push_back(drawn<T>(row < 2 || row == count - 1 ? 0 : length, low, high + row % 5));
  }
  return rows;
}

template <class T, class F> auto each_of(const std::vector<T> &values, const F &function) {
  std::vector<std::invoke_result_t<F, const T &>> results;
  results.reserve(values.size());
  for (const T &value : values)
    results.push_back(function(value));
  return results;
}

template <class T> std::vector<T> list(const Array &array) { return array.as<std::vector<T>>(); }
template <class T> Jagged<T> rows_of(const Array &array) { return array.as<Jagged<T>>(); }
/// The items of an N-d array in row-major order.
template <class T> std::vector<T> cells(const Array &array) { return list<T>(flatten(array)); }

/// `x -> scale * x + shift`. Composing these does not commute, and is exact.
struct Affine {
  std::uint32_t scale, shift;
  bool operator==(const Affine &) const = default;
};
RAVEL_STRUCT(Affine, scale, shift);

inline Affine then(const Affine &a, const Affine &b) { return {a.scale * b.scale, a.shift * b.scale + b.shift}; }

inline Value traced_then(const Value &a, const Value &b) {
  return record({{"scale", a["scale"] * b["scale"]}, {"shift", a["shift"] * b["scale"] + b["shift"]}});
}

inline std::vector<Affine> affine_maps(const std::vector<int> &seeds) {
  return each_of(seeds, [](int seed) {
    return Affine{2 * static_cast<std::uint32_t>(seed) + 1, static_cast<std::uint32_t>(seed * seed + 7)};
  });
}

} // namespace ravel::test

/// The data on the device of an `EveryDevice` test.
#define HERE(...) on(device(), __VA_ARGS__, options())
