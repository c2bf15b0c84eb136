#include <ravel/item.h>

#include "lib/diagnostics.h"
#include "lib/fetching.h"
#include "lib/views.h"

#include <fmt/format.h>

namespace ravel {

using namespace detail;

namespace {

HostCursor cursor_at(Item::Position at) { return {at.origin, at.item, at.bytes}; }
Item::Position position_of(const HostCursor &at) { return {at.origin, at.item, at.bytes}; }

[[noreturn]] void refuse(const LayoutNode &node, Fault fault, std::string reason, std::string advice = {}) {
  throw Error({.fault = fault, .reason = std::move(reason), .advice = std::move(advice), .path = "array" + node.path});
}

/// A C++ number as a word of the leaf's type.
std::int64_t word_for(const LayoutNode &leaf, const Argument &number) {
  const Scalar from = number.type().scalar();
  const Scalar to = leaf.type.scalar();
  const std::int64_t word = load_word(address_of(number.object()), from);
  if (from == to)
    return word;
  if (is_float(to) && from != Scalar::boolean)
    return float_word(to, is_float(from) ? float_value(from, word) : static_cast<double>(widen(from, word)));
  if (!is_integer(from) || !is_integer(to))
    refuse(leaf, Fault::type, fmt::format("is {}, so it cannot hold {}", name_of(to), name_of(from)), "cast the value");
  if (widen(from, word) < lowest(to) || widen(from, word) > highest(to))
    refuse(leaf, Fault::type, fmt::format("is {}, so it cannot hold {}", name_of(to), widen(from, word)));
  return word;
}

/// Whether making it null or not takes more than storing a bool.
bool keeps_presence(const LayoutNode &option) { return guards_payload(option.type) || option.fixed_presence; }

void expect_writable(const LayoutNode &leaf) {
  if (leaf.read_only)
    throw Error(not_writable(leaf, "array" + leaf.path));
  if (const LayoutNode &outer = *leaf.parent;
      is_option(outer.type) && &leaf == &outer.presence() && keeps_presence(outer))
    refuse(leaf, Fault::read_only, "cannot be changed by itself", "assign to the whole option");
}

bool is_string_literal(Type type) { return type.kind() == Kind::fixed_array && type.element() == type_of<char>(); }

} // namespace

Item Array::operator[](std::int64_t index) const { return Item(*this, layout_tree(), {})[index]; }

Type Item::type() const { return node_->type; }

std::int64_t Item::size() const {
  if (type().rank() == 0)
    refuse(*node_, Fault::type, fmt::format("is {}, which has no elements", type().text()));
  return reader_of(owner_.data(), *node_).extent(*node_, cursor_at(at_), 0);
}

Item Item::operator[](std::string_view field) const {
  const int position = type().find_field(field);
  if (position < 0)
    throw Error(unknown_field(type(), field));
  const LayoutNode &part = node_->children[position];
  if (is_option(type()) && &part == &node_->payload() &&
      fetch_scalar(Data(owner_.data()), node_->presence(), cursor_at(at_)) == 0)
    refuse(*node_, Fault::assertion, "is null", "test its field has_value first");
  return {owner_, part, at_};
}

Item Item::operator[](std::int64_t index) const {
  if (type().kind() == Kind::tuple) {
    expect_index(index, std::ssize(node_->children));
    return {owner_, node_->children[index], at_};
  }
  if (type().rank() > 1) {
    const Array row = array().row(index);
    return {row, row.layout_tree(), {}};
  }
  if (node_->needs_structure_check && is_sequence(type()) && node_->nested)
    return array()[index];
  expect_index(index, size());
  return {owner_, node_->element(),
          position_of(reader_of(owner_.data(), *node_).element(*node_, cursor_at(at_), {&index, 1}))};
}

Array Item::array() const {
  if (!is_sequence(type()))
    refuse(*node_, Fault::type, fmt::format("is {}, not a list or an N-d array", type().text()));
  return node_->parent ? view_at(owner_, *node_, cursor_at(at_)) : owner_;
}

void Item::read(const Argument &into) const {
  if (is_sequence(type()))
    return copy_resizing(array(), into);
  if (type().kind() != Kind::scalar)
    return copy_resizing(instances_at(owner_, *node_, cursor_at(at_)), list_of_one(into));
  if (into.type() != type())
    refuse(*node_, Fault::type, fmt::format("is {}, but is read as {}", type().text(), into.type().text()));
  store_word(address_of(into.object()), type().scalar(), fetch_scalar(Data(owner_.data()), *node_, cursor_at(at_)));
}

void Item::operator=(const Argument &value) const {
  if (is_sequence(type()))
    return copy(value, array());
  if (type().kind() == Kind::scalar && value.type().kind() == Kind::scalar) {
    expect_writable(*node_);
    return put_scalar(Data(owner_.data()), *node_, cursor_at(at_), word_for(*node_, value));
  }
  if (is_option(type()) && !is_option(value.type())) {
    if (keeps_presence(*node_))
      return (*this)["value"] = value;
    Item(owner_, node_->payload(), at_) = value;
    return (*this)["has_value"] = true;
  }
  if (type().kind() == Kind::opaque && is_string_literal(value.type())) {
    const auto *text = static_cast<const char *>(value.object());
    return *this = std::string(text, strnlen(text, value.type().length()));
  }
  if (value.array() || type().kind() == Kind::scalar)
    refuse(*node_, Fault::type, fmt::format("is {}, so it cannot hold {}", type().text(), value.type().text()));
  copy(list_of_one(value), instances_at(owner_, *node_, cursor_at(at_)));
}

// NOLINTNEXTLINE(bugprone-unhandled-self-assignment): a copy onto itself changes nothing
void Item::operator=(const Item &other) const {
  if (is_sequence(other.type()))
    return *this = other.array();
  if (is_sequence(type()))
    refuse(*node_, Fault::type, fmt::format("is {}, so it cannot hold {}", type().text(), other.type().text()));
  copy(instances_at(other.owner_, *other.node_, cursor_at(other.at_)), instances_at(owner_, *node_, cursor_at(at_)));
}

} // namespace ravel
