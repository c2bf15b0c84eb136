#include "lib/pairing.h"

#include "lib/diagnostics.h"
#include "lib/memo.h"

#include <fmt/format.h>

#include <algorithm>

namespace ravel::detail {
namespace {

bool have_one_form(Type a, Type b) {
  if (is_sequence(a) || is_sequence(b))
    return is_sequence(a) && is_sequence(b) && a.rank() == b.rank();
  if (a.kind() != b.kind())
    return false;
  if (a.kind() == Kind::fixed_array)
    return a.length() == b.length();
  // Each shared library has its own functions for a standard type, but it is the same type in all of them.
  if (a.kind() == Kind::opaque)
    return a == b || (a.node().name == b.node().name && a.node().name.starts_with("std::string"));
  return a.kind() == Kind::scalar ? a == b : a.fields().size() == b.fields().size();
}

/// A null has no lists, so making it a value would change lengths.
bool keeps_presence(const LayoutNode &node) {
  return is_option(node.type) && (node.type.node().has_sequence || (node.fixed_presence && !node.engage));
}

Pair joined(const Both<const LayoutNode *> &nodes, std::vector<Pair> children) {
  Pair pair{nodes, std::move(children)};
  pair.has_sequence = is_sequence(pair.type()) || std::ranges::any_of(pair.children, &Pair::has_sequence);
  pair.has_structure =
      pair.has_sequence || keeps_presence(*nodes[target]) || std::ranges::any_of(pair.children, &Pair::has_structure);
  pair.is_read_only = nodes[target]->read_only || std::ranges::any_of(pair.children, &Pair::is_read_only);
  return pair;
}

Pair pair_nodes(const LayoutNode &from, const LayoutNode &to) {
  if (!have_one_form(from.type, to.type))
    throw Error({.fault = Fault::type,
                 .reason = fmt::format("is {}, but from{} is {}", to.type.text(), from.path, from.type.text()),
                 .path = "to" + to.path,
                 .other_path = "from" + from.path});
  std::vector<Pair> children;
  for (std::size_t i = 0; i < to.children.size(); ++i) {
    const int position = to.type.rank() > 0 ? 0 : from.type.find_field(to.type.fields()[i].name);
    if (position < 0)
      throw Error(unknown_field(from.type, to.type.fields()[i].name));
    if (!to.children[i].absent && !from.children[position].absent)
      children.push_back(pair_nodes(from.children[position], to.children[i]));
  }
  return joined({&from, &to}, std::move(children));
}

/// Appends whether each node stays, in preorder.
bool mark(const Pair &pair, FunctionRef<bool(const Pair &)> wanted, std::vector<bool> &stays) {
  const std::size_t own = stays.size();
  stays.push_back(false);
  bool any = (pair.is_leaf() || is_sequence(pair.type())) && wanted(pair);
  for (const Pair &child : pair.children)
    any |= mark(child, wanted, stays);
  if (any && pair.is_guard() && pair.children.front().nodes[target] == &pair.nodes[target]->presence())
    stays[own + 1] = true;
  return stays[own] = any;
}

Pair pruned(const Pair &pair, const std::vector<bool> &stays, std::size_t &next) {
  ++next;
  std::vector<Pair> children;
  for (const Pair &child : pair.children) {
    const bool is_kept = stays[next];
    if (Pair rest = pruned(child, stays, next); is_kept)
      children.push_back(std::move(rest));
  }
  return joined(pair.nodes, std::move(children));
}

/// Whether it is a record with an outermost sequence somewhere in its fields.
bool opens(const Pair &pair) { return pair.has_sequence && pair.type().rank() == 0 && !pair.is_guard(); }

} // namespace

const Pair &pair_up(const LayoutNode &from, const LayoutNode &to) {
  static auto *const known = new Memo<std::pair<const LayoutNode *, const LayoutNode *>, Pair>;
  return known->get({&from, &to}, [&] { return pair_nodes(from, to); });
}

const Pair *select(const Pair &pair, FunctionRef<bool(const Pair &)> wanted) {
  std::vector<bool> stays;
  if (!mark(pair, wanted, stays))
    return nullptr;
  if (std::ranges::find(stays, false) == stays.end())
    return &pair;
  static auto *const known = new Memo<std::pair<const Pair *, std::vector<bool>>, Pair>;
  return &known->get({&pair, stays}, [&] {
    std::size_t next = 0;
    return pruned(pair, stays, next);
  });
}

const Pair *select_own(const Pair &pair, bool and_lengths) {
  return select(pair, [&](const Pair &part) {
    return (and_lengths || part.is_leaf()) && container_of(*part.nodes[target]) == container_of(*pair.nodes[target]);
  });
}

ItemBox::ItemBox(const Data &data, const LayoutNode &sequence, const HostCursor &at, Side side)
    : first{}, rank(sequence.type.node().rank) {
  first[side] = data.first(sequence, at);
  std::int64_t items = 1;
  for (int axis = rank - 1; axis >= 0; --axis) {
    storage[axis].extent = data.extent(sequence, at, axis);
    storage[axis].step[side] = data.stride(sequence, at, axis);
    storage[axis].step[other(side)] = std::exchange(items, HostMachine::mul(items, storage[axis].extent));
  }
}

bool ItemBox::is_dense(Side side) const {
  std::int64_t items = 1;
  for (int axis = rank - 1; axis >= 0; items *= storage[axis--].extent)
    if (storage[axis].extent > 1 && storage[axis].step[side] != items)
      return false;
  return true;
}

ItemBox ItemBox::part(std::int64_t begin, std::int64_t count) const {
  ItemBox box = *this;
  box.storage[0].extent = count;
  for (const Side side : {source, target})
    box.first[side].item += begin * storage[0].step[side];
  return box;
}

ItemBox ItemBox::made_dense(Side side) const {
  ItemBox box = *this;
  box.first[side] = {};
  std::int64_t items = 1;
  for (int axis = rank - 1; axis >= 0; items *= storage[axis--].extent)
    box.storage[axis].step[side] = items;
  return box;
}

void ItemBox::simplify() {
  const std::int64_t items = count();
  int kept = 0;
  for (int i = 0; i < rank && items > 1; ++i) {
    const Axis &axis = storage[i];
    if (axis.extent == 1)
      continue;
    const auto continues = [&](Side side) { return storage[kept - 1].step[side] == axis.extent * axis.step[side]; };
    if (kept > 0 && continues(source) && continues(target))
      storage[kept - 1] = {storage[kept - 1].extent * axis.extent, axis.step};
    else if (kept++ != i)
      storage[kept - 1] = axis;
  }
  if (kept == 0)
    storage[kept++] = {items, {1, 1}};
  rank = kept;
}

void ItemBox::sort_by(Side side) {
  for (Axis &axis : axes())
    if (axis.step[side] < 0 && axis.extent > 0)
      for (const Side each : {source, target}) {
        first[each].item += (axis.extent - 1) * axis.step[each];
        axis.step[each] = -axis.step[each];
      }
  const auto step_of = [side](const Axis &axis) { return axis.step[side]; };
  if (!std::ranges::is_sorted(axes(), std::greater(), step_of))
    std::ranges::sort(axes(), std::greater(), step_of);
  simplify();
}

void for_each_part(const ItemBox &box, std::int64_t most, FunctionRef<void(const ItemBox &)> visit) {
  const std::int64_t items = box.count();
  if (items <= most)
    return visit(box);
  const std::int64_t extent = box.storage[0].extent;
  const std::int64_t step = std::max<std::int64_t>(most / (items / extent), 1);
  for (std::int64_t begin = 0; begin < extent; begin += step) {
    ItemBox part = box.part(begin, std::min(step, extent - begin));
    part.simplify();
    for_each_part(part, most, visit);
  }
}

[[gnu::flatten]] void for_each_box(const Pair &root, const Both<Data> &data, VisitItems visit) {
  if (opens(root)) {
    for (const Pair &field : root.children)
      for_each_box(field, data, visit);
  } else if (!is_sequence(root.type())) {
    ItemBox one({data[source].root(), data[target].root()});
    visit(root, one);
  } else if (!root.children.empty()) {
    ItemBox box(data[source], *root.nodes[source], data[source].root(), source);
    box.first[target] = data[target].first(*root.nodes[target], data[target].root());
    for (int axis = 0; axis < box.rank; ++axis)
      box.storage[axis].step[target] = data[target].stride(*root.nodes[target], data[target].root(), axis);
    box.simplify();
    visit(root.children.front(), box);
  }
}

void for_each_outer_sequence(const Pair &root, FunctionRef<void(const Pair &)> visit) {
  if (is_sequence(root.type()))
    visit(root);
  else if (opens(root))
    for (const Pair &field : root.children)
      for_each_outer_sequence(field, visit);
}

} // namespace ravel::detail
