#include "jit/transfer/transfer.h"

#include "jit/transfer/column_copy.h"
#include "jit/transfer/copy_kernel.h"
#include "jit/transfer/parcels.h"
#include "jit/transfer/row_packing.h"
#include "lib/leaf_copy.h"
#include "lib/memo.h"
#include "lib/on_host.h"
#include "lib/row_lengths.h"
#include "lib/scratch.h"

#include <algorithm>
#include <atomic>

namespace ravel::jit {
namespace {

// In the walker's units of work: scalars moved.
constexpr std::int64_t work_of_compiling = 6'000'000;
constexpr std::int64_t work_of_compiling_a_leaf = 600'000;
constexpr std::int64_t work_of_launching = 800;

/// Downloading this much more than is needed takes less time than a launch that leaves it out.
constexpr std::int64_t small_download = 16 << 10;
/// From one GPU to another, this many items at a time pass through the host.
constexpr std::int64_t items_per_detour = 1 << 18;

bool is_worth_a_kernel(const Route &route, const ItemBox &box, Compile wish) {
  if (wish != Compile::when_it_pays)
    return wish == Compile::always;
  const bool has_lists = route.levels.size() > 1;
  const bool has_blocks = route.block[source] != 0 || route.block[target] != 0;
  const std::int64_t per_item = has_lists ? work_per_run : has_blocks ? work_per_scalar_in_blocks : 1;
  const std::int64_t least = route.leaf_count * (box.run_count() * work_per_run + box.count() * per_item);
  return (least > work_of_launching || has_lists) &&
         std::atomic_ref(route.work).load(std::memory_order_relaxed) + least >
             work_of_compiling + route.leaf_count * work_of_compiling_a_leaf;
}

void move_on_host(const Transfer &transfer, const Pair &pair, const Route &route, const ItemBox &box) {
  if (!route.compiled || !is_worth_a_kernel(route, box, transfer.options.compile)) {
    std::atomic_ref(route.work)
        .fetch_add(copy_by_walking(pair, transfer.data, box, transfer.swap_bytes), std::memory_order_relaxed);
    return;
  }
  copy_by_kernel(transfer, *route.compiled, box);
  if (route.walked)
    copy_by_walking(*route.walked, transfer.data, box, transfer.swap_bytes);
}

/// No row needs looking at: the items of each level are one run on both sides.
void move_by_levels(const Transfer &transfer, const Route &route, const ItemBox &box) {
  const std::vector<Stretch> from = level_ranges(route, transfer, source, box);
  const std::vector<Stretch> to = level_ranges(route, transfer, target, box);
  for (std::size_t i = 0; i < route.levels.size(); ++i)
    if (const Pair *leaves = route.levels[i].leaves)
      move_items(transfer, *leaves,
                 i == 0 ? box
                        : ItemBox({HostCursor{0, from[i].begin, 0}, HostCursor{0, to[i].begin, 0}}, from[i].size()));
}

void fill_items(const Transfer &transfer, const Pair &pair, const ItemBox &box) {
  if (pair.has_sequence && !transfer.is_on_host(target))
    return move_in_parcels(transfer, pair, box, Lengths::unwritten);
  if (is_sequence(pair.type())) {
    const Data &to = transfer.data[target];
    if (pack_vectors(transfer, pair, box, {0, to.read(pair.nodes[target]->item_count, to.root())}))
      return;
  }
  if (pair.has_sequence)
    write_rows(pair, source, transfer.data, box,
               std::vector<std::int64_t>(transfer.data[target].layout().type.node().nodes));
  move_items(transfer, pair, box);
}

Census census_of(std::span<const std::int64_t> counts) {
  Census census(counts.size());
  for (std::size_t number = 0; number < counts.size(); ++number)
    census[number].items = counts[number];
  return census;
}

/// By way of a dense array in `space`.
void make_detour(const Transfer &transfer, const Pair &pair, const ItemBox &box, MemorySpace &space) {
  const Carrier &carrier = carrier_for(pair, source);
  const Pair &inward = *carrier.legs[target];
  HostImage lengths(transfer.data[source]);
  if (pair.has_sequence)
    lengths.fetch(pair, source, box, HostImage::Content::structure);
  std::vector<std::int64_t> counts(carrier.plan.layout->type.node().nodes);
  count_items(inward, source, lengths.data(), box, counts);
  Census census = census_of(counts);
  census.front() = {{box.count()}, box.count()};
  const ArrayData between = allocate_unwritten(carrier.plan, census, space);

  const Transfer first = transfer.with(target, Data(between), space, true);
  if (const Pair *rows = select(inward, [](const Pair &part) { return !part.is_leaf(); }))
    fill_items(first.with(source, lengths.data(), host_memory(), false), *rows, box.made_dense(target));
  move_items(first, inward, box.made_dense(target));
  move_items(transfer.with(source, Data(between), space, false), *carrier.legs[source], box.made_dense(source));
}

/// Spares a small download the compiling of a kernel, by taking along what lies between the items.
bool download_with_gaps(const Transfer &transfer, const Pair &pair, const ItemBox &box) {
  if (transfer.options.compile == Compile::always ||
      (box.is_dense(source) && is_plain_bytes(*carrier_for(pair, source).legs[target])))
    return false;
  HostImage image(transfer.data[source]);
  if (!image.fetch(pair, source, box, HostImage::Content::everything, small_download))
    return false;
  move_items(transfer.with(source, image.data(), host_memory(), true), pair, box);
  return true;
}

/// Whether a copy of every leaf leaves some bytes of the buffers as they were: padding, or the payload of a null.
bool has_gaps(const Plan &plan) {
  const Pair &whole = pair_up(*plan.layout, *plan.layout);
  std::vector<std::int64_t> used(plan.slot_count);
  bool has_guard = false;
  const auto visit = [&](const auto &self, const Pair &pair, std::int64_t inline_count) -> void {
    const LayoutNode &node = *pair.nodes[target];
    has_guard |= pair.is_guard();
    if (node.type.kind() == Kind::scalar)
      used[node.site.slot] += inline_count * size_of(node.type.scalar());
    for (const Pair &child : pair.children)
      self(self, child, node.element_bytes != 0 ? inline_count * node.type.length() : inline_count);
  };
  visit(visit, whole, 1);
  return has_guard || std::ranges::any_of(plan.buffers, [&](const BufferPlan &buffer) {
           return used[buffer.slot] != 0 && used[buffer.slot] * buffer.block != buffer.block_bytes;
         });
}

} // namespace

void move_items(const Transfer &transfer, const Pair &pair, const ItemBox &items) {
  const Route &route = route_of(pair);
  if (route.leaf_count == 0 || items.count() == 0)
    return;
  ItemBox box = items;
  if (pair.has_sequence)
    box.simplify();
  else
    box.sort_by(target);
  if (route.columns && !transfer.swap_bytes && copy_columns(transfer, *route.columns, box))
    return;
  const auto is_one_run = [&](Side side) {
    return !pair.has_sequence || (route.is_packed[side] && box.is_dense(side));
  };
  if (pair.has_sequence && is_one_run(source) && is_one_run(target))
    return move_by_levels(transfer, route, box);
  if (transfer.is_on_host(source) && transfer.is_on_host(target))
    return move_on_host(transfer, pair, route, box);
  if (&transfer.spaces[source]->home() == &transfer.spaces[target]->home())
    return copy_by_kernel(transfer, *select(pair, [](const Pair &part) { return part.is_leaf(); }), box);
  if (!transfer.is_on_host(source) && !transfer.is_on_host(target))
    return for_each_part(box, items_per_detour,
                         [&](const ItemBox &part) { make_detour(transfer, pair, part, host_memory()); });
  if (transfer.is_on_host(target) && download_with_gaps(transfer, pair, box))
    return;
  const Side gpu = transfer.is_on_host(source) ? target : source;
  if (is_one_run(gpu))
    return move_in_parcels(transfer, pair, box, Lengths::agree);
  for_each_part(box, items_per_detour,
                [&](const ItemBox &part) { make_detour(transfer, pair, part, *transfer.spaces[gpu]); });
}

void move_all(const Transfer &transfer, const Pair &root) {
  for_each_box(root, transfer.data, [&](const Pair &pair, const ItemBox &box) { move_items(transfer, pair, box); });
}

void fill_all(const Transfer &transfer, const Pair &root) {
  for_each_box(root, transfer.data, [&](const Pair &pair, const ItemBox &box) { fill_items(transfer, pair, box); });
}

Census count_all(const Pair &root, const Data &from) {
  Scratch<512> scratch;
  std::pmr::vector<std::int64_t> counts(root.type().node().nodes, &scratch);
  count_items(root, source, from, ItemBox({from.root(), from.root()}), counts);
  Census census = census_of(counts);
  for_each_outer_sequence(root, [&](const Pair &sequence) {
    census[sequence.nodes[target]->number].extents = from.shape(*sequence.nodes[source], from.root());
  });
  return census;
}

bool is_plain_bytes(const Pair &pair) {
  return std::ranges::all_of(route_of(pair).levels, [](const Route::Level &level) {
    return !level.leaves || route_of(*level.leaves).columns;
  });
}

ArrayData allocate_unwritten(const Plan &plan, const Census &census, MemorySpace &space) {
  static auto *const known = new Memo<const LayoutNode *, bool>;
  const bool clears = known->get(plan.layout, [&] { return has_gaps(plan); });
  return allocate_array(plan, census, space, clears ? Contents::zeros : Contents::no_structure);
}

} // namespace ravel::jit
