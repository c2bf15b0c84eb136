#include "unittests/differential/reference/datum.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

namespace ravel::differential {
namespace {

std::string scalar_text(Scalar type, Bits bits) {
  const long double number = number_of(type, bits);
  if (type == Scalar::boolean)
    return bits != 0 ? "true" : "false";
  if (!detail::is_float(type))
    return fmt::format("{:.0f}", number);
  const std::string text = std::isnan(number) ? "nan" : fmt::format("{}", static_cast<double>(number));
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string items_text(Type element, std::span<const Datum> items, std::span<const std::int64_t> shape) {
  if (shape.empty())
    return text_of(element, items.front());
  std::vector<std::string> rows(shape.front());
  for (std::size_t row = 0; row < rows.size(); ++row)
    rows[row] = items_text(element, items.subspan(row * items.size() / rows.size(), items.size() / rows.size()),
                           shape.subspan(1));
  return fmt::format("[{}]", fmt::join(rows, ", "));
}

} // namespace

Datum zero_datum(Type type, const std::vector<std::int64_t> &shape) {
  Datum datum;
  for (const Field &field : type.fields())
    datum.parts.push_back(zero_datum(field.type));
  if (type.rank() > 0) {
    datum.shape = type.kind() == Kind::fixed_array ? std::vector{type.length()} : shape;
    datum.parts.assign(std::accumulate(datum.shape.begin(), datum.shape.end(), std::int64_t{1}, std::multiplies()),
                       zero_datum(type.element()));
  }
  return datum;
}

std::string text_of(Type type, const Datum &datum) {
  if (type.kind() == Kind::scalar)
    return scalar_text(type.scalar(), datum.bits);
  if (type.rank() > 0)
    return items_text(type.element(), datum.parts, datum.shape);
  if (type.kind() == Kind::option)
    return datum.parts[0].bits != 0 ? text_of(detail::payload_of(type), datum.parts[1]) : "null";
  const bool has_names = type.kind() == Kind::record && !type.is_complex();
  std::vector<std::string> parts;
  for (const Field &field : type.fields())
    parts.push_back((has_names ? field.name + ": " : "") + text_of(field.type, datum.parts[parts.size()]));
  return has_names ? fmt::format("{{{}}}", fmt::join(parts, ", "))
                   : fmt::format("{}({})", type.is_complex() ? "complex" : "", fmt::join(parts, ", "));
}

} // namespace ravel::differential
