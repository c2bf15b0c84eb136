#include "jit/mirror/parts.h"

#include "jit/transfer/copy.h"
#include "lib/allocation.h"
#include "lib/composer.h"
#include "lib/diagnostics.h"
#include "lib/presence.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace ravel::jit {
namespace {

bool any_node(const LayoutNode &root, bool (*test)(const LayoutNode &)) {
  bool found = false;
  for_each_node(root, [&](const LayoutNode &node) { found |= test(node); });
  return found;
}

bool borrows_items(const LayoutNode &node) { return is_sequence(node.type) && !node.owns_items; }

/// All of its data lies in its own items.
bool is_flat(const LayoutNode &node) { return is_sequence(node.type) && !node.element().type.node().has_sequence; }

bool is_dense_list(const LayoutNode &node) { return node.type.kind() == Kind::list && node.strides.empty(); }

void collect_lengths(const Data &data, const LayoutNode &node, const HostCursor &at, std::vector<std::int64_t> &out) {
  if (!node.type.node().has_sequence)
    return;
  if (is_option(node.type) && out.emplace_back(is_present(data, node, at) ? 1 : 0) == 0)
    return;
  for (int axis = 0; axis < node.type.rank(); ++axis)
    out.push_back(data.extent(node, at, axis));
  if (node.type.rank() == 0)
    for (const LayoutNode &child : node.children)
      collect_lengths(data, child, at, out);
  else if (node.element().type.node().has_sequence)
    data.for_each_element(node, at, [&](const HostCursor &item) { collect_lengths(data, node.element(), item, out); });
}

[[noreturn]] void refuse_sharing(const std::string &path, const std::string &other) {
  throw Error({.fault = Fault::unsupported,
               .reason = path == other ? "has rows that share memory, which a mirror cannot keep shared"
                                       : fmt::format("shares memory with {} in a way that a mirror cannot keep", other),
               .advice = "only whole containers may overlap: store indices into one of them, or make the views const",
               .path = path,
               .other_path = other});
}

} // namespace

std::string mirror_path(std::string_view path) { return std::string(path.substr(path.starts_with('.') ? 1 : 0)); }

Span Part::items() const {
  const Data data(host);
  return is_sequence(node->type) && !node->element().bits ? items_of(data, data.layout(), data.root()) : Span();
}

std::vector<std::int64_t> Part::lengths() const {
  std::vector<std::int64_t> extents;
  const Data data(host);
  collect_lengths(data, data.layout(), data.root(), extents);
  return extents;
}

bool Part::contains(const Part &other) const {
  const Span outer = items();
  const Span inner = other.items();
  return !inner.is_empty() && outer.begin <= inner.begin && inner.end <= outer.end && is_dense_list(*node) &&
         node->element().type == other.node->element().type && (inner.begin - outer.begin) % node->element_bytes == 0;
}

Parts::Parts(const Argument &host) {
  collect(host, host.layout_tree());
  for (int first = 0; first < size(); ++first)
    for (int second = first; second < size(); ++second)
      suspect(first, second);
}

void Parts::collect(const Argument &host, const LayoutNode &node) {
  if (node.type.kind() == Kind::opaque)
    return;
  if (node.type.is_plain() || node.type.fields().empty() || is_option(node.type))
    return parts_.push_back({&node, host.redirected(intern(node), host.object(), nullptr)});
  for (const LayoutNode &field : node.children)
    collect(host, field);
}

void Parts::suspect(int first, int second) {
  const LayoutNode &a = parts_[first].host.layout_tree();
  const LayoutNode &b = parts_[second].host.layout_tree();
  const bool may_share = first == second
                             ? any_node(a, [](const LayoutNode &node) { return node.nested && borrows_items(node); })
                             : any_node(a, borrows_items) || any_node(b, borrows_items);
  if (!may_share || (is_flat(a) && is_flat(b)))
    return;
  std::vector<LeafUse> uses;
  for (int side = 0; side < (first == second ? 1 : 2); ++side)
    for_each_node(side == 0 ? a : b, [&](const LayoutNode &node) {
      if (node.type.kind() == Kind::scalar)
        uses.push_back({side, &node, !node.read_only});
    });
  suspects_.push_back({first, second, uses, OverlapCheck(uses)});
}

