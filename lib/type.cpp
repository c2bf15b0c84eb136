#include "lib/diagnostics.h"
#include "lib/memo.h"
#include "lib/scalar.h"
#include "lib/type_node.h"

#include <ravel/argument.h>

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <unordered_map>

namespace ravel {

using namespace detail;

namespace {

std::string key_of(const TypeNode &node) {
  std::string key = fmt::format("{} {} {} {} {}:{} {}:{} {} {}", static_cast<int>(node.kind), name_of(node.scalar),
                                node.length, node.rank, node.name.size(), node.name, node.reason.size(), node.reason,
                                node.object.size, reinterpret_cast<const void *>(node.object.assign));
  if (node.element)
    key += fmt::format(" {}", fmt::ptr(&node.element->node()));
  for (const Field &field : node.fields)
    key += fmt::format(" {}:{}{}", field.name.size(), field.name, fmt::ptr(&field.type.node()));
  return key;
}

void include_part(TypeNode &whole, const TypeNode &part, std::string_view name = {}) {
  whole.depth = std::max(whole.depth, part.depth + 1);
  whole.nodes += part.nodes;
  whole.path_bytes += part.path_bytes + part.nodes * std::ssize(name);
  whole.has_sequence |= part.has_sequence;
  whole.has_opaque |= part.has_opaque;
  if (whole.depth > max_type_depth)
    fail(Fault::too_large, fmt::format("a type is nested more than {} deep", max_type_depth));
  if (whole.nodes > max_type_nodes)
    fail(Fault::too_large, fmt::format("a type has more than {} fields in all", max_type_nodes));
  if (whole.path_bytes > max_path_bytes)
    fail(Fault::too_large, fmt::format("the paths to a type's fields take more than {} bytes in all", max_path_bytes));
}

std::string complex_name(Scalar part) { return fmt::format("complex<{}>", name_of(part)); }

/// It is known by its name, so that whatever rebuilds a record from its name and fields keeps it.
bool is_complex(const TypeNode &node) {
  const std::vector<Field> &parts = node.fields;
  return parts.size() == 2 && parts[0].name == "re" && parts[1].name == "im" && parts[0].type == parts[1].type &&
         parts[0].type.node().scalar >= Scalar::f32 && node.name == complex_name(parts[0].type.scalar());
}

void derive_facts(TypeNode &node) {
  node.is_complex = is_complex(node);
  node.has_sequence = node.kind == Kind::list || node.kind == Kind::nd_array;
  node.has_opaque = node.kind == Kind::opaque;
  if (node.element)
    include_part(node, node.element->node());
  for (const Field &field : node.fields) {
    include_part(node, field.type.node(), field.name);
    if (!node.positions.emplace(field.name, static_cast<int>(node.positions.size())).second)
      fail(Fault::bad_layout, fmt::format("a record has two fields named '{}'", field.name));
  }
}

/// Types are never freed, so a handle is one pointer and stays valid while the process exits.
const TypeNode *intern(TypeNode &&node) {
  static auto *const mutex = new std::mutex;
  static auto *const known = new std::unordered_map<std::string, TypeNode>;
  derive_facts(node);
  std::string key = key_of(node);
  const std::lock_guard lock(*mutex);
  return &known->try_emplace(std::move(key), std::move(node)).first->second;
}

const TypeNode *scalar_node(Scalar scalar) {
  static const auto nodes = [] {
    std::array<const TypeNode *, std::size(scalar_facts)> all{};
    for (std::size_t i = 0; i < all.size(); ++i)
      all[i] = intern({.scalar = static_cast<Scalar>(i)});
    return all;
  }();
  const auto number = static_cast<std::size_t>(scalar);
  if (number >= nodes.size())
    fail(Fault::bad_layout, fmt::format("{} is not a member of ravel::Scalar", number));
  return nodes[number];
}

void expect(Type type, bool holds, std::string_view wanted) {
  if (!holds)
    fail(Fault::type, fmt::format("{} is not {}", type.text(), wanted));
}

/// In quotes unless it is a name in the kernel language, so that a type's text reads back.
std::string key_text(const std::string &name) {
  const auto is_digit = [](char byte) { return byte >= '0' && byte <= '9'; };
  const auto is_name_byte = [&](char byte) {
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || is_digit(byte) || byte == '_' ||
           (byte & 0x80) != 0;
  };
  const bool is_name = !name.empty() && !is_digit(name.front()) && std::ranges::all_of(name, is_name_byte);
  return is_name ? name : fmt::format("{:?}", name);
}

std::string members_text(const TypeNode &node) {
  std::string text;
  for (const Field &field : node.fields)
    text +=
        (text.empty() ? "" : ", ") + (node.kind == Kind::record ? key_text(field.name) + ": " : "") + field.type.text();
  return text;
}

} // namespace

Type::Type(TypeNode &&node) : node_(intern(std::move(node))) {}
Type::Type(Scalar scalar) : node_(scalar_node(scalar)) {}

Type Type::record(std::vector<Field> fields, std::string name) {
  return Type({.kind = Kind::record, .name = std::move(name), .fields = std::move(fields)});
}

Type Type::tuple(const std::vector<Type> &members) {
  TypeNode node{.kind = Kind::tuple};
  for (const Type member : members)
    node.fields.push_back({std::to_string(node.fields.size()), member});
  return Type(std::move(node));
}

Type Type::fixed_array(Type element, std::int64_t length) {
  if (length < 0)
    fail(Fault::bad_layout, fmt::format("a fixed array cannot have {} elements", length));
  return Type({.kind = Kind::fixed_array, .element = element, .length = length, .rank = 1});
}

Type Type::list(Type element) {
  // Each new array and view asks for one, and interning it would be much of their cost.
  static auto *const lists = new Memo<const TypeNode *, Type>;
  return lists->get(&element.node(), [&] { return Type({.kind = Kind::list, .element = element, .rank = 1}); });
}

Type Type::nd_array(Type element, int rank) {
  if (rank < 1 || rank > max_rank)
    fail(Fault::bad_layout, fmt::format("an N-d array has from 1 to {} axes, not {}", max_rank, rank));
  return Type({.kind = Kind::nd_array, .element = element, .rank = rank});
}

Type Type::option(Type value) {
  return Type({.kind = Kind::option, .fields = {{"has_value", Scalar::boolean}, {"value", value}}});
}

Type Type::complex(Scalar part) {
  if (part != Scalar::f32 && part != Scalar::f64)
    fail(Fault::type, fmt::format("the parts of a complex number are f32 or f64, not {}", Type(part).text()));
  return record({{"re", part}, {"im", part}}, complex_name(part));
}

Type Type::string() { return ravel::type_of<std::string>(); }

Type Type::opaque(std::string name, std::string reason) { return opaque_type(std::move(name), std::move(reason), {}); }

Type detail::opaque_type(std::string name, std::string reason, const OpaqueObject &object) {
  return Type({.kind = Kind::opaque, .name = std::move(name), .reason = std::move(reason), .object = object});
}

Kind Type::kind() const { return node_->kind; }
int Type::rank() const { return node_->rank; }
std::span<const Field> Type::fields() const { return node_->fields; }
const std::string &Type::reason() const { return node_->reason; }
bool Type::is_complex() const { return node_->is_complex; }
bool Type::is_plain() const { return !node_->has_sequence && !node_->has_opaque; }

Scalar Type::scalar() const {
  expect(*this, kind() == Kind::scalar, "a scalar");
  return node_->scalar;
}

Type Type::element() const {
  expect(*this, node_->element.has_value(), "a list or an array");
  return *node_->element;
}

std::int64_t Type::length() const {
  expect(*this, kind() == Kind::fixed_array, "a fixed array");
  return node_->length;
}

int Type::find_field(std::string_view name) const {
  const auto found = node_->positions.find(name);
  return found == node_->positions.end() ? -1 : found->second;
}

std::string Type::text() const {
  switch (kind()) {
  case Kind::scalar: return std::string(name_of(node_->scalar));
  case Kind::record: return node_->name.empty() ? "{" + members_text(*node_) + "}" : node_->name;
  case Kind::tuple: return "(" + members_text(*node_) + (fields().size() == 1 ? ",)" : ")");
  case Kind::fixed_array: return fmt::format("{}[{}]", element().text(), length());
  case Kind::list: return fmt::format("list<{}>", element().text());
  case Kind::nd_array: return fmt::format("array<{}, {}>", element().text(), rank());
  case Kind::option: return fmt::format("option<{}>", fields().back().type.text());
  case Kind::opaque: break;
  }
  // By name, since each shared library has its own `Type` for `std::string`.
  return node_->name == string().node_->name ? "string" : node_->name;
}

} // namespace ravel
