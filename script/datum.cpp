#include "script/datum.h"

#include "kernels-ir/builder/option.h"
#include "lib/aggregate_type.h"
#include "lib/allocation.h"
#include "lib/composer.h"
#include "lib/diagnostics.h"
#include "lib/fetching.h"
#include "lib/opaque_leaves.h"
#include "lib/views.h"

#include <fmt/format.h>

#include <deque>

namespace ravel::script {
namespace {

template <class Value, class Visit> void for_each_array(Value &datum, const Visit &visit) {
  if (datum.array)
    visit(*datum.array);
  for (Value &part : datum.parts)
    for_each_array(part, visit);
}

/// Lays a value out like a C++ struct that holds containers: its own leaves in one object, and its arrays by slots.
class Packer {
public:
  Array run(const Datum &datum) {
    for_each_array(datum, [&](const Array &array) { device_ = device_.is_gpu() ? device_ : array.device(); });
    LayoutNode root = place(datum);
    if (device_.is_gpu())
      send_indexed_leaves(root);
    ArrayData data = composer_.finish(std::move(root)).data();
    data.object = object_->words.data();
    data.slots.push_back(0);
    data.buffers.push_back({.owner = object_});
    return Array(std::make_shared<ArrayData>(std::move(data)));
  }

private:
  struct Object {
    std::vector<std::int64_t> words;
    std::deque<std::string> strings;
  };

  /// A launch reads most leaves of the object itself. Those in fixed arrays and under some options are left to the
  /// kernel, which needs them beside the arrays.
  void send_indexed_leaves(LayoutNode &node, bool is_indexed = false) {
    if (is_sequence(node.type))
      return;
    if (is_indexed && node.type.kind() == Kind::scalar) {
      if (sent_slot_ < 0) {
        const std::int64_t bytes = 8 * std::ssize(object_->words);
        const std::shared_ptr<void> block = device_.memory().allocate(bytes);
        device_.memory().upload(address_of(block.get()), object_->words.data(), bytes);
        sent_slot_ = static_cast<int>(composer_.add(address_of(block.get()), {&device_.memory(), block, bytes}).value);
      }
      node.site.slot = sent_slot_;
    }
    for (LayoutNode &child : node.children)
      send_indexed_leaves(child, is_indexed || node.type.rank() > 0 || guards_payload(node.type));
  }

  LayoutNode place(const Datum &datum, bool keeps_weak = true) {
    if (datum.array)
      return composer_.adopt(datum.array->data(), datum.array->layout_tree());
    if (is_sequence(datum.type)) // the payload of a null
      return place(of_array(zeros(device_, datum.type.element(), std::vector<std::int64_t>(datum.type.rank()))));
    if (datum.is_scalar() || datum.is_string())
      return place_leaf(datum, keeps_weak);
    if (datum.type.kind() == Kind::fixed_array && datum.type.is_plain() && !datum.parts.empty())
      return place_elements(datum);
    std::vector<LayoutNode> children;
    std::vector<Type> members;
    std::vector<Field> fields;
    for (const Datum &part : datum.parts) {
      members.push_back(children.emplace_back(place(part, keeps_weak)).type);
      if (datum.type.kind() == Kind::record)
        fields.push_back({datum.type.fields()[fields.size()].name, members.back()});
    }
    // Elements with lists each have slots of their own, which only a tuple can express.
    LayoutNode node(datum.type.kind() == Kind::record   ? Type::record(std::move(fields), datum.type.node().name)
                    : datum.type.kind() == Kind::option ? Type::option(members.back())
                                                        : Type::tuple(members));
    node.children = std::move(children);
    return node;
  }

  LayoutNode place_leaf(const Datum &datum, bool keeps_weak) {
    LayoutNode leaf(datum.type);
    leaf.read_only = true;
    leaf.weak = datum.weak && keeps_weak;
    if (datum.is_string()) {
      leaf.site.slot = static_cast<int>(composer_.add(address_of(&object_->strings.emplace_back(datum.text))).value);
    } else {
      leaf.site.offset = 8 * std::ssize(object_->words);
      object_->words.push_back(datum.word);
    }
    return leaf;
  }

  LayoutNode place_elements(const Datum &datum) {
    const std::int64_t before = std::ssize(object_->words);
    LayoutNode element = place(datum.parts.front(), false);
    LayoutNode node(Type::fixed_array(element.type, datum.type.length()));
    node.element_bytes = std::max<std::int64_t>(8 * (std::ssize(object_->words) - before), 1);
    node.children.push_back(std::move(element));
    for (const Datum &later : std::span(datum.parts).subspan(1))
      place(later, false);
    return node;
  }

