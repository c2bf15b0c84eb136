#include "lib/exchange/arrow_field.h"

#include "lib/diagnostics.h"
#include "lib/type_node.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

namespace ravel::detail {
namespace {

using enum ArrowForm;

/// Each level may become an option too, and a type must hold all of them.
constexpr int deepest = 100;

struct Format {
  const char *code; ///< parameters follow a colon
  ArrowForm form;
  std::string_view word;
  Scalar scalar = Scalar::i32;
  std::int64_t width = 0;
};

constexpr Format formats[] = {
    {"n", null, "null"},
    {"b", boolean, "bool", Scalar::boolean},
    {"c", number, "i8", Scalar::i8},
    {"s", number, "i16", Scalar::i16},
    {"i", number, "i32", Scalar::i32},
    {"l", number, "i64", Scalar::i64},
    {"C", number, "u8", Scalar::u8},
    {"S", number, "u16", Scalar::u16},
    {"I", number, "u32", Scalar::u32},
    {"L", number, "u64", Scalar::u64},
    {"e", number, "f16", Scalar::f16},
    {"f", number, "f32", Scalar::f32},
    {"g", number, "f64", Scalar::f64},
    {"tdD", number, "date32"},
    {"tdm", number, "date64", Scalar::i64},
    {"tts", number, "time[s]"},
    {"ttm", number, "time[ms]"},
    {"ttu", number, "time[us]", Scalar::i64},
    {"ttn", number, "time[ns]", Scalar::i64},
    {"tss:", number, "timestamp[s]", Scalar::i64},
    {"tsm:", number, "timestamp[ms]", Scalar::i64},
    {"tsu:", number, "timestamp[us]", Scalar::i64},
    {"tsn:", number, "timestamp[ns]", Scalar::i64},
    {"tDs", number, "duration[s]", Scalar::i64},
    {"tDm", number, "duration[ms]", Scalar::i64},
    {"tDu", number, "duration[us]", Scalar::i64},
    {"tDn", number, "duration[ns]", Scalar::i64},
    {"tiM", number, "month_interval"},
    {"tiD", fixed_bytes, "day_time_interval", Scalar::i32, 8},
    {"tin", fixed_bytes, "month_day_nano_interval", Scalar::i32, 16},
    {"d:", fixed_bytes, "decimal"},
    {"w:", fixed_bytes, "fixed_size_binary"},
    {"u", bytes, "string"},
    {"U", bytes, "string", Scalar::i64},
    {"vu", byte_views, "string", Scalar::i32, 16},
    {"z", bytes, "binary"},
    {"Z", bytes, "large_binary", Scalar::i64},
    {"vz", byte_views, "binary_view", Scalar::i32, 16},
    {"+l", list, "list"},
    {"+L", list, "large_list", Scalar::i64},
    {"+m", list, "map"},
    {"+vl", list_view, "list_view"},
    {"+vL", list_view, "large_list_view", Scalar::i64},
    {"+w:", fixed_list, "fixed_size_list"},
    {"+s", record, "struct"},
    {"+us:", sparse_union, "sparse_union"},
    {"+ud:", dense_union, "dense_union"},
    {"+r", run_ends, "run_end_encoded"},
};

[[noreturn]] void refuse_format(const ArrowField &field, std::string_view wanted) {
  refuse(field, Fault::bad_layout, fmt::format("has the format {:?}, {}", field.format, wanted));
}

/// The integers after the colon, with commas between them.
std::vector<std::int32_t> parameters_of(const ArrowField &field) {
  std::vector<std::int32_t> all;
  const char *end = field.format.data() + field.format.size();
  const char *at = field.format.data() + field.format.find(':');
  for (bool has_more = at + 1 != end; has_more; has_more = at != end) {
    const auto [next, error] = std::from_chars(at + 1, end, all.emplace_back());
    if (error != std::errc() || (next != end && *next != ','))
      refuse_format(field, "whose parameters are not 32-bit integers");
    at = next;
  }
  return all;
}

void read_parameters(ArrowField &field) {
  const std::vector<std::int32_t> given = parameters_of(field);
  if (field.word == "decimal") {
    const int bits = given.size() == 2 ? 128 : given.size() == 3 ? given[2] : 0;
    if (bits != 32 && bits != 64 && bits != 128 && bits != 256)
      refuse_format(field, "but a decimal has a precision, a scale, and perhaps 32, 64, 128 or 256 bits");
    field.width = bits / 8;
  } else if (field.form == fixed_bytes || field.form == fixed_list) {
    if (given.size() != 1 || given[0] < 0)
      refuse_format(field, "which needs one size that is not negative");
    field.width = given[0];
  } else {
    for (const std::int32_t id : given) {
      if (id < 0 || id > INT8_MAX || std::ranges::count(given, id) > 1)
        refuse_format(field, "but a union's type ids differ and lie between 0 and 127");
      field.type_ids.push_back(static_cast<std::int8_t>(id));
    }
  }
}

/// A count, and then that many keys and values, each behind its length. Nothing if one of those is negative.
std::optional<std::string_view> metadata_of(const ArrowSchema &schema) {
  if (!schema.metadata)
    return "";
  std::int64_t size = 0;
  const auto next = [&] { return load_word(address_of(schema.metadata) + std::exchange(size, size + 4), Scalar::i32); };
  std::int64_t left = 2 * next();
  for (; left > 0; --left) {
    const std::int64_t length = next();
    if (length < 0)
      return std::nullopt;
    size += length;
  }
  return left == 0 ? std::optional(std::string_view(schema.metadata, size)) : std::nullopt;
}

std::string_view field_name(const ArrowSchema &schema) { return schema.name ? schema.name : ""; }

std::int64_t children_wanted(const ArrowField &field, std::int64_t given) {
  switch (field.form) {
  case list:
  case list_view:
  case fixed_list: return 1;
  case run_ends: return 2;
  case sparse_union:
  case dense_union: return std::ssize(field.type_ids);
  case record: return std::clamp<std::int64_t>(given, 0, max_type_nodes);
  default: return 0;
  }
}

void expect_distinct_names(const ArrowField &parent) {
  constexpr const char *advice = "kernels reach fields by name, so give each its own";
  std::set<std::string_view> names;
  for (const ArrowField &child : parent.children) {
    if (child.name.empty())
      refuse(parent, Fault::bad_layout, fmt::format("has no name for field {}", names.size()), advice);
    if (!names.insert(child.name).second)
      refuse(parent, Fault::bad_layout, fmt::format("has two fields named '{}'", child.name), advice);
  }
}

void expect_fitting_children(const ArrowField &field) {
  if (field.word == "map" && (field.children[0].form != record || field.children[0].children.size() != 2))
    refuse(field, Fault::bad_layout, "is a map whose entries are not structs of a key and a value");
  if (field.form == run_ends && (field.children[0].form != number || !is_signed(field.children[0].scalar)))
    refuse(field, Fault::bad_layout, "has run ends that are not signed integers");
}

class SchemaReader {
public:
  /// `field` has its path.
  void read(const ArrowSchema *schema, ArrowField &field, int depth, bool is_visible) {
    if (!schema || !schema->release)
      refuse(field, Fault::bad_layout, schema ? "has a schema that was released" : "has a null pointer for a schema");
    if (depth > deepest)
      refuse(field, Fault::too_large, fmt::format("is nested more than {} deep", deepest));
    field.number = count++;
    if (count > max_type_nodes)
      refuse(field, Fault::too_large, fmt::format("is past the {} fields that a type may have", max_type_nodes));
    read_own(*schema, field);
    is_visible &= !field.is_opaque();
    for (std::size_t i = 0; i < field.children.size(); ++i) {
      const ArrowSchema *given = schema->dictionary ? schema->dictionary : schema->children[i];
      ArrowField &child = field.children[i];
      child.parent = &field;
      child.path = !is_visible || field.form != record ? field.path + (is_visible ? "[]" : "")
                   : given && given->release           ? fmt::format("{}.{}", field.path, field_name(*given))
                                                       : fmt::format("{}.{}", field.path, i);
      read(given, child, depth + 1, is_visible);
    }
    expect_fitting_children(field);
    if (is_visible && field.form == record)
      expect_distinct_names(field);
  }

