#include "python/dtypes.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

namespace ravel::python {

using namespace detail;
using namespace nb::literals;

namespace {

/// An opaque leaf of plain bytes, which an `Array` can carry along.
template <std::size_t Bytes> Type carried(const std::string &name, const char *reason) {
  return Type({.kind = Kind::opaque,
               .name = name,
               .reason = reason,
               .object = {.size = Bytes,
                          .construct = [](void *at) { std::memset(at, 0, Bytes); },
                          .assign = [](void *to, const void *from) { std::memmove(to, from, Bytes); },
                          .destroy = [](void *) {}}});
}

// Text is a fixed array of one of these, whatever its length.
Type byte_type() { return carried<1>("string_byte", "is text"); }
Type character_type() { return carried<4>("string_char", "is text"); }
bool is_character(Type type) { return type == byte_type() || type == character_type(); }

/// As a plain integer it would lose its unit, and could be copied into one of another unit.
Type time_type(const std::string &name) { return carried<8>(name, "is a time, which view('i8') makes a number"); }
bool is_time(Type type) { return type.kind() == Kind::opaque && type == time_type(type.text()); }

std::string numpy_name(Scalar type) {
  const char *kind = type == Scalar::bf16 ? "bfloat" : is_float(type) ? "float" : is_signed(type) ? "int" : "uint";
  return type == Scalar::boolean ? "bool" : kind + std::to_string(bits_of(type));
}

LayoutNode leaf(Type type, std::int64_t offset) {
  LayoutNode node(type);
  node.site.offset = offset;
  return node;
}

LayoutNode repeated(LayoutNode element, std::int64_t element_bytes, std::int64_t length) {
  LayoutNode node(Type::fixed_array(element.type, length));
  node.element_bytes = std::max<std::int64_t>(element_bytes, 1);
  node.children.push_back(std::move(element));
  return node;
}

/// Lays the leaves of `type` out from `offset`, and moves that past them.
LayoutNode pack(Type type, std::int64_t &offset) {
  if (type.kind() == Kind::scalar)
    return leaf(type, std::exchange(offset, offset + size_of(type.scalar())));
  if (is_character(type) || is_time(type))
    return leaf(type, std::exchange(offset, offset + type.node().object.size));
  if (type.kind() == Kind::fixed_array) {
    const std::int64_t first = offset;
    LayoutNode element = pack(type.element(), offset);
    const std::int64_t bytes = offset - first;
    offset = first + bytes * type.length();
    return repeated(std::move(element), bytes, type.length());
  }
  if (type.kind() != Kind::record && type.kind() != Kind::tuple)
    throw Error({.fault = Fault::type,
                 .reason = "NumPy has no dtype for " + type.text(),
                 .advice = "take one field, or pass the array to pyarrow.array"});
  LayoutNode node(type);
  for (const Field &field : type.fields())
    node.children.push_back(pack(field.type, offset));
  return node;
}

std::optional<Type> number_named(const std::string &name) {
  for (std::size_t i = 0; i < std::size(scalar_facts); ++i)
    if (name == numpy_name(static_cast<Scalar>(i)))
      return static_cast<Scalar>(i);
  if (name == "complex64" || name == "complex128")
    return Type::complex(name == "complex64" ? Scalar::f32 : Scalar::f64);

  return std::nullopt;
}

LayoutNode place(nb::handle dtype, std::int64_t offset, int depth = 0) {
  if (depth > max_type_depth)
    throw Error(
        {.fault = Fault::too_large, .reason = "a dtype nests more than " + std::to_string(depth - 1) + " deep"});
  const auto bytes = nb::cast<std::int64_t>(dtype.attr("itemsize"));
  if (const nb::object subarray = dtype.attr("subdtype"); !subarray.is_none()) {
    LayoutNode node = place(subarray[0], offset, depth + 1);
    auto step = nb::cast<std::int64_t>(subarray[0].attr("itemsize"));
    for (auto shape = nb::cast<std::vector<std::int64_t>>(subarray[1]); !shape.empty(); shape.pop_back())
      node = repeated(std::move(node), std::exchange(step, step * shape.back()), shape.back());
    return node;
  }
  if (const nb::object names = dtype.attr("names"); !names.is_none()) {
    std::vector<LayoutNode> children;
    std::vector<Field> fields;
    for (const nb::handle name : names) {
      const nb::object field = dtype.attr("fields")[name];
      children.push_back(place(field[0], offset + nb::cast<std::int64_t>(field[1]), depth + 1));
      fields.push_back({nb::cast<std::string>(name), children.back().type});
    }
    LayoutNode node(Type::record(std::move(fields)));
    node.children = std::move(children);
    return node;
  }

  const auto name = nb::cast<std::string>(dtype.attr("name"));
  const auto opaque = [&](const char *reason) {
    const OpaqueObject object{.size = static_cast<std::size_t>(bytes)};
    return leaf(Type({.kind = Kind::opaque, .name = nb::str(dtype).c_str(), .reason = reason, .object = object}),
                offset);
  };
  if (!nb::cast<bool>(dtype.attr("isnative")))
    return opaque("is not in this machine's byte order");
  if (const std::optional<Type> number = number_named(name))
    return pack(*number, offset);
  const auto kind = nb::cast<std::string>(dtype.attr("kind"));
  if (kind == "U")
    return repeated(leaf(character_type(), offset), 4, bytes / 4);
  if (kind == "S")
    return repeated(leaf(byte_type(), offset), 1, bytes);
  if (kind == "M" || kind == "m")
    return leaf(time_type(name), offset);
  if (name.starts_with("void"))
    return repeated(leaf(Scalar::u8, offset), 1, bytes);
  return opaque(nb::cast<bool>(dtype.attr("hasobject")) ? "refers to memory outside the array"
                                                        : "is a kind of number that Ravel does not have");
}

std::int64_t first_byte(const LayoutNode &node) {
  std::int64_t first = node.is_leaf() ? node.site.offset : INT64_MAX;
  for (const LayoutNode &child : node.children)
    first = std::min(first, first_byte(child));
  return first;
}

/// Without `bytes`, it ends with its last leaf.
nb::object describe(const LayoutNode &node, std::optional<std::int64_t> bytes) {
  const nb::object dtype = nb::module_::import_("numpy").attr("dtype");
  const Type type = node.type;
  if (type == Scalar::bf16)
    return dtype(nb::module_::import_("ml_dtypes").attr("bfloat16"));
  if (node.is_leaf())
    return dtype(is_time(type) ? type.text() : numpy_name(type.scalar()));
  if (type.is_complex() && node.children[1].site.offset == node.children[0].site.offset + size_of(part_of(type)))
    return dtype("complex" + std::to_string(2 * bits_of(part_of(type))));
  if (type.kind() == Kind::fixed_array && is_character(type.element()))
    return dtype((type.element() == byte_type() ? "S" : "U") + std::to_string(type.length()));
  if (type.kind() == Kind::fixed_array) {
    const nb::object element = describe(node.element(), node.element_bytes);
    return dtype(nb::make_tuple(element.attr("base"), nb::make_tuple(type.length()) + element.attr("shape")));
  }
  nb::dict record;
  nb::list names, formats, offsets; // NOLINT(readability-isolate-declaration)
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    names.append(type.fields()[i].name);
    formats.append(describe(node.children[i], std::nullopt));
    offsets.append(first_byte(node.children[i]) == INT64_MAX ? 0 : first_byte(node.children[i]) - first_byte(node));
  }
  record["names"] = names;
  record["formats"] = formats;
  record["offsets"] = offsets;
  if (bytes)
    record["itemsize"] = *bytes;
  return dtype(record);
}

} // namespace

const LayoutNode &item_of(nb::handle dtype) { return tensor_item(place(dtype, 0)); }

nb::object dtype_of(const LayoutNode &item) {
  packed_item(item.type); // refuses what has no dtype
  return describe(item, std::nullopt);
}

std::pair<const LayoutNode *, std::int64_t> packed_item(Type type) {
  std::int64_t bytes = 0;
  const LayoutNode &item = tensor_item(pack(type, bytes));
  return {&item, bytes};
}

} // namespace ravel::python
