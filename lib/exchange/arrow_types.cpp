#include "lib/exchange/arrow_types.h"

#include "lib/diagnostics.h"
#include "lib/exchange/arrow_opaque.h"
#include "lib/labels.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace ravel::detail {
namespace {

struct Described {
  ArrowField field;
  /// The label that it follows, if any.
  const ArrowField *label = nullptr;
};

ArrowField plain_field(std::string_view format, std::vector<ArrowField> children = {}) {
  ArrowField field{.children = std::move(children)};
  field.set_format(format);
  return field;
}

/// A struct or a fixed-size list has no buffer to keep a label in, so theirs is found from what they hold.
const ArrowField *label_around(std::span<const Described> children, const ArrowField &plain) {
  const ArrowField *label = children.empty() || !children.front().label ? nullptr : children.front().label->parent;
  if (!label || label->form != plain.form || label->width != plain.width || label->children.size() != children.size())
    return nullptr;
  for (std::size_t i = 0; i < children.size(); ++i)
    if (children[i].label != &label->children[i] ||
        (plain.form == ArrowForm::record && children[i].field.name != label->children[i].name))
      return nullptr;
  return label;
}

class Describer {
public:
  explicit Describer(std::span<const Array> chunks) : chunks_(chunks.begin(), chunks.end()) {}

  Described describe(const LayoutNode &node) const {
    Described result = node.is_leaf() ? leaf(node) : is_option(node.type) ? option(node) : container(node);
    result.field.path = "array" + node.path;
    return result;
  }

private:
  [[noreturn]] static void refuse(const LayoutNode &node, std::string advice) {
    throw Error({.fault = Fault::unsupported,
                 .reason = "Arrow has no form for this type",
                 .advice = std::move(advice),
                 .path = "array" + node.path,
                 .type = node.type.text()});
  }

  Described leaf(const LayoutNode &node) const {
    const bool is_scalar = node.type.kind() == Kind::scalar;
    // A list's offsets may be seen as numbers, and then their label does not fit.
    const ArrowField *label = common_label(chunks_, node.number).get();
    if (label && (is_scalar ? !label->is_opaque() && label->children.empty() && label->scalar == node.type.scalar()
                            : label->is_opaque()))
      return {*label, label};
    if (is_scalar)
      return {plain_field(format_of(node.type == Scalar::bf16 ? Scalar::f32 : node.type.scalar()))};
    if (is_string(node.type))
      return {plain_field("u")};
    const ArrowField *cell = field_of_cell(node.type);
    if (!cell)
      refuse(node, "leave the field out, or store it as numbers or a std::string");
    Described result{*cell};
    result.field.name.clear();
    result.field.flags |= ARROW_FLAG_NULLABLE;
    return result;
  }

  Described option(const LayoutNode &node) const {
    Described result = describe(node.payload());
    result.field.flags |= ARROW_FLAG_NULLABLE;
    return result;
  }

  std::string format_for(const LayoutNode &node) const {
    if (node.type.kind() == Kind::fixed_array)
      return fmt::format("+w:{}", node.type.length());
    if (node.type.rank() == 0)
      return "+s";
    if (node.type.rank() > 1)
      refuse(node, "an array inside the items can have only one axis, so store it as lists");
    const auto is_narrow = [&](const Argument &chunk) {
      return find_node(chunk.layout_tree(), node.number).start.type == Scalar::i32;
    };
    return std::ranges::all_of(chunks_, is_narrow) ? "+l" : "+L";
  }

  Described container(const LayoutNode &node) const {
    Described result{plain_field(format_for(node))};
    std::vector<Described> children;
    for (std::size_t i = 0; i < node.children.size(); ++i) {
      children.push_back(describe(node.children[i]));
      if (node.type.rank() == 0)
        children.back().field.name = node.type.fields()[i].name;
    }
    const ArrowField *label = label_around(children, result.field);
    if (label && (!is_sequence(node.type) || common_label(chunks_, node.number).get() == label)) {
      result = {{label->format, label->name, label->metadata, label->flags}, label};
      result.field.set_format(label->format);
    } else if (node.type.rank() > 0) {
      children.front().field.name = "item";
    }
    for (Described &child : children)
      result.field.children.push_back(std::move(child.field));
    return result;
  }

  std::vector<Argument> chunks_;
};

void expect_one_type(std::span<const Array> chunks) {
  if (chunks.empty())
    fail(Fault::argument_count, "an Arrow stream needs at least one array, to take its type from", "pass an empty one");
  const Array &first = chunks.front();
  const auto inner_shape = [](const Array &array) {
    const std::vector<std::int64_t> shape = array.shape();
    return std::vector(shape.begin() + 1, shape.end());
  };
  for (std::size_t i = 1; i < chunks.size(); ++i) {
    if (chunks[i].type() != first.type())
      fail(Fault::type,
           fmt::format("chunk {} is {}, but chunk 0 is {}", i, chunks[i].type().text(), first.type().text()));
    if (inner_shape(chunks[i]) != inner_shape(first))
      fail(Fault::unequal_length, fmt::format("chunk {} has the shape {}, but chunk 0 has {}", i,
                                              fmt::join(chunks[i].shape(), " x "), fmt::join(first.shape(), " x ")));
  }
}

} // namespace

ArrowField arrow_type_of(std::span<const Array> chunks) {
  expect_one_type(chunks);
  ArrowField field = Describer(chunks).describe(chunks.front().layout_tree().element()).field;
  for (std::vector<std::int64_t> shape = chunks.front().shape(); shape.size() > 1; shape.pop_back()) {
    field.name = "item";
    field = plain_field(fmt::format("+w:{}", shape.back()), {field});
  }
  return field;
}

} // namespace ravel::detail
