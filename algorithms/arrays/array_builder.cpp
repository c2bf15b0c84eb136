#include "algorithms/arrays/array_builder.h"

#include "algorithms/scan.h"
#include "lib/composer.h"
#include "lib/fetching.h"

#include <ravel/kernel.h>
#include <ravel/math.h>
#include <ravel/parallel.h>

#include <algorithm>

namespace ravel::algorithms {
namespace {

constexpr std::int64_t unallocated = -1;

/// Replaces each count by where its row ends, or starts, if the first row starts at `base`.
void counts_to_offsets(Device device, Array &counts, const Array &bounds, std::int64_t base, bool starts) {
  static const auto *const kernel =
      new Kernel("write_offsets", {"counts", "bounds", "base", "skipped"},
                 [](const Value &words, const Value &from_zero, const Value &first, const Value &skipped) {
                   parallel(words.size(), [&](const Value &i) {
                     words[i] = cast(words.type().element(), first + from_zero[i + skipped]);
                   });
                 });
  (*kernel)(std::move(device), counts, bounds, base, std::int64_t{starts ? 0 : 1});
}

bool has_guard(const LayoutNode &node) {
  return guards_payload(node.type) || std::ranges::any_of(node.children, has_guard);
}

} // namespace

ArrayBuilder::ArrayBuilder(Device device, const Plan &plan, Contents contents)
    : device_(std::move(device)), plan_(plan), contents_(contents),
      array_{plan.layout, std::vector<std::int64_t>(plan.slot_count), std::vector<Buffer>(plan.slot_count)},
      before_(plan.layout->type.node().nodes), now_(before_), capacities_(before_.size(), unallocated) {}

ArrayBuilder::ArrayBuilder(Device device, const Plan &plan, ArrayData array, Capacities capacities)
    : device_(std::move(device)), plan_(plan), array_(std::move(array)), before_(capacities.size()),
      capacities_(std::move(capacities)) {
  before_.front().items = 1;
  for (const Word &extent : plan.layout->extents)
    before_.front().items *= array_.slots[extent.value];
  for (const LayoutNode *sequence : inner_sequences())
    before_[sequence->number].items = array_.slots[sequence->item_count.value];
  now_ = before_;
}

void ArrayBuilder::set_shape(const std::vector<std::int64_t> &shape) {
  std::int64_t items = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    array_.slots[plan_.layout->extents[axis].value] = shape[axis];
    items = checked_product(items, shape[axis]);
  }
  set_items(*plan_.layout, items);
}

std::vector<const LayoutNode *> ArrayBuilder::inner_sequences() const {
  std::vector<const LayoutNode *> found;
  if (plan_.layout->element().type.node().has_sequence)
    for_each_node(plan_.layout->element(), [&](const LayoutNode &node) {
      if (is_sequence(node.type))
        found.push_back(&node);
    });
  return found;
}

const Word &ArrayBuilder::count_of(const LayoutNode &sequence) {
  return sequence.form == Extents::end_offset ? sequence.end : sequence.start;
}

Array ArrayBuilder::new_counts(const LayoutNode &sequence) const {
  const Word &word = count_of(sequence);
  LayoutNode leaf(word.type);
  leaf.site = word.site;
  const std::int64_t first = rows_of(sequence, before_);
  Composer composer;
  return composer.finish(composer.list_of(composer.adopt(array_, leaf, first), rows_of(sequence, now_) - first));
}

void ArrayBuilder::settle(const LayoutNode &sequence) {
  const std::int64_t base = before_[sequence.number].items;
  Array counts = new_counts(sequence);
  const RowBounds rows = offsets_of(on(device_, counts));
  const std::int64_t items = base + rows.total;
  expect_offsets_reach(sequence, items);
  const bool is_list = sequence.form == Extents::end_offset;
  if (is_list && rows_of(sequence, before_) == 0)
    device_.stream().zero(array_.slots[sequence.start.site.slot], size_of(sequence.start.type));
  counts_to_offsets(device_, counts, rows.bounds, base, !is_list);
  array_.slots[sequence.item_count.value] = items;
  set_items(sequence, items);
}

void ArrayBuilder::truncate(std::int64_t size) {
  std::vector<std::int64_t> shape = Data(array_).shape(*plan_.layout, {});
  shape.front() = size;
  set_shape(shape);
  for (const LayoutNode *sequence : inner_sequences())
    if (const std::int64_t rows = rows_of(*sequence, now_); rows < rows_of(*sequence, before_)) {
      const std::int64_t items = reader_of(array_, *sequence).read(sequence->start, {0, rows, 0});
      array_.slots[sequence->item_count.value] = items;
      set_items(*sequence, items);
    }
}

Array ArrayBuilder::as(const LayoutNode &layout) const { return as_array({&layout, array_.slots, array_.buffers}); }

std::int64_t ArrayBuilder::rows_of(const LayoutNode &sequence, const Census &census) const {
  const BufferPlan &starts = *std::ranges::find(plan_.buffers, sequence.start.site.slot, &BufferPlan::slot);
  return census[starts.sequence].items * starts.per_item;
}

void ArrayBuilder::set_items(const LayoutNode &sequence, std::int64_t items) {
  if (items > capacities_[sequence.number])
    reallocate(sequence, std::max(items, 2 * before_[sequence.number].items));
  now_[sequence.number].items = items;
  for (const BufferPlan &buffer : plan_.buffers)
    if (buffer.sequence == sequence.number)
      array_.buffers[buffer.slot].bytes = buffer_bytes(buffer, now_);
}

void ArrayBuilder::reallocate(const LayoutNode &sequence, std::int64_t capacity) {
  std::vector<BufferPlan> own;
  std::ranges::copy_if(plan_.buffers, std::back_inserter(own),
                       [&](const BufferPlan &buffer) { return buffer.sequence == sequence.number; });
  const bool has_contents = std::exchange(capacities_[sequence.number], capacity) != unallocated;
  const ArrayData old = has_contents ? array_ : ArrayData{};
  now_[sequence.number].items = capacity;
  // A copy does not write the payload of a null, and an export would show what was in that memory.
  allocate_buffers(array_, own, now_, device_.stream(), has_guard(*plan_.layout) ? Contents::zeros : contents_);
  for (const BufferPlan &buffer : has_contents ? own : std::vector<BufferPlan>()) {
    const std::int64_t to = array_.slots[buffer.slot];
    const std::int64_t from = old.slots[buffer.slot];
    const Buffer &kept = old.buffers[buffer.slot];
    if (const Type type = find_node(*plan_.layout, buffer.node).type; type.kind() == Kind::opaque)
      for (std::int64_t at = 0; at < kept.bytes; at += buffer.block_bytes)
        type.node().object.assign(pointer_at(to + at), pointer_at(from + at));
    else
      device_.stream().copy_from(to, *kept.space, from, kept.bytes);
  }
}

} // namespace ravel::algorithms