std::vector<Group> Parts::groups() const {
  std::vector<Span> spans;
  for (const Part &part : parts_) {
    throw_all(check_structure(Data(part.host), mirror_path(part.node->path)));
    spans.push_back(part.items());
  }
  std::vector<int> order(size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int part) { return std::pair(spans[part].begin, part); });
  std::vector<Group> groups;
  std::vector<std::size_t> group_of(size());
  std::int64_t end = 0;
  for (const int part : order) {
    if (spans[part].is_empty() || spans[part].begin >= end)
      groups.emplace_back();
    groups.back().push_back(part);
    group_of[part] = groups.size() - 1;
    end = std::max(end, spans[part].end);
  }

  for (const auto &[first, second, uses, check] : suspects_) {
    if (first != second && group_of[first] == group_of[second])
      continue;
    const auto path_of = [&, parts = std::array{first, second}, &leaves = uses](int use) {
      return mirror_path(parts_[parts[leaves[use].argument]].node->path + leaves[use].leaf->path);
    };
    for (const Overlap &overlap : check.find(std::array{Data(parts_[first].host), Data(parts_[second].host)}))
      refuse_sharing(path_of(overlap.first), path_of(overlap.second));
  }
  return groups;
}

Span Parts::extent_of(const Group &group) const {
  Span all = parts_[group.front()].items();
  for (const int member : group)
    all.end = std::max(all.end, parts_[member].items().end);
  return all;
}

std::vector<std::int64_t> Parts::arrangement(const Group &group) const {
  std::vector<std::int64_t> words;
  if (group.size() == 1)
    return words;
  for (const int member : group) {
    const Data data(parts_[member].host);
    words.insert(words.end(), {member, parts_[member].items().begin - parts_[group.front()].items().begin});
    for (int axis = 0; axis < data.layout().type.rank(); ++axis)
      words.push_back(data.stride(data.layout(), data.root(), axis));
  }
  return words;
}

bool Parts::are_slices_of_one_list(const Group &group) const {
  const Part &first = parts_[group.front()];
  return std::ranges::all_of(group, [&](int member) {
    const Part &part = parts_[member];
    return is_dense_list(*part.node) && part.node->element().type == first.node->element().type &&
           (part.items().begin - first.items().begin) % first.node->element_bytes == 0;
  });
}

std::vector<ArrayData> Parts::duplicate(const Group &group, const Device &device, const Layout &layout) const {
  if (group.size() == 1)
    return {jit::duplicate(parts_[group.front()].host, layout, device)};
  return are_slices_of_one_list(group) ? duplicate_as_slices(group, device, layout) : duplicate_as_bytes(group, device);
}

std::vector<ArrayData> Parts::duplicate_as_slices(const Group &group, const Device &device,
                                                  const Layout &layout) const {
  const Span all = extent_of(group);
  const LayoutNode &first = *parts_[group.front()].node;
  const auto index_of = [&](std::int64_t address) { return (address - all.begin) / first.element_bytes; };
  Composer composer;
  LayoutNode item = first.element();
  composer.anchor(item, all.begin);
  const Array whole = to(device, composer.finish(composer.list_of(std::move(item), index_of(all.end))), layout);
  std::vector<ArrayData> copies;
  copies.reserve(group.size());
  for (const int member : group)
    copies.push_back(whole.slice(index_of(parts_[member].items().begin), index_of(parts_[member].items().end)).data());
  return copies;
}

/// Views of several shapes or types keep the host's layout, in one block.
std::vector<ArrayData> Parts::duplicate_as_bytes(const Group &group, const Device &device) const {
  const Span all = extent_of(group);
  const std::int64_t begin = all.begin / buffer_alignment * buffer_alignment;
  const std::shared_ptr<void> block = device.stream().allocate(all.end - begin);
  std::vector<ArrayData> copies;
  for (const int member : group) {
    const Part &part = parts_[member];
    if (!part.node->element().type.is_plain())
      refuse_sharing(mirror_path(part.node->path), mirror_path(parts_[group[member == group[0] ? 1 : 0]].node->path));
    const Data data(part.host);
    const LayoutNode &container = data.layout();
    const Span items = part.items();
    LayoutNode root(container.type);
    root.children = container.children;
    for_each_node(root, [](LayoutNode &node) { node.read_only = false; });
    Composer composer;
    composer.anchor(root.children.front(), address_of(block.get()) + items.begin - begin);
    // With a negative stride, the first item is not the lowest.
    root.start = composer.add((data.first(container, data.root()).origin - items.begin) / container.element_bytes);
    for (int axis = 0; axis < container.type.rank(); ++axis) {
      root.extents.push_back(composer.add(data.extent(container, data.root(), axis)));
      root.strides.push_back(composer.add(data.stride(container, data.root(), axis)));
    }
    ArrayData &copy = copies.emplace_back(composer.finish(std::move(root)).data());
    copy.buffers.front() = {&device.memory(), block, items.end - items.begin};
    if (device.is_gpu())
      expect_aligned(copy);
    ravel::copy(part.host, argument_for(copy));
  }
  return copies;
}

} // namespace ravel::jit
