#include "script/stores.h"

#include "lib/allocation.h"
#include "lib/fetching.h"
#include "lib/opaque_leaves.h"
#include "lib/views.h"

#include <fmt/ranges.h>

namespace ravel::script {
namespace {

[[noreturn]] void refuse(Fault fault, const std::string &path, std::string reason, std::string advice = {}) {
  throw Error({.fault = fault, .reason = std::move(reason), .advice = std::move(advice), .path = path});
}

std::string describe(const Datum &value) {
  return value.is_null()                                                 ? "null"
         : is_sequence(value.type) && !value.array                       ? "a list"
         : value.type.kind() == Kind::record && !value.type.is_complex() ? "a record"
                                                                         : value.type.text();
}

Datum convert_record(Formulas &formulas, const Datum &value, Type type, const std::string &path) {
  for (const Field &given : value.type.fields())
    if (type.find_field(given.name) < 0) {
      Diagnostic unknown = unknown_field(type, given.name);
      unknown.path = path;
      throw Error(std::move(unknown));
    }
  Datum result{type};
  for (const Field &field : type.fields()) {
    const int position = value.type.find_field(field.name);
    if (position < 0 && !is_option(field.type))
      refuse(Fault::type, path, fmt::format("the field '{}' of {} is missing", field.name, type.text()),
             "only an option may be left out");
    result.parts.push_back(position < 0
                               ? zero_of(field.type)
                               : convert(formulas, value.parts[position], field.type, path + "." + field.name));
  }
  return result;
}

/// Of a converted value, along each of its axes.
std::vector<std::int64_t> shape_of(const Datum &items) {
  std::vector<std::int64_t> shape{std::ssize(items.parts)};
  if (items.type.rank() > 1) {
    const std::vector<std::int64_t> inner =
        items.parts.empty() ? std::vector<std::int64_t>(items.type.rank() - 1) : shape_of(items.parts.front());
    shape.insert(shape.end(), inner.begin(), inner.end());
  }
  return shape;
}

Datum convert_items(Formulas &formulas, const Datum &value, Type type, const std::string &path) {
  const std::int64_t length = length_of(value);
  if (!is_sequence(type) && length != part_count(type))
    refuse(Fault::unequal_length, path,
           fmt::format("{} takes {}, but is given {}", type.text(), counted(part_count(type), "item"), length));
  Datum result{type};
  for (std::int64_t i = 0; i < length; ++i) {
    result.parts.push_back(convert(formulas, item_of(value, i), part_type(type, i), fmt::format("{}[{}]", path, i)));
    if (type.rank() > 1 && shape_of(result.parts.back()) != shape_of(result.parts.front()))
      refuse(Fault::unequal_length, path, fmt::format("row {} is not the size of row 0", i),
             "for rows of different lengths, give list<T> as the element type");
  }
  return result;
}

/// One value that stands for all the items: its lists have at most one item, and it is an option if any was.
Datum merge(Formulas &formulas, const Datum &a, const Datum &b) {
  const auto is_literal_null = [](const Datum &x) { return x.type == null_literal().type; };
  if (is_option(a.type) || is_option(b.type)) {
    const auto payload = [](const Datum &x) { return is_option(x.type) ? x.parts.back() : x; };
    const Datum merged = merge(formulas, payload(is_literal_null(a) ? b : a), payload(is_literal_null(b) ? a : b));
    return {.type = Type::option(merged.type), .parts = {boolean(true), merged}};
  }
  const auto is_number = [](const Datum &x) { return x.is_scalar() || x.type.is_complex(); };
  if (is_number(a) && is_number(b) && (a.is_scalar() || a.type != b.type))
    return formulas.meet(a, b);
  if (is_sequence(a.type) && is_sequence(b.type)) {
    std::optional<Datum> item;
    for (const Datum *list : {&a, &b})
      for (const Datum &each : list->array ? std::vector{zero_of(part_type(list->type, 0))} : list->parts)
        item = merge(formulas, item.value_or(each), each);
    return {.type = Type::list(item ? item->type : Scalar::f64),
            .parts = item ? std::vector{*item} : std::vector<Datum>()};
  }
  if (a.is_string() ? !b.is_string() : a.type.kind() != b.type.kind() || a.parts.size() != b.parts.size())
    fail(Fault::type, fmt::format("a list cannot hold both {} and {}", a.type.text(), b.type.text()),
         "use a tuple, or give the type with array(T, [...])");
  if (a.type == b.type && (a.is_string() || a.type.rank() > 0))
    return a;
  std::vector<Datum> parts;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < a.parts.size(); ++i) {
    const int other = a.type.kind() == Kind::record ? b.type.find_field(names.emplace_back(a.type.fields()[i].name))
                                                    : static_cast<int>(i);
    if (other < 0)
      throw Error(unknown_field(b.type, names.back()));
    parts.push_back(merge(formulas, a.parts[i], b.parts[other]));
  }
  Datum merged = aggregate(std::move(parts), names);
  if (a.type == b.type && !a.type.node().name.empty())
    merged.type = a.type;
  return merged;
}

void flatten(const Datum &items, int rank, std::vector<const Datum *> &flat) {
  if (rank == 0)
    return flat.push_back(&items);
  for (const Datum &part : items.parts)
    flatten(part, rank - 1, flat);
}

/// Calls `visit(node, cursor, datum)` for each node of a place and the part of a converted value that goes there.
template <class Visit>
void walk(const ArrayData &array, const LayoutNode &node, const HostCursor &at, const Datum &value,
          const Visit &visit) {
  visit(node, at, value);
  if (node.type.rank() == 0) {
    for (std::size_t i = 0; i < (value.is_null() ? 1 : node.children.size()); ++i)
      walk(array, node.children[i], at, value.parts[i], visit);
    return;
  }
  std::vector<const Datum *> items;
  flatten(value, node.type.rank(), items);
  auto next = items.begin();
  const auto walk_next = [&](const HostCursor &item) { walk(array, node.element(), item, **next++, visit); };
  if (!is_sequence(node.type) || !node.nested)
    return Data(array).for_each_element(node, at, walk_next);
  for (HostCursor item = reader_of(array, node).first(node, at); next != items.end(); ++item.item)
    walk_next(item);
}

void count_rows(const LayoutNode &node, const Datum &value, Census &census) {
  if (!node.type.node().has_sequence)
    return;
  std::vector<const Datum *> items;
  flatten(value, std::max(node.type.rank(), 1), items);
  if (is_sequence(node.type)) {
    std::ranges::copy(shape_of(value), std::back_inserter(census[node.number].extents));
    census[node.number].items += std::ssize(items);
  }
  for (std::size_t i = 0; i < items.size(); ++i)
    count_rows(node.type.rank() > 0 ? node.element() : node.children[i], *items[i], census);
}

} // namespace

