#include "lib/formats/encoding.h"
#include "lib/formats/json.h"
#include "lib/formats/shortest_half.h"
#include "lib/opaque_leaves.h"

#include <fmt/compile.h>

#include <cmath>

namespace ravel::detail {
namespace {

class JsonWriter {
public:
  /// With a file, the text goes there in pieces and is written to load again as the same values.
  JsonWriter(const Data &data, OutputFile *file) : data_(data), file_(file) {
    for_each_node(data.layout(), [&](const LayoutNode &node) {
      if (node.type.kind() == Kind::opaque && !is_string(node.type))
        throw Error({.fault = file ? Fault::file : Fault::type,
                     .reason = "JSON has no form for this type",
                     .advice = "leave the field out, or store it as numbers or a std::string",
                     .path = node.path,
                     .type = node.type.text()});
    });
  }

  std::string one_line() && {
    value(data_.layout(), data_.root());
    return std::move(text_);
  }

  /// Each item gets a line in both styles, which suits editors and diffs.
  void write_file(JsonStyle style) {
    const LayoutNode &root = data_.layout();
    const bool in_brackets = style == JsonStyle::document;
    if (root.type.rank() == 0) {
      value(root, data_.root());
      text_ += '\n';
    } else {
      text_ += in_brackets ? "[\n" : "";
      std::vector<std::int64_t> indices(root.type.rank());
      for (const std::int64_t count = data_.extent(root, data_.root(), 0); indices[0] < count; ++indices[0]) {
        subarray(root, data_.root(), indices, 1);
        text_ += in_brackets && indices[0] + 1 < count ? ",\n" : "\n";
      }
      text_ += in_brackets ? "]\n" : "";
    }
    file_->write(text_);
  }

private:
  void value(const LayoutNode &node, const HostCursor &at) {
    switch (node.type.kind()) {
    case Kind::scalar: return scalar(node.type.scalar(), data_.scalar_at(node, at));
    case Kind::opaque: return string(text_at(data_, node, at), node);
    case Kind::record:
    case Kind::tuple: return fields(node, at);
    case Kind::option:
      if (data_.scalar_at(node.children.front(), at) != 0)
        return value(node.children.back(), at);
      text_ += "null";
      return;
    case Kind::fixed_array:
    case Kind::list:
    case Kind::nd_array: break;
    }
    std::array<std::int64_t, max_rank> indices;
    subarray(node, at, std::span(indices).first(node.type.rank()), 0);
  }

  void fields(const LayoutNode &node, const HostCursor &at) {
    const bool is_record = node.type.kind() == Kind::record;
    text_ += is_record ? '{' : '[';
    for (std::size_t i = 0; i < node.children.size(); ++i) {
      if (i > 0)
        text_ += ',';
      if (is_record) {
        string(node.type.fields()[i].name, node);
        text_ += ':';
      }
      value(node.children[i], at);
    }
    text_ += is_record ? '}' : ']';
  }

  /// The part of an array that the indices before `axis` select.
  void subarray(const LayoutNode &array, const HostCursor &at, std::span<std::int64_t> indices, int axis) {
    if (file_ && text_.size() >= OutputFile::piece_bytes) {
      file_->write(text_);
      text_.clear();
    }
    if (axis == std::ssize(indices))
      return value(array.element(), data_.element(array, at, indices));
    text_ += '[';
    const std::int64_t count = data_.extent(array, at, axis);
    for (indices[axis] = 0; indices[axis] < count; ++indices[axis]) {
      if (indices[axis] > 0)
        text_ += ',';
      subarray(array, at, indices, axis + 1);
    }
    text_ += ']';
  }

  void scalar(Scalar type, std::int64_t word) {
    if (type == Scalar::boolean)
      text_ += word != 0 ? "true" : "false";
    else if (is_half(type))
      real(shortest_half(type, word));
    else if (type == Scalar::f32)
      real(f32_of(word));
    else if (type == Scalar::f64)
      real(f64_of(word));
    else
      number(widen(type, word));
  }

  template <class Float> void real(Float value) {
    if (std::isnan(value))
      text_ += "NaN";
    else if (std::isinf(value))
      text_ += value < 0 ? "-Infinity" : "Infinity";
    else if (number(value).find_first_of(".e") == std::string_view::npos && file_)
      text_ += ".0";
  }

  /// Gives the text that it added.
  template <class Number> std::string_view number(Number value) {
    char digits[48];
    const std::size_t length = fmt::format_to(digits, FMT_COMPILE("{}"), value) - digits;
    text_.append(digits, length);
    return std::string_view(text_).substr(text_.size() - length);
  }

  void string(std::string_view bytes, const LayoutNode &node) {
    text_ += '"';
    for (std::size_t valid; (valid = valid_utf8_length(bytes)) < bytes.size(); bytes.remove_prefix(valid + 1)) {
      if (file_)
        throw Error({.fault = Fault::file,
                     .reason = fmt::format("\"{}\" is not UTF-8, as the text in JSON must be", printable(bytes)),
                     .advice = "convert it to UTF-8, or store it as a list of u8",
                     .path = node.path});
      escape(bytes.substr(0, valid));
      text_ += "\\ufffd";
    }
    escape(bytes);
    text_ += '"';
  }

  void escape(std::string_view text) {
    constexpr std::string_view special = "\"\\\b\f\n\r\t";
    constexpr std::string_view letters = "\"\\bfnrt";
    for (const char byte : text) {
      if (static_cast<unsigned char>(byte) >= ' ' && byte != '"' && byte != '\\')
        text_ += byte;
      else if (const std::size_t which = special.find(byte); which != std::string_view::npos)
        text_ += {'\\', letters[which]};
      else
        text_ += fmt::format("\\u{:04x}", int{byte});
    }
  }

  const Data &data_;
  OutputFile *file_;
  std::string text_;
};

} // namespace

void write_json(OutputFile &file, JsonStyle style, const Data &data) { JsonWriter(data, &file).write_file(style); }

std::string json_text(const Data &data) { return JsonWriter(data, nullptr).one_line(); }

} // namespace ravel::detail
