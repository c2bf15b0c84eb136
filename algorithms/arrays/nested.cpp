#include "algorithms/arrays/nested.h"

#include "kernels-ir/builder/option.h"
#include "lib/data.h"
#include "lib/diagnostics.h"
#include "lib/views.h"

#include <ravel/math.h>
#include <ravel/option.h>

#include <fmt/format.h>

namespace ravel::algorithms {
namespace {

/// Its lists are empty already.
void clear(const Place &place) {
  const Type type = place.type();
  if (type.kind() == Kind::scalar || is_option(type))
    place = zero(type);
  else if (type.kind() == Kind::fixed_array)
    for_each(place, clear);
  else
    for (const Field &field : type.fields())
      clear(place[field.name]);
}

} // namespace

std::vector<std::int64_t> shape_of_items(const Argument &items, std::string_view operation) {
  if (!is_sequence(items.type()))
    fail(Fault::type, fmt::format("{} needs a list or an N-d array, not {}", operation, items.type().text()));
  const Data data(items);
  return data.shape(data.layout(), data.root());
}

std::int64_t count_integers(const Argument &list, std::string_view name) {
  const Type type = list.type();
  if (type.rank() != 1 || type.element().kind() != Kind::scalar || !is_integer(type.element().scalar()))
    fail(Fault::type, fmt::format("the {} must be a list of integers, not {}", name, type.text()));
  const Data data(list);
  return data.extent(data.layout(), data.root(), 0);
}

void for_each_index(const Traced &array, FunctionRef<void(Values)> body) {
  std::vector<Range> axes;
  axes.reserve(array.type().rank());
  for (int axis = 0; axis < array.type().rank(); ++axis)
    axes.emplace_back(array.extent(axis));
  parallel(axes, [&](Values indices) { body(indices); });
}

Place place_at(const Traced &array, Values indices) {
  return indices.empty() ? Place(array.handle(), {}) : place_at(array[indices.front()], indices.subspan(1));
}

LayoutNode with_open_options(LayoutNode node) {
  if (node.type.is_plain() || node.is_leaf())
    return node;
  std::vector<Field> fields;
  for (LayoutNode &child : node.children) {
    child = with_open_options(std::move(child));
    if (node.type.rank() == 0)
      fields.push_back({node.type.fields()[fields.size()].name, child.type});
  }
  node.type = node.type.rank() > 0 ? wrapped_like(node.type, node.element().type) : Type::record(std::move(fields));
  return node;
}

void walk_beside(const Place &to, const Place &from, FunctionRef<bool(Type, Type)> is_end, Transfer transfer) {
  const Type type = to.type();
  if (is_end(type, from.type())) {
    transfer(to, from);
  } else if (type.rank() > 0) {
    for_each_index(to, [&](Values at) { walk_beside(place_at(to, at), place_at(from, at), is_end, transfer); });
  } else if (is_option(from.type())) {
    const Value is_present = ir::stored_presence(from);
    to["has_value"] = is_present;
    if_(
        is_present, [&] { walk_beside(to["value"], Place(value(from).handle(), {}), is_end, transfer); },
        [&] { clear(to["value"]); });
  } else {
    for (const Field &field : type.fields())
      walk_beside(to[field.name], from[field.name], is_end, transfer);
  }
}

} // namespace ravel::algorithms
