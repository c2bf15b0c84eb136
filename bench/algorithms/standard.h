#pragma once

// The algorithms as the C++ standard library has them, or as plain loops where it has none.

#include <cstdint>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

namespace bench::standard {

struct Track {
  float pt, eta, phi;
  std::int32_t id;
};

/// `x -> scale * x + shift`. Composing these does not commute.
struct Affine {
  std::uint32_t scale, shift;
};

struct Span {
  float low, high;
};

inline constexpr int key_count = 100;
inline constexpr int bin_count = 100;
inline constexpr int longest_row = 8;
/// Of the grid that is summed down its columns.
inline constexpr int column_count = 100;

/// Each has one entry for an item, but for the last three.
struct Inputs {
  std::vector<float> a, b, c;      ///< from 0 up to 1
  std::vector<std::int32_t> keys;  ///< below `key_count`
  std::vector<std::int64_t> order; ///< a permutation
  std::vector<Track> tracks;
  std::vector<Affine> maps;
  std::vector<Span> spans;
  std::vector<std::int64_t> offsets; ///< of rows that divide `a`
  std::vector<std::int64_t> lengths;
  std::vector<float> per_row;
};

/// Allocated once, and large enough for any result.
struct Outputs {
  std::vector<float> floats, more_floats;
  std::vector<double> doubles;
  std::vector<std::int32_t> words;
  std::vector<std::int64_t> integers, offsets;
  std::vector<Track> tracks;
};

/// What is checked: a number, the items of a result, or the last field of each.
using Answer = std::variant<double, std::span<const float>, std::span<const double>, std::span<const std::int32_t>,
                            std::span<const std::int64_t>, std::span<const Track>>;

enum class Policy : std::uint8_t { seq, unseq, par_unseq };

using Algorithm = Answer (*)(const Inputs &, Outputs &);

struct Build {
  const char *compiler;
  const char *version;
  Algorithm (*find)(std::string_view name, Policy policy);
};

/// Each build calls this when the program starts.
bool add_build(const Build &build);

} // namespace bench::standard
