#include "lib/layout_node.h"

#include "lib/paths.h"
#include "lib/scalar.h"

#include <algorithm>
#include <map>
#include <mutex>

namespace ravel::detail {
namespace {

using Key = std::vector<std::int64_t>;

void append(Key &key, const Site &site) {
  key.insert(key.end(),
             {site.slot, site.offset, site.stride, site.block, site.block_stride, site.skipped, site.skipped_slot});
}

Key key_of(LayoutNode &tree) {
  Key key{address_of(&tree.type.node())};
  for_each_node(tree, [&](LayoutNode &node) {
    append(key, node.site);
    key.insert(key.end(),
               {node.element_bytes, node.read_only, node.immutable, node.weak, node.absent, address_of(node.bits)});
    if (is_option(node.type))
      key.insert(key.end(), {node.fixed_presence, reinterpret_cast<std::int64_t>(node.engage)});
    if (!is_sequence(node.type))
      return;
    key.insert(key.end(), {static_cast<int>(node.form), node.pointer.has_value(), std::ssize(node.strides),
                           node.owns_items, reinterpret_cast<std::int64_t>(node.resize)});
    for (const Word *word : node.words()) {
      key.insert(key.end(), {static_cast<int>(word->source), word->value, static_cast<int>(word->type),
                             reinterpret_cast<std::int64_t>(word->function)});
      append(key, word->site);
    }
  });
  return key;
}

void link(LayoutNode &node) {
  // The standard library vouches for a vector or a span, so rows of those cost a launch nothing.
  const bool is_users_container = node.type.kind() == Kind::nd_array && node.pointer;
  node.needs_structure_check = is_sequence(node.type) && !node.owns_items &&
                               (node.form == Extents::end_offset || !node.nested || is_users_container);
  int number = node.number + 1;
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    LayoutNode &child = node.children[i];
    child.parent = &node;
    child.number = std::exchange(number, number + child.type.node().nodes);
    child.path = child_path(node.path, node.type, i);
    child.nested = node.nested || node.type.rank() > 0 || guards_payload(node.type);
    link(child);
    node.needs_structure_check |= child.needs_structure_check;
  }
}

} // namespace

std::vector<Word *> LayoutNode::words() {
  std::vector<Word *> all{&start, &end, &item_count};
  if (pointer)
    all.push_back(&*pointer);
  for (std::vector<Word> *per_axis : {&extents, &strides})
    for (Word &word : *per_axis)
      all.push_back(&word);
  return all;
}

const LayoutNode &intern(LayoutNode tree) {
  static auto *const mutex = new std::mutex;
  static auto *const known = new std::map<Key, LayoutNode>;
  Key key = key_of(tree);
  const std::lock_guard lock(*mutex);
  const auto [entry, is_new] = known->try_emplace(std::move(key), std::move(tree));
  LayoutNode &root = entry->second;
  if (is_new) {
    // The tree may have been cut from another one.
    root.parent = nullptr;
    root.number = 0;
    root.path.clear();
    root.nested = false;
    link(root);
  }
  return root;
}

const LayoutNode &find_node(const LayoutNode &root, int number) {
  const LayoutNode *node = &root;
  while (node->number != number)
    node = &*std::prev(std::ranges::upper_bound(node->children, number, {}, &LayoutNode::number));
  return *node;
}

std::vector<const LayoutNode *> route_to(const LayoutNode &node) {
  std::vector<const LayoutNode *> route;
  for (const LayoutNode *step = &node; step; step = step->parent)
    route.push_back(step);
  std::ranges::reverse(route);
  return route;
}

const LayoutNode *container_of(const LayoutNode &node) {
  const LayoutNode *outer = node.parent;
  while (outer && !is_sequence(outer->type))
    outer = outer->parent;
  return outer;
}

const LayoutNode &with_unit_stride(const LayoutNode &root, int number, int axis) {
  LayoutNode tree = root;
  for_each_node(tree, [&](LayoutNode &node) {
    if (node.number == number)
      node.strides[axis] = {.value = 1};
  });
  return intern(std::move(tree));
}

Diagnostic not_writable(const LayoutNode &leaf, std::string path) {
  return {.fault = Fault::read_only,
          .reason = leaf.immutable ? "is memory that its owner keeps read-only" : "is const",
          .advice = leaf.immutable ? "write to another array, or to a copy made with ravel::to" : "",
          .path = std::move(path)};
}

bool works_in_place(const LayoutNode &node) {
  const auto is_computed = [](const Word &word) { return word.source == Word::Source::computed; };
  const bool computes = (node.pointer && is_computed(*node.pointer)) ||
                        std::ranges::any_of(node.extents, is_computed) ||
                        std::ranges::any_of(node.strides, is_computed);
  return !node.bits && !(computes && node.nested);
}

Type type_of(const LayoutNode &layout) { return layout.type; }

} // namespace ravel::detail
