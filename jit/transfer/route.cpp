#include "jit/transfer/route.h"

#include "jit/cpu/threads.h"
#include "lib/fetching.h"
#include "lib/memo.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>

namespace ravel::jit {
namespace {

/// Finds the stretches of an item that can be moved as plain bytes.
class ColumnSearch {
public:
  std::optional<std::vector<Route::Column>> run(const Pair &pair) {
    if (!add(pair))
      return std::nullopt;
    std::vector<Route::Column> columns;
    for (const auto &[key, group] : groups_) {
      if (group.bytes != group.sites[source].stride)
        return std::nullopt;
      columns.push_back(group.sites);
    }
    return columns;
  }

private:
  struct Group {
    Route::Column sites;
    std::int64_t bytes = 0;
  };

  bool add(const Pair &pair) {
    if (pair.is_leaf())
      return add_leaf(pair);
    if (pair.has_sequence || (pair.is_guard() && (pair.nodes[source]->engage || pair.nodes[target]->engage)))
      return false;
    if (pair.type().kind() == Kind::fixed_array)
      arrays_.push_back(&pair);
    const bool all = std::ranges::all_of(pair.children, [&](const Pair &child) { return add(child); });
    if (pair.type().kind() == Kind::fixed_array)
      arrays_.pop_back();
    return all;
  }

  bool add_leaf(const Pair &leaf) {
    Route::Column sites{leaf.nodes[source]->site, leaf.nodes[target]->site};
    for (const LayoutNode *node : leaf.nodes)
      if (node->type.kind() != Kind::scalar || node->bits || node->site.block != 0 || node->site.skipped != 0)
        return false;
    std::int64_t bytes = size_of(leaf.type().scalar());
    for (const Pair *array : std::views::reverse(arrays_)) {
      const std::int64_t length = array->type().length();
      Both<std::int64_t> steps{};
      for (const Side side : {source, target}) {
        steps[side] = array->nodes[side]->element_bytes;
        if (steps[side] == 0)
          steps[side] = std::exchange(sites[side].stride, sites[side].stride * length);
      }
      if (steps[source] != steps[target])
        return false;
      bytes *= length;
    }
    if (sites[source].stride != sites[target].stride)
      return false;
    const Key key{sites[source].slot, sites[target].slot, sites[target].offset - sites[source].offset};
    Group &group = groups_.try_emplace(key, Group{sites}).first->second;
    if (sites[source].offset < group.sites[source].offset)
      group.sites = sites;
    group.bytes += bytes;
    return true;
  }

  using Key = std::tuple<int, int, std::int64_t>;
  std::map<Key, Group> groups_;
  std::vector<const Pair *> arrays_;
};

void survey(Route &route, const Pair &pair, int level, std::int64_t per_item, bool is_guarded) {
  route.leaf_count += pair.is_leaf() ? 1 : 0;
  for (const Side side : {source, target}) {
    const LayoutNode &node = *pair.nodes[side];
    for (const std::int64_t block : {node.site.block, node.start.site.block})
      if (level == 0 && block != 0)
        route.block[side] = std::lcm(std::max<std::int64_t>(route.block[side], 1), block);
    // In offsets that others made, the row of a null need not be empty.
    if (is_sequence(node.type) && (node.pointer || (is_guarded && !node.owns_items)))
      route.is_packed[side] = false;
  }
  if (is_sequence(pair.type())) {
    route.levels.push_back(
        {&pair, pair.children.empty() ? nullptr : select_own(pair.children.front(), false), level, per_item});
    level = static_cast<int>(route.levels.size()) - 1;
    per_item = 1;
  } else if (pair.type().kind() == Kind::fixed_array) {
    per_item *= pair.type().length();
  }
  for (const Pair &child : pair.children)
    survey(route, child, level, per_item, is_guarded || pair.is_guard());
}

bool needs_walker(const Pair &leaf, const Pair &root) {
  if (leaf.type().kind() == Kind::opaque || leaf.nodes[source]->site.is_bit())
    return true;
  for (const Side side : {source, target})
    for (const LayoutNode *node = leaf.nodes[side]; node != root.nodes[side]->parent; node = node->parent)
      if (!works_in_place(*node) || guards_payload(node->type) || (side == target && node->fixed_presence))
        return true;
  return false;
}

bool has_mixed_structs(const Pair &pair) {
  std::set<int> sizes;
  std::set<int> slots;
  bool is_simple = !pair.has_sequence;
  for_each_pair(pair, [&](const Pair &part) {
    if (const LayoutNode &leaf = *part.nodes[target]; leaf.type.kind() == Kind::scalar) {
      sizes.insert(size_of(leaf.type.scalar()));
      slots.insert(leaf.site.slot);
      is_simple &= leaf.site.block == 0;
    }
  });
  return is_simple && slots.size() == 1 && sizes == std::set{4, 8};
}

} // namespace

int threads_for(const CopyOptions &options, std::int64_t bytes) {
  // One thread has moved less than this before another could be woken.
  constexpr std::int64_t bytes_worth_threads = 1 << 20;
  return bytes < bytes_worth_threads ? 1 : available_threads(options.threads);
}

Route::Route(const Pair &pair)
    : columns(ColumnSearch().run(pair)), levels{{nullptr, select_own(pair, false), -1, 1}},
      compiled(select(pair, [&](const Pair &part) { return part.is_leaf() && !needs_walker(part, pair); })),
      walked(select(pair, [&](const Pair &part) { return part.is_leaf() && needs_walker(part, pair); })),
      fills_mixed_structs(has_mixed_structs(pair)) {
  survey(*this, pair, 0, 1, false);
}

const Route &route_of(const Pair &pair) {
  static auto *const known = new Memo<const Pair *, Route>;
  return known->get(&pair, [&] { return Route(pair); });
}

std::vector<Stretch> level_ranges(const Route &route, const Transfer &transfer, Side side, const ItemBox &box) {
  const auto read = [&](const Word &word, std::int64_t row) {
    return fetch_word(*transfer.spaces[side], transfer.data[side].locate(word.site, {0, row, 0}), word.type);
  };
  std::vector<Stretch> ranges{box.hull(side)};
  for (const Route::Level &level : std::span(route.levels).subspan(1)) {
    const Stretch outer = ranges[level.outer];
    Stretch &items = ranges.emplace_back();
    if (outer.empty() || level.rows_per_item == 0)
      continue;
    const LayoutNode &node = *level.sequence->nodes[side];
    const std::int64_t last = outer.end * level.rows_per_item - 1;
    std::int64_t in_last = 1;
    for (const Word &extent : node.extents)
      in_last *= read(extent, last);
    items.begin = read(node.start, outer.begin * level.rows_per_item);
    items.end = node.form == Extents::end_offset ? read(node.end, last) : read(node.start, last) + in_last;
  }
  return ranges;
}

} // namespace ravel::jit
