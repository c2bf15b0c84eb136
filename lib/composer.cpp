#include "lib/composer.h"

#include <ravel/detail/function_ref.h>

#include <map>
#include <set>

namespace ravel::detail {
namespace {

/// The sites that an item holds itself, and not through a list. Each has `per_item` entries for one item.
void for_each_own_site(LayoutNode &node, std::int64_t per_item,
                       FunctionRef<void(const LayoutNode &, Site &, std::int64_t per_item)> visit) {
  if (node.is_leaf() || node.pointer || node.engage)
    visit(node, node.site, per_item);
  if (is_sequence(node.type)) {
    for (Word *word : node.words())
      if (word->source == Word::Source::stored || word->source == Word::Source::computed)
        visit(node, word->site, per_item);
    return;
  }
  if (node.type.kind() == Kind::fixed_array && node.element_bytes == 0)
    per_item *= node.type.length();
  for (LayoutNode &child : node.children)
    for_each_own_site(child, per_item, visit);
}

/// Makes item `first` item 0, and gives the amount by which each slot has to move for that.
std::map<int, std::int64_t> skip_items(LayoutNode &items, std::int64_t first) {
  std::map<int, std::int64_t> moves;
  for_each_own_site(items, 1, [&](const LayoutNode &node, Site &site, std::int64_t per_item) {
    const std::int64_t entries = first * per_item;
    if (site.skipped_slot >= 0) {
      moves[site.skipped_slot] = entries;
    } else if (node.bits) {
      site.skipped += entries;
    } else if (site.block != 0) {
      site.skipped += entries % site.block;
      moves[site.slot] = entries / site.block * site.block_stride;
    } else {
      moves[site.slot] = entries * site.stride;
    }
  });
  return moves;
}

} // namespace

Word Composer::add(std::int64_t value, Buffer buffer) {
  array_.slots.push_back(value);
  array_.buffers.push_back(std::move(buffer));
  return Word::in_slot(static_cast<int>(array_.slots.size()) - 1);
}

LayoutNode Composer::adopt(const ArrayData &from, LayoutNode piece, std::int64_t first) {
  std::map<int, std::int64_t> moves = skip_items(piece, first);
  std::map<int, int> numbers;
  const auto renumbered = [&](int slot) {
    if (slot < 0)
      return slot;
    const auto [entry, is_new] = numbers.try_emplace(slot, static_cast<int>(array_.slots.size()));
    if (is_new) {
      Buffer buffer = from.buffers[slot];
      buffer.bytes = std::max<std::int64_t>(buffer.bytes - moves[slot], 0);
      add(from.slots[slot] + moves[slot], std::move(buffer));
    }
    return entry->second;
  };
  for_each_node(piece, [&](LayoutNode &node) {
    node.site.slot = renumbered(node.site.slot);
    node.site.skipped_slot = renumbered(node.site.skipped_slot);
    for (Word *word : node.words()) {
      word->site.slot = renumbered(word->site.slot);
      if (word->source == Word::Source::slot)
        word->value = renumbered(static_cast<int>(word->value));
    }
  });
  return piece;
}

LayoutNode Composer::adopt_items(const Array &from, const std::string &name) {
  const Data data(from.data());
  const LayoutNode &root = data.layout();
  if (root.type.rank() != 1 || (from.size() > 1 && data.stride(root, data.root(), 0) != 1))
    throw Error({.fault = Fault::bad_layout,
                 .reason = "is not a contiguous array of one axis",
                 .advice = "make a contiguous copy with ravel::to",
                 .path = name,
                 .type = root.type.text()});
  return adopt(from.data(), root.element(), data.first(root, data.root()).item);
}

void Composer::anchor(LayoutNode &items, std::int64_t pointer) {
  const int slot = static_cast<int>(add(pointer).value);
  for_each_own_site(items, 1, [&](const LayoutNode &, Site &site, std::int64_t) { site.slot = slot; });
}

void Composer::shift(LayoutNode &items, std::int64_t bytes) {
  std::set<int> slots;
  for_each_own_site(items, 1, [&](const LayoutNode &, const Site &site, std::int64_t) { slots.insert(site.slot); });
  for (const int slot : slots) {
    array_.slots[slot] += bytes;
    array_.buffers[slot].bytes = std::max<std::int64_t>(array_.buffers[slot].bytes - bytes, 0);
  }
}

LayoutNode Composer::list_of(LayoutNode items, std::int64_t length) {
  LayoutNode root(Type::list(items.type));
  root.extents = {add(length)};
  root.children.push_back(std::move(items));
  return root;
}

Array Composer::finish(LayoutNode root) {
  array_.layout = &intern(std::move(root));
  return Array(std::make_shared<ArrayData>(std::move(array_)));
}

} // namespace ravel::detail
