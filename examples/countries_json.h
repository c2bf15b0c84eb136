#pragma once

// Reads the files of the countries example. Nothing here knows about Ravel.

#include <string>
#include <vector>

struct Point {
  double x, y;
  bool operator==(const Point &) const = default;
};
/// The last point repeats the first.
using Ring = std::vector<Point>;
/// An outline, then its holes. Each may wind either way.
using Polygon = std::vector<Ring>;

struct Country {
  std::string name;
  std::vector<Polygon> polygons;
  double area = 0;
  double perimeter = 0;
};

// Both ignore other keys, and throw a std::runtime_error that names the file, the place in it and the cause.

/// Reads `[{"name": "A", "polygons": [[[{"x": 0, "y": 0}, ...]]]}, ...]`, and closes any ring that is open.
std::vector<Country> read_countries(const std::string &file);
/// Reads `[{"name": "A", "area": 1, "perimeter": 4}, ...]`.
std::vector<Country> read_measurements(const std::string &file);