  int count = 0;

private:
  static void read_own(const ArrowSchema &schema, ArrowField &field) {
    field.set_format(schema.format ? schema.format : "");
    field.name = field_name(schema);
    field.flags = schema.flags;
    const std::optional<std::string_view> metadata = metadata_of(schema);
    if (!metadata)
      refuse(field, Fault::bad_layout, "has metadata with a negative length");
    field.metadata = *metadata;
    const std::int64_t wanted = children_wanted(field, schema.n_children);
    if (const std::int64_t given = schema.children || schema.n_children < 0 ? schema.n_children : 0;
        given != wanted || schema.n_children != wanted)
      refuse(field, Fault::bad_layout,
             fmt::format("has a schema with {} children, but the format {:?} takes {}", given, field.format, wanted));
    if (schema.dictionary) {
      if (field.form != number || !is_integer(field.scalar) || field.format != format_of(field.scalar))
        refuse_format(field, "but a dictionary's indices are integers");
      field.form = dictionary;
      field.word = "dictionary";
    }
    field.children.resize(schema.dictionary ? 1 : wanted);
  }
};

} // namespace

void ArrowField::set_format(std::string_view text) {
  format = text;
  const std::string_view code = text.substr(0, std::min(text.find(':'), text.size()) + 1);
  const Format *found = std::ranges::find(formats, code, &Format::code);
  if (found == std::end(formats))
    refuse_format(*this, "which Arrow does not define");
  form = found->form;
  word = found->word;
  scalar = found->scalar;
  width = form == ArrowForm::number ? size_of(scalar) : found->width;
  if (code.ends_with(':') && form != ArrowForm::number)
    read_parameters(*this);
}

bool ArrowField::has_validity() const {
  return form != null && form != sparse_union && form != dense_union && form != run_ends;
}

bool ArrowField::is_opaque() const {
  return form != boolean && form != ArrowForm::number && form != list && form != fixed_list && form != record;
}

void refuse(const ArrowField &field, Fault fault, std::string reason, std::string advice) {
  throw Error({.fault = fault, .reason = std::move(reason), .advice = std::move(advice), .path = field.path});
}

int read_schema(const ArrowSchema &schema, ArrowField &root) {
  SchemaReader reader;
  root.path = "array[]";
  reader.read(&schema, root, 1, true);
  return reader.count;
}

bool is_same_schema(const ArrowSchema &schema, const ArrowField &field) {
  if (!schema.release || !schema.format || schema.format != field.format || field_name(schema) != field.name ||
      schema.flags != field.flags || metadata_of(schema) != field.metadata)
    return false;
  if (schema.dictionary || field.form == dictionary)
    return schema.dictionary && field.form == dictionary && schema.n_children == 0 &&
           is_same_schema(*schema.dictionary, field.children.front());
  if (schema.n_children != std::ssize(field.children))
    return false;
  for (std::int64_t i = 0; i < schema.n_children; ++i)
    if (!schema.children || !schema.children[i] || !is_same_schema(*schema.children[i], field.children[i]))
      return false;
  return true;
}

const char *format_of(Scalar type) {
  const Format *found = std::ranges::find(formats, name_of(type), &Format::word);
  return found == std::end(formats) ? nullptr : found->code;
}

} // namespace ravel::detail