Datum convert(Formulas &formulas, const Datum &value, Type type, const std::string &path) {
  if (value.array && value.array->device().is_gpu()) // in one piece, and not item by item
    return convert(formulas, of_array(to(cpu(), *value.array)), type, path);
  if (is_option(type) && value.is_null())
    return zero_of(type);
  if (type == null_literal().type)
    refuse(Fault::type, path, "started as a bare null, so it has no type for a value",
           "declare it with a type, such as option<f32>");
  if (is_option(type))
    return {.type = type,
            .parts = {boolean(true),
                      convert(formulas, is_option(value.type) ? value.parts.back() : value, payload_of(type), path)}};
  if (type.kind() == Kind::scalar && value.is_scalar()) {
    try {
      return formulas.convert(value, type.scalar());
    } catch (const Error &error) {
      refuse(error.fault(), path, error.diagnostics().front().reason, error.diagnostics().front().advice);
    }
  }
  if (type.is_complex() && value.is_scalar())
    return {.type = type, .parts = {convert(formulas, value, part_of(type), path), zero_of(part_of(type))}};
  if (type.kind() == Kind::opaque && value.is_string())
    return value;
  if (type.kind() == Kind::record && value.type.kind() == Kind::record)
    return convert_record(formulas, value, type, path);
  const auto has_items = [](Type each) { return each.rank() > 0 || each.kind() == Kind::tuple; };
  if (has_items(type) && has_items(value.type))
    return convert_items(formulas, value, type, path);
  refuse(Fault::type, path, fmt::format("{} cannot be stored in {}", describe(value), type.text()),
         value.is_null()         ? "only an option<T> can be null"
         : is_option(value.type) ? "unwrap it with value(x) or value_or(x, d)"
                                 : "");
}

Type infer_element(Formulas &formulas, const Datum &items) {
  return merge(formulas, items, {items.type}).type.element();
}

void expect_lengths(const Element &target, const Datum &converted, const std::string &path) {
  const Data data(target.owner.data());
  walk(target.owner.data(), *target.node, target.at, converted,
       [&](const LayoutNode &node, const HostCursor &at, const Datum &value) {
         const std::string where = path + node.path.substr(target.node->path.size());
         if (node.read_only ||
             (node.fixed_presence && fetch_scalar(data, node.presence(), at) != value.parts.front().word))
           refuse(Fault::read_only, where,
                  node.read_only ? "is read-only"
                                 : "is one field of a larger option, so it cannot become null or cease to be");
         if (!is_sequence(node.type))
           return;
         std::vector<std::int64_t> shape(node.type.rank());
         for (int axis = 0; axis < node.type.rank(); ++axis)
           shape[axis] = reader_of(target.owner.data(), node).extent(node, at, axis);
         if (shape != shape_of(value) && (shape[0] != 0 || !value.parts.empty()))
           refuse(Fault::unequal_length, where,
                  fmt::format("has {} items, but is assigned {}", fmt::join(shape, " x "),
                              fmt::join(shape_of(value), " x ")),
                  "an assignment changes items, never lengths: build a new array");
       });
}

void store(const Element &target, const Datum &converted) {
  if (is_sequence(converted.type) && converted.type.element().is_plain() && !converted.parts.empty() &&
      target.owner.device().is_gpu())
    return copy(make_array(converted), view_at(target.owner, *target.node, target.at));
  const Data data(target.owner.data());
  walk(target.owner.data(), *target.node, target.at, converted,
       [&](const LayoutNode &node, const HostCursor &at, const Datum &value) {
         if (value.is_scalar())
           put_scalar(data, node, at, value.word);
         else if (value.is_string())
           string_at(data, node, at) = value.text;
       });
}

Array make_array(const Datum &converted) {
  const Plan &plan = plan_for(converted.type, Layout::soa());
  Census census(converted.type.node().nodes);
  count_rows(*plan.layout, converted, census);
  const Array array = as_array(allocate_array(plan, census));
  store(Element::root_of(array), converted);
  return array;
}

} // namespace ravel::script
