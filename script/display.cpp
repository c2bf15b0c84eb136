#include "script/display.h"

#include "lib/diagnostics.h"
#include "lib/formats/encoding.h"

#include <ravel/files.h>

#include <fmt/ranges.h>

#include <algorithm>

namespace ravel::script {
namespace {

constexpr std::int64_t gap = -1;
constexpr std::string_view ellipsis = "…";

int columns_of(std::string_view text) { return static_cast<int>(character_count(text)); }

std::string cut(std::string text, int width) {
  if (columns_of(text) <= width)
    return text;
  std::size_t size = 0;
  for (int kept = 0; !starts_character(text[size]) || ++kept < width;)
    ++size;
  return text.substr(0, size) += ellipsis;
}

/// All of the indices, or some from each end with `gap` between them.
std::vector<std::int64_t> shown_indices(std::int64_t count, std::int64_t first, std::int64_t last) {
  std::vector<std::int64_t> indices;
  for (std::int64_t i = 0; i < count; ++i) {
    if (i == first && count > first + last + 1) {
      indices.push_back(gap);
      i = count - last;
    }
    indices.push_back(i);
  }
  return indices;
}

/// It stops soon after `width` columns, however large the value is.
void append_inline(const Datum &value, int width, std::string &text) {
  if (is_option(value.type) && !value.is_null())
    return append_inline(value.parts.back(), width, text);
  if (value.is_scalar() || value.is_string() || value.is_null()) {
    text += to_json(pack(value));
    return;
  }
  if (value.type.is_complex()) {
    text += fmt::format("complex({}, {})", to_json(pack(value.parts[0])), to_json(pack(value.parts[1])));
    return;
  }
  const Kind kind = value.type.kind();
  const std::string_view brackets = kind == Kind::record ? "{}" : kind == Kind::tuple ? "()" : "[]";
  const std::int64_t count = kind == Kind::record ? std::ssize(value.parts) : length_of(value);
  text += brackets[0];
  for (std::int64_t i = 0; i < count && columns_of(text) <= width; ++i) {
    text += i > 0 ? ", " : "";
    if (kind == Kind::record)
      text += printable(value.type.fields()[i].name) + ": ";
    append_inline(item_of(value, i), width, text);
  }
  text += kind == Kind::tuple && count == 1 ? "," : "";
  text += brackets[1];
}

std::string one_line(const Datum &value, int width) {
  std::string text;
  append_inline(value, width, text);
  return cut(std::move(text), width);
}

struct Column {
  std::vector<std::string> cells; ///< the heading first
  bool is_numeric;

  int width() const { return columns_of(*std::ranges::max_element(cells, {}, columns_of)); }
};

/// The widest columns give way first, and those that still do not fit are left out.
std::string lay_out(std::vector<Column> columns, int width) {
  constexpr int narrowest = 12;
  constexpr int spacing = 2;
  const auto total = [&](int limit) {
    int sum = 0;
    for (const Column &column : columns)
      sum += (column.is_numeric ? column.width() : std::min(column.width(), limit)) + spacing;
    return sum;
  };
  int limit = width;
  while (limit > narrowest && total(limit) > width)
    --limit;
  std::size_t dropped = 0;
  for (; columns.size() > 2 && total(limit) > width; ++dropped)
    columns.pop_back();

  std::string text;
  for (std::size_t row = 0; row < columns.front().cells.size(); ++row) {
    std::string line;
    for (const Column &column : columns) {
      const int size = column.is_numeric ? column.width() : std::min(column.width(), limit);
      const std::string cell = cut(column.cells[row], size);
      const std::string padding(size - columns_of(cell), ' ');
      line += std::string(spacing, ' ') + (column.is_numeric ? padding + cell : cell + padding);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text += line.empty() ? "" : "\n" + line;
  }
  return dropped == 0 ? text : fmt::format("{}\n  and {}", text, counted(dropped, "more column"));
}

std::string table(const Datum &items, int width) {
  const std::vector<std::int64_t> rows = shown_indices(length_of(items), 10, 5);
  const Type element = items.type.element();
  const bool is_matrix = items.type.rank() == 2;
  const bool has_fields = items.type.rank() == 1 && element.kind() == Kind::record && !element.fields().empty();
  const std::vector<std::int64_t> parts = is_matrix
                                              ? shown_indices(items.array->shape()[1], 6, 2)
                                              : shown_indices(has_fields ? std::ssize(element.fields()) : 1, 40, 1);

  std::vector<Column> columns{{{""}, true}};
  for (const std::int64_t part : parts) {
    const Type type = has_fields && part != gap ? element.fields()[part].type : element;
    const std::string heading = part == gap  ? std::string(ellipsis)
                                : is_matrix  ? std::to_string(part)
                                : has_fields ? printable(element.fields()[part].name)
                                             : "";
    columns.push_back({{heading}, type.kind() == Kind::scalar && items.type.rank() <= 2});
  }
  for (const std::int64_t row : rows) {
    const std::optional<Datum> item = row == gap ? std::nullopt : std::optional(item_of(items, row));
    columns.front().cells.push_back(item ? std::to_string(row) : "⋮");
    for (std::size_t i = 0; i < parts.size(); ++i)
      columns[i + 1].cells.push_back(!item ? ""
                                     : parts[i] == gap
                                         ? std::string(ellipsis)
                                         : one_line(is_matrix || has_fields ? item_of(*item, parts[i]) : *item, width));
  }
  return lay_out(std::move(columns), width);
}

} // namespace

std::string display(const Datum &value, int width) {
  width = std::max(width, 20);
  std::string line = one_line(value, width);
  const bool fits = !line.ends_with(ellipsis);
  if (value.is_string())
    return to_json(pack(value));
  if (value.type.kind() == Kind::record && !fits) {
    std::string lines;
    for (std::size_t i = 0; i < value.parts.size(); ++i) {
      const std::string name = printable(value.type.fields()[i].name);
      lines += fmt::format("{}{}: {}", i > 0 ? "\n" : "", name,
                           one_line(value.parts[i], std::max(width - columns_of(name) - 2, 20)));
    }
    return lines;
  }
  if (!value.array)
    return line;
  std::string heading =
      fmt::format("{} of {}", cut(value.type.text(), width - 12), fmt::join(value.array->shape(), " x "));
  if (length_of(value) == 0)
    return heading;
  if (fits && value.type.rank() == 1 && value.type.element().kind() != Kind::record)
    return heading + "\n" + line;
  return heading + table(value, width);
}

} // namespace ravel::script