  Device device_ = cpu();
  int sent_slot_ = -1;
  Composer composer_;
  std::shared_ptr<Object> object_ = std::make_shared<Object>();
};

/// Most operands in a script's loops are scalars, which need not look their layout up each time.
Array pack_scalar(const Datum &datum) {
  const auto boxed = std::make_shared<std::pair<ArrayData, std::int64_t>>(
      ArrayData{&scalar_layout(datum.type.scalar(), datum.weak), {}, {}}, datum.word);
  boxed->first.object = &boxed->second;
  return Array({boxed, &boxed->first});
}

} // namespace

Datum integer(std::int64_t value) { return {Scalar::i64, value}; }
Datum boolean(bool value) { return {Scalar::boolean, value}; }
Datum string(std::string text) { return {.type = Type::string(), .text = std::move(text)}; }
Datum null_literal() { return zero_of(ir::null_type()); }
Datum of_array(const Array &array) { return {.type = array.type(), .array = array}; }

Datum aggregate(std::vector<Datum> parts, const std::vector<std::string> &names) {
  std::vector<Type> members;
  members.reserve(parts.size());
  for (const Datum &part : parts)
    members.push_back(part.type);
  return {.type = aggregate_type(names, members), .parts = std::move(parts)};
}

const Array &expect_array(const Datum &value) {
  if (!value.array)
    fail(Fault::type, fmt::format("an array is needed here, but this is {}", value.type.text()));
  return *value.array;
}

std::int64_t expect_integer(const Datum &value) {
  if (!value.is_scalar() || !is_integer(value.type.scalar()))
    fail(Fault::type, fmt::format("an integer is needed here, but this is {}", value.type.text()),
         value.is_scalar() ? "cast it with i64(...)" : "");
  return static_cast<std::int64_t>(std::min(widen(value.type.scalar(), value.word), highest(Scalar::i64)));
}

Type part_type(Type whole, std::size_t position) {
  if (whole.rank() > 1)
    return Type::nd_array(whole.element(), whole.rank() - 1);
  return whole.rank() == 1 ? whole.element() : whole.fields()[position].type;
}

namespace {

template <class Part> Datum assemble(Type type, const Part &part) {
  const std::int64_t count = type.kind() == Kind::fixed_array ? type.length() : std::ssize(type.fields());
  if (count > max_type_nodes)
    fail(Fault::too_large, fmt::format("{} is too large for a value", type.text()), "index it, or make it a list");
  Datum whole{type};
  for (std::int64_t position = 0; position < count; ++position)
    whole.parts.push_back(part(position));
  return whole;
}

} // namespace

Datum zero_of(Type type) {
  return assemble(type, [&](std::int64_t position) { return zero_of(part_type(type, position)); });
}

Datum from_words(Type type, std::span<const std::int64_t> &words) {
  if (type.kind() == Kind::scalar)
    return {type, std::exchange(words, words.subspan(1)).front()};
  return assemble(type, [&](std::int64_t position) { return from_words(part_type(type, position), words); });
}

Datum read(const Element &element) {
  const Data data(element.owner.data());
  const LayoutNode &node = *element.node;
  if (node.type.kind() == Kind::scalar)
    return {node.type, fetch_scalar(data, node, element.at)};
  if (node.type.kind() == Kind::opaque && !detail::is_string(node.type))
    throw Error({.fault = Fault::unsupported,
                 .reason = "is neither a number nor a string, so it has no value here",
                 .advice = "take the other fields by name",
                 .path = "array" + node.path,
                 .type = node.type.text()});
  if (node.type.kind() == Kind::opaque)
    return string(std::string(text_at(data, node, element.at)));
  if (is_sequence(node.type))
    return of_array(view_at(element.owner, node, element.at));
  return assemble(node.type, [&](std::int64_t position) {
    return read(node.type.rank() > 0 ? element.item(position) : element.part(position));
  });
}

std::int64_t length_of(const Datum &items) {
  if (items.type.rank() == 0 && items.type.kind() != Kind::tuple)
    fail(Fault::type, fmt::format("{} has no items", items.type.text()),
         items.type.kind() == Kind::option ? "unwrap it with value(x) or value_or(x, d)" : "");
  return items.array ? items.array->size() : std::ssize(items.parts);
}

Datum item_of(const Datum &items, std::int64_t index) {
  if (!items.array)
    return items.parts[index];
  return items.type.rank() > 1 ? of_array(items.array->row(index)) : read(Element::root_of(*items.array).item(index));
}

void move_arrays(std::span<Datum *const> values, const Device &device) {
  std::vector<Array *> arrays;
  std::vector<Datum> members;
  for (Datum *value : values)
    for_each_array(*value, [&](Array &array) {
      if (device.is_gpu())
        expect_aligned(array.data());
      members.push_back(of_array(*arrays.emplace_back(&array)));
    });
  const ArrayData moved = move_array(pack(aggregate(std::move(members))).data(), device.memory());
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    Composer composer;
    *arrays[i] = composer.finish(composer.adopt(moved, moved.layout->children[i]));
  }
}

const LayoutNode &scalar_layout(Scalar type, bool weak) {
  static const auto layouts = [] {
    std::array<std::array<const LayoutNode *, 2>, std::size(scalar_facts)> all{};
    for (std::size_t each = 0; each < all.size(); ++each)
      for (const bool is_weak : {false, true})
        all[each][is_weak] = &Packer().run({static_cast<Scalar>(each), 0, is_weak}).layout_tree();
    return all;
  }();
  return *layouts[static_cast<int>(type)][weak];
}

Array pack(const Datum &datum) {
  return datum.array ? *datum.array : datum.is_scalar() ? pack_scalar(datum) : Packer().run(datum);
}

} // namespace ravel::script
