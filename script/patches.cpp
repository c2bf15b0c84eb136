#include "script/patches.h"

#include "lib/diagnostics.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace ravel::script {
namespace {

void expect_fields(const Datum &record, std::string_view what, std::initializer_list<std::string_view> known) {
  const std::string advice = fmt::format("its fields may be {}", fmt::join(known, ", "));
  if (record.type.kind() != Kind::record)
    fail(Fault::type, fmt::format("{} is a record, not {}", what, record.type.text()), advice);
  for (const Field &field : record.type.fields())
    if (std::ranges::find(known, field.name) == known.end())
      fail(Fault::type, fmt::format("{} has no field '{}'", what, field.name), advice);
}

const Datum *find_part(const Datum &record, std::string_view name) {
  const int position = record.type.find_field(name);
  return position < 0 ? nullptr : &record.parts[position];
}

/// Whether the field is there and has the second of its two words.
bool has_word(const Datum &record, std::string_view name, std::string_view usual, std::string_view unusual) {
  const Datum *word = find_part(record, name);
  if (word && word->text != usual && word->text != unusual)
    fail(Fault::type, fmt::format(R"({} is "{}" or "{}")", name, usual, unusual));
  return word && word->text == unusual;
}

std::vector<std::int64_t> integers_of(const Datum &items) {
  std::vector<std::int64_t> numbers(length_of(items));
  for (std::int64_t i = 0; i < std::ssize(numbers); ++i)
    numbers[i] = expect_integer(item_of(items, i));
  return numbers;
}

Box box_of(const Datum &record, std::vector<std::int64_t> counts) {
  if (const Datum *count = find_part(record, "count"))
    counts = integers_of(*count);
  const Datum *start = find_part(record, "start");
  return {start ? integers_of(*start) : std::vector<std::int64_t>(counts.size()), counts};
}

} // namespace

Patch patch_of(const Datum &side) {
  if (side.array)
    return patch_of(aggregate({side}, {"data"}));
  expect_fields(side, "a patch", {"data", "start", "count", "allocation", "order", "byte_order"});
  const Datum *data = find_part(side, "data");
  if (!data)
    fail(Fault::type, "a patch needs the field 'data', which is its array");
  const bool is_by_columns = has_word(side, "order", "row_major", "column_major");
  std::vector<std::int64_t> counts = expect_array(*data).shape();
  if (is_by_columns)
    std::ranges::reverse(counts);
  Patch patch{.data = Array(*data->array),
              .box = box_of(side, counts),
              .order = is_by_columns ? Order::column_major : Order::row_major,
              .byte_order = has_word(side, "byte_order", "little", "big") ? std::endian::big : std::endian::little};
  if (const Datum *allocation = find_part(side, "allocation")) {
    expect_fields(*allocation, "an allocation", {"start", "count"});
    patch.allocation = box_of(*allocation, counts);
  }
  return patch;
}

} // namespace ravel::script
