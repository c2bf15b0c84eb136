#include "lib/formats/json_column.h"

#include "lib/diagnostics.h"
#include "lib/formats/encoding.h"
#include "lib/formats/json_misread.h"
#include "lib/opaque_leaves.h"

#include <fmt/format.h>

#include <algorithm>

namespace ravel::detail {
namespace {

using Form = JsonColumn::Form;

constexpr const char *map_advice = "if the keys are data, such as names or ids, store them as values in an array of "
                                   "objects; or load with an element type that names the keys you need";

std::string_view describe(Form form) {
  constexpr std::string_view names[] = {"null", "a boolean", "a number", "a string", "an object", "an array"};
  return names[static_cast<int>(form)];
}

Form form_of(Type type) {
  switch (type.kind()) {
  case Kind::scalar: return type == Scalar::boolean ? Form::boolean : Form::number;
  case Kind::record: return Form::object;
  case Kind::tuple:
  case Kind::fixed_array:
  case Kind::list: return Form::array;
  default: break;
  }
  if (!is_string(type))
    fail(Fault::file, fmt::format("JSON cannot be read as {}", type.text()),
         "use numbers, bool, strings, options, records, tuples, fixed arrays and lists");
  return Form::string;
}

[[noreturn]] void refuse_lost_digits(std::string_view integer, std::string_view column) {
  throw Misread{fmt::format("{} would lose digits: {}", printable(integer), column),
                "load with an element type that says f64 to round it, or write such numbers as strings"};
}

} // namespace

void ColumnBudget::spend_column() {
  if (++columns_ > max_columns)
    throw Misread{fmt::format("there are more than {} different keys and levels of arrays", max_columns), map_advice};
}

void ColumnBudget::spend_blanks(std::int64_t count) {
  if (count > blanks_left_)
    throw Misread{"so many values are missing that the nulls would take far more memory than the file", map_advice};
  blanks_left_ -= count;
}

JsonColumn::JsonColumn(ColumnBudget &budget, Type type) : budget_(&budget), is_option_(type.kind() == Kind::option) {
  while (type.kind() == Kind::option)
    type = type.fields().back().type;
  wanted_ = type;
  form_ = form_of(type);
  if (type.kind() == Kind::scalar)
    scalar_ = type.scalar();
  if (type.rank() > 0)
    parts_.emplace_back(budget, type.element());
  for (const Field &field : type.fields())
    add_field(field.name, JsonColumn(budget, field.type));
}

void JsonColumn::adopt(Form form) {
  if (wanted_)
    throw Misread{fmt::format("is {}, but the element type has {} here", describe(form), wanted_->text()),
                  "correct the value or the type"};
  if (form_ != Form::unknown)
    throw Misread{fmt::format("is {}, but an earlier value in this place is {}", describe(form), describe(form_)),
                  "the values of a column must be of one kind, or null; load with an element type to leave a key "
                  "out, or to read an array as a tuple"};
  form_ = form;
  add_blank_contents(size());
  if (form == Form::array)
    parts_.emplace_back(*budget_);
}

void JsonColumn::add_blanks(std::int64_t count) {
  budget_->spend_blanks(count);
  present_.resize(present_.size() + count);
  add_blank_contents(count);
}

void JsonColumn::add_blank_contents(std::int64_t count) {
  if (form_ == Form::string)
    strings_.resize(strings_.size() + count);
  else if (is_kind(Kind::fixed_array))
    parts_.front().add_blanks(checked_product(count, wanted_->length()));
  else if (form_ == Form::object || is_kind(Kind::tuple))
    for (JsonColumn &part : parts_)
      part.add_blanks(count);
  else if (form_ != Form::unknown)
    words_.resize(words_.size() + count);
}

void JsonColumn::add_null() {
  if (wanted_ && !is_option_)
    throw Misread{fmt::format("is null, but the element type has {} here", wanted_->text()),
                  fmt::format("make it option<{}>", wanted_->text())};
  is_option_ = true;
  add_blanks(1);
}

void JsonColumn::add_boolean(bool value) {
  begin_value(Form::boolean);
  words_.push_back(value ? 1 : 0);
}

void JsonColumn::add_string(std::string_view text) {
  begin_value(Form::string);
  strings_.emplace_back(text);
}

void JsonColumn::add_number(const JsonNumber &number) {
  begin_value(Form::number);
  if (wanted_)
    words_.push_back(number.to_word(scalar_));
  else
    add_inferred_number(number);
}

void JsonColumn::add_inferred_number(const JsonNumber &number) {
  if (scalar_ != Scalar::f64) {
    const std::optional<Wide> value = number.is_written_as_integer() ? number.whole_value() : std::nullopt;
    if (value && add_inferred_integer(*value))
      return;
    turn_to_floats(number);
  }
  if (number.is_written_as_integer() && !f64_keeps_digits(number.text()))
    refuse_lost_digits(number.text(), "no integer type holds all of its column, which is therefore f64");
  words_.push_back(number.to_word(Scalar::f64));
}

/// Fails if neither i64 nor u64 holds both the value and those before it.
bool JsonColumn::add_inferred_integer(Wide value) {
  has_negative_ |= value < 0;
  const Scalar type = value > highest(Scalar::i64) ? Scalar::u64 : scalar_;
  if (value < lowest(type) || value > highest(type) || (type == Scalar::u64 && has_negative_))
    return false;
  scalar_ = type;
  words_.push_back(static_cast<std::int64_t>(value));
  return true;
}

void JsonColumn::turn_to_floats(const JsonNumber &cause) {
  cause.validate();
  for (std::int64_t &word : words_) {
    const Wide value = widen(scalar_, word);
    const auto rounded = static_cast<double>(value);
    if (static_cast<Wide>(rounded) != value && !f64_keeps_digits(fmt::to_string(value)))
      refuse_lost_digits("the earlier " + fmt::to_string(value), printable(cause.text()) + " makes its column f64");
    word = word_of(rounded);
  }
  scalar_ = Scalar::f64;
}

JsonColumn &JsonColumn::item(std::int64_t position) {
  if (!wanted_ || is_kind(Kind::list))
    return parts_.front();
  if (position >= part_count(*wanted_))
    throw Misread{fmt::format("is one item too many for {}", wanted_->text()), "use a list if the lengths vary"};
  return parts_[is_kind(Kind::tuple) ? position : 0];
}

void JsonColumn::end_array(std::int64_t length) {
  if (!wanted_ || is_kind(Kind::list))
    words_.push_back(length);
  else if (length != part_count(*wanted_))
    throw Misread{fmt::format("has {}, but {} has {}", counted(length, "item"), wanted_->text(), part_count(*wanted_)),
                  "use a list if the lengths vary"};
}

JsonColumn &JsonColumn::add_field(std::string_view key, JsonColumn column) {
  column.key_ = key;
  column.key_needs_escapes_ =
      std::ranges::any_of(key, [](unsigned char byte) { return byte < ' ' || byte == '"' || byte == '\\'; });
  positions_.emplace(key, parts_.size());
  return parts_.emplace_back(std::move(column));
}

JsonColumn *JsonColumn::field_if_next(std::int64_t position, const char *raw_key) {
  if (position >= std::ssize(parts_) || parts_[position].key_needs_escapes_)
    return nullptr;
  // The name has no quote, so this stops at the key's closing one at the latest.
  for (const char byte : parts_[position].key_)
    if (byte != *raw_key++)
      return nullptr;
  return *raw_key == '"' ? &parts_[position] : nullptr;
}

JsonColumn *JsonColumn::field(std::string_view key) {
  if (const auto known = positions_.find(std::string(key)); known != positions_.end())
    return &parts_[known->second];
  if (wanted_)
    return nullptr;

  JsonColumn &added = add_field(key, JsonColumn(*budget_));
  added.add_blanks(size() - 1);
  added.is_option_ = values_ > 1;
  return &added;
}

void JsonColumn::end_object(std::int64_t fields_read) {
  if (fields_read == std::ssize(parts_))
    return;
  for (JsonColumn &part : parts_) {
    if (has_read(part))
      continue;
    if (wanted_ && !part.is_option_)
      throw Misread{
          fmt::format("has no key \"{}\"", part.key_),
          fmt::format("check its spelling, or make it option<{}> if it may be missing", part.wanted_->text())};
    part.add_null();
  }
}

Type JsonColumn::inferred_type() const {
  Type type = Scalar::f64;
  switch (form_) {
  case Form::unknown: break;
  case Form::boolean: type = Scalar::boolean; break;
  case Form::number: type = scalar_; break;
  case Form::string: type = Type::string(); break;
  case Form::array: type = Type::list(parts_.front().inferred_type()); break;
  case Form::object: {
    std::vector<Field> fields;
    fields.reserve(parts_.size());
    for (const JsonColumn &part : parts_)
      fields.push_back({part.key_, part.inferred_type()});
    type = Type::record(std::move(fields));
  }
  }
  return is_option_ ? Type::option(type) : type;
}

void JsonColumn::count_rows(const LayoutNode &node, Census &census) {
  if (node.type.kind() == Kind::option)
    return count_rows(node.children.back(), census);
  if (node.type.kind() == Kind::list)
    census[node.number] = {std::exchange(words_, {}), parts_.front().size()};
  for (std::size_t i = 0; i < parts_.size(); ++i)
    parts_[i].count_rows(node.children[i], census);
}

// In a struct of arrays, a leaf's items are numbered in the order in which the file has them.
void JsonColumn::move_values(const Data &data, const LayoutNode &node) {
  const Run rows{data.root(), 1, size()};
  const auto store = [&](const LayoutNode &leaf, const auto &words) {
    const Scalar type = leaf.type.scalar();
    for (std::int64_t row = 0; row < std::ssize(words); ++row)
      store_word(data.locate(leaf.site, rows[row]), type, words[row]);
  };
  if (node.type.kind() == Kind::option) {
    store(node.children.front(), present_);
    return move_values(data, node.children.back());
  }
  if (node.type.kind() == Kind::scalar)
    store(node, std::exchange(words_, {}));
  for (std::int64_t row = 0; row < std::ssize(strings_); ++row)
    string_at(data, node, rows[row]) = std::move(strings_[row]);
  for (std::size_t i = 0; i < parts_.size(); ++i)
    parts_[i].move_values(data, node.children[i]);
}

Array JsonColumn::to_array(std::optional<Type> element) && {
  const Plan plan = plan_layout(Type::list(element ? *element : inferred_type()), Layout::soa());
  Census census = census_of_shape(plan, {size()});
  count_rows(plan.layout->element(), census);
  auto array = std::make_shared<ArrayData>(allocate_array(plan, census));
  move_values(Data(*array), plan.layout->element());
  return Array(std::move(array));
}

} // namespace ravel::detail
