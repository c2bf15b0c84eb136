// Writes little-endian data in row-major order, and records without padding.

#include "lib/formats/encoding.h"
#include "lib/formats/npy.h"
#include "lib/formats/npy_header.h"
#include "lib/formats/python_literal.h"
#include "lib/opaque_leaves.h"

#include <fmt/format.h>

#include <algorithm>

namespace ravel::detail {
namespace {

[[noreturn]] void refuse(const LayoutNode &node, std::string reason, std::string advice) {
  throw Error({.fault = Fault::file,
               .reason = std::move(reason),
               .advice = std::move(advice),
               .path = node.path,
               .type = node.type.text()});
}

/// The innermost element of any fixed arrays, whose lengths are added to `shape`.
const LayoutNode &inside_fixed_arrays(const LayoutNode &node, std::vector<std::int64_t> &shape) {
  const LayoutNode *inner = &node;
  for (; inner->type.kind() == Kind::fixed_array; inner = &inner->element())
    shape.push_back(inner->type.length());
  return *inner;
}

class NpyWriter {
public:
  NpyWriter(OutputFile &file, const Data &data) : file_(file), data_(data), widths_(data.layout().type.node().nodes) {}

  void write() {
    const LayoutNode &root = data_.layout();
    const bool has_axes = is_sequence(root.type);
    std::vector<std::int64_t> shape = has_axes ? data_.shape(root, data_.root()) : std::vector<std::int64_t>();
    const LayoutNode &element = inside_fixed_arrays(has_axes ? root.element() : root, shape);
    if (shape.size() > max_rank)
      refuse(root, fmt::format("it would have more than {} axes", max_rank), "save it as JSON");
    measure_strings(root, data_.root());
    file_.write(npy_header_bytes(descr(element), shape));
    value(root, data_.root());
    flush();
  }

private:
  /// Every string of a field takes the room of the longest.
  void measure_strings(const LayoutNode &node, const HostCursor &at) {
    if (!node.type.node().has_opaque || node.type.kind() == Kind::option)
      return;
    if (is_string(node.type))
      widths_[node.number] = std::max(widths_[node.number], character_count(text_at(data_, node, at)));
    else if (node.type.rank() > 0)
      data_.for_each_element(node, at, [&](const HostCursor &item) { measure_strings(node.element(), item); });
    else
      for (const LayoutNode &field : node.children)
        measure_strings(field, at);
  }

  /// In characters. NumPy takes a width of 0 to mean one that is not known.
  std::int64_t width(const LayoutNode &string) const { return std::max<std::int64_t>(widths_[string.number], 1); }

  std::string descr(const LayoutNode &node) const {
    if (node.type.kind() == Kind::scalar)
      return python_string(dtype_code(saved_as(node.type.scalar())));
    if (node.type.is_complex())
      return fmt::format("'<c{}'", 2 * size_of(part_of(node.type)));
    if (is_string(node.type))
      return fmt::format("'<U{}'", width(node));
    if (is_sequence(node.type))
      refuse(node, ".npy cannot hold lists inside its elements",
             "save it as JSON, or use a fixed array if all have one length");
    if (node.type.kind() == Kind::option)
      refuse(node, ".npy cannot hold nulls", "save it as JSON, or replace the nulls with a value such as NaN");
    if (node.type.kind() == Kind::opaque)
      refuse(node, ".npy cannot hold this type", "leave the field out, or store it as numbers or a std::string");
    std::string fields;
    for (std::size_t i = 0; i < node.children.size(); ++i) {
      const std::string &name = node.type.fields()[i].name;
      if (name.empty() || valid_utf8_length(name) < name.size())
        refuse(node.children[i], ".npy needs a name in UTF-8 for each field", "rename the field");
      std::vector<std::int64_t> shape;
      const std::string element = descr(inside_fixed_arrays(node.children[i], shape));
      fields += fmt::format("{}({}, {}{})", i > 0 ? ", " : "", python_string(name), element,
                            shape.empty() ? "" : ", " + shape_text(shape));
    }
    return "[" + fields + "]";
  }

  void value(const LayoutNode &node, const HostCursor &at) {
    if (node.type.kind() == Kind::scalar) {
      const Scalar type = node.type.scalar();
      std::int64_t word = data_.scalar_at(node, at);
      if (saved_as(type) != type)
        word = float_word(saved_as(type), float_value(type, word));
      append(&word, size_of(saved_as(type)));
    } else if (node.type.kind() == Kind::opaque) {
      string(node, text_at(data_, node, at));
    } else if (is_sequence(node.type)) {
      for (std::int64_t which = 0, count = data_.run_count(node, at); which < count; ++which)
        run(node.element(), data_.run(node, at, which));
    } else if (node.type.kind() == Kind::fixed_array) {
      data_.for_each_element(node, at, [&](const HostCursor &item) { value(node.element(), item); });
    } else {
      for (const LayoutNode &field : node.children)
        value(field, at);
    }
  }

  void run(const LayoutNode &node, const Run &items) {
    const bool is_contiguous = node.type.kind() == Kind::scalar && node.type == saved_as(node.type.scalar()) &&
                               !node.bits && node.site.block == 0 &&
                               items.step * node.site.stride == size_of(node.type.scalar());
    if (is_contiguous)
      return append(pointer_at(data_.locate(node.site, items.first)), items.count * size_of(node.type.scalar()));
    for (std::int64_t i = 0; i < items.count; ++i)
      value(node, items[i]);
  }

  void string(const LayoutNode &node, std::string_view text) {
    std::optional<std::string> characters = unicode_.convert(text);
    if (!characters || text.ends_with('\0'))
      refuse(node, fmt::format("\"{}\" is not UTF-8, or ends in a zero byte, which NumPy would drop", printable(text)),
             "convert it, or store it as a fixed array of u8");
    characters->resize(width(node) * sizeof(char32_t));
    append(characters->data(), characters->size());
  }

  void append(const void *start, std::size_t count) {
    const std::string_view bytes(static_cast<const char *>(start), count);
    if (pending_.size() + count > OutputFile::piece_bytes)
      flush();
    if (count > OutputFile::piece_bytes)
      file_.write(bytes);
    else
      pending_ += bytes;
  }

  void flush() {
    file_.write(pending_);
    pending_.clear();
  }

  OutputFile &file_;
  const Data &data_;
  std::vector<std::ptrdiff_t> widths_; ///< by node number
  Recoder unicode_{"UTF-8", "UTF-32LE"};
  std::string pending_;
};

} // namespace

void write_npy(OutputFile &file, const Data &data) { NpyWriter(file, data).write(); }

} // namespace ravel::detail
