#pragma once

// The values of a JSON file, gathered by their place in the type while the type may still be changing.

#include "lib/allocation.h"
#include "lib/formats/json_number.h"

#include <ravel/array.h>

#include <unordered_map>

namespace ravel::detail {

/// Objects that serve as maps have new keys in every row, so their columns would grow with the square of the file.
class ColumnBudget {
public:
  explicit ColumnBudget(std::int64_t file_bytes) : blanks_left_(base_blanks + blanks_per_byte * file_bytes) {}

  void spend_column();
  void spend_blanks(std::int64_t count);

private:
  static constexpr std::int64_t max_columns = 1 << 16;
  static constexpr std::int64_t base_blanks = 1 << 24;
  static constexpr std::int64_t blanks_per_byte = 16;

  std::int64_t columns_ = 0;
  std::int64_t blanks_left_;
};

/// Every value at one path, such as `[].polygons[][].x`. What it cannot take throws a `Misread`.
class JsonColumn {
public:
  enum class Form : std::uint8_t { unknown, boolean, number, string, object, array };

  /// A column that infers its type.
  explicit JsonColumn(ColumnBudget &budget) : budget_(&budget) { budget.spend_column(); }
  /// A column that converts to `type`.
  JsonColumn(ColumnBudget &budget, Type type);

  void add_null();
  void add_boolean(bool value);
  void add_number(const JsonNumber &number);
  void add_string(std::string_view text);

  void begin_array() { begin_value(Form::array); }
  /// Where the item at that position goes.
  JsonColumn &item(std::int64_t position);
  void end_array(std::int64_t length);

  void begin_object() { begin_value(Form::object); }
  /// The field at `position`, if the text that follows a key's opening quote spells its name without escapes.
  /// Most files keep their keys in one order, so this spares them unescaping and hashing.
  JsonColumn *field_if_next(std::int64_t position, const char *raw_key);
  /// Where the value of a key goes, or null if the type does not name it.
  JsonColumn *field(std::string_view key);
  /// Whether a field has its value for the object that is being read.
  bool has_read(const JsonColumn &field) const { return field.size() == size(); }
  void end_object(std::int64_t fields_read);

  /// Of a field.
  const std::string &key() const { return key_; }

  /// The values as a list in a struct of arrays. `element` is the type that the column was made with, if any.
  Array to_array(std::optional<Type> element) &&;

private:
  std::int64_t size() const { return std::ssize(present_); }
  bool is_kind(Kind kind) const { return wanted_ && wanted_->kind() == kind; }

  void begin_value(Form form) {
    if (form != form_)
      adopt(form);
    present_.push_back(1);
    ++values_;
  }
  void adopt(Form form);
  /// Zeros and empty values: what a null has in place of a value, at every depth.
  void add_blanks(std::int64_t count);
  void add_blank_contents(std::int64_t count);
  JsonColumn &add_field(std::string_view key, JsonColumn column);

  void add_inferred_number(const JsonNumber &number);
  bool add_inferred_integer(Wide value);
  void turn_to_floats(const JsonNumber &cause);

  Type inferred_type() const;
  void count_rows(const LayoutNode &node, Census &census);
  void move_values(const Data &data, const LayoutNode &node);

  ColumnBudget *budget_;
  std::optional<Type> wanted_; ///< without the options around it; nothing while inferring
  Form form_ = Form::unknown;
  Scalar scalar_ = Scalar::i64;
  bool is_option_ = false;
  bool has_negative_ = false;
  std::string key_;
  bool key_needs_escapes_ = false;

  std::vector<std::uint8_t> present_; ///< for each row, whether it has a value
  std::int64_t values_ = 0;           ///< the rows that do
  std::vector<std::int64_t> words_;   ///< scalars, or the lengths of lists
  std::vector<std::string> strings_;
  std::vector<JsonColumn> parts_; ///< fields, a tuple's members, or the one column of an array's items
  std::unordered_map<std::string, std::size_t> positions_; ///< of the fields
};

} // namespace ravel::detail
