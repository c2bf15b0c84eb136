#include "countries_json.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <stdexcept>

namespace {

/// A JSON value that knows where it is, for messages.
class Node {
public:
  Node(simdjson::dom::element element, std::string path) : element_(element), path_(std::move(path)) {}

  Node operator[](const char *key) const {
    simdjson::dom::element field;
    if (as<simdjson::dom::object>("an object")[key].get(field))
      fail(fmt::format("has no key \"{}\"", key));
    return {field, fmt::format("{}.{}", path_, key)};
  }

  double number() const { return as<double>("a number"); }
  std::string string() const { return std::string(as<std::string_view>("a string")); }

  template <class Read> auto list_of(Read read) const {
    std::vector<decltype(read(*this))> items;
    for (const simdjson::dom::element item : as<simdjson::dom::array>("an array"))
      items.push_back(read(Node(item, fmt::format("{}[{}]", path_, items.size()))));
    return items;
  }

private:
  template <class T> T as(const char *expected) const {
    T value{};
    if (element_.get(value))
      fail(fmt::format("should be {}, but is {:.60}", expected, simdjson::minify(element_)));
    return value;
  }

  [[noreturn]] void fail(const std::string &cause) const {
    throw std::runtime_error(fmt::format("{} {}", path_.empty() ? "the top level" : path_, cause));
  }

  simdjson::dom::element element_;
  std::string path_;
};

std::string read_text(const std::string &file) {
  std::ifstream in(file, std::ios::binary);
  std::string text;
  for (char chunk[1 << 16]; in.read(chunk, sizeof chunk) || in.gcount() > 0;)
    text.append(chunk, in.gcount());
  if (!in.eof())
    throw std::runtime_error(std::strerror(errno));
  // Windows editors write a byte order mark, which simdjson refuses.
  if (constexpr std::string_view mark = "\xEF\xBB\xBF"; text.starts_with(mark))
    text.erase(0, mark.size());
  return text;
}

std::vector<Country> read_list(const std::string &file, Country (*read)(const Node &)) try {
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  const simdjson::error_code error = parser.parse(read_text(file)).get(root);
  if (error == simdjson::TAPE_ERROR)
    throw std::runtime_error("not valid JSON: it is cut short, has a missing or extra comma or bracket, "
                             "or holds what JSON lacks, such as a comment, NaN or Infinity");
  if (error)
    throw std::runtime_error(fmt::format("not valid JSON: {}", simdjson::error_message(error)));
  return Node(root, "").list_of(read);
} catch (const std::runtime_error &error) {
  throw std::runtime_error(fmt::format("{}: {}", file, error.what()));
}

Ring read_ring(const Node &node) {
  Ring ring = node.list_of([](const Node &point) { return Point{point["x"].number(), point["y"].number()}; });
  if (!ring.empty() && ring.front() != ring.back())
    ring.push_back(ring.front());
  return ring;
}

Polygon read_polygon(const Node &node) { return node.list_of(read_ring); }

} // namespace

std::vector<Country> read_countries(const std::string &file) {
  return read_list(file, [](const Node &node) {
    Country country;
    country.name = node["name"].string();
    country.polygons = node["polygons"].list_of(read_polygon);
    return country;
  });
}

std::vector<Country> read_measurements(const std::string &file) {
  return read_list(file, [](const Node &node) {
    Country country;
    country.name = node["name"].string();
    country.area = node["area"].number();
    country.perimeter = node["perimeter"].number();
    return country;
  });
}
