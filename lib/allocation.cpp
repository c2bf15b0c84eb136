#include "lib/allocation.h"

#include "lib/diagnostics.h"
#include "lib/presence.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace ravel::detail {
namespace {

/// The lists of a null still have their places among the rows.
void count_empty_rows(const LayoutNode &planned, Census &census) {
  if (planned.absent || !planned.type.node().has_sequence)
    return;
  if (is_sequence(planned.type)) {
    std::vector<std::int64_t> &extents = census[planned.number].extents;
    extents.insert(extents.end(), planned.type.rank(), 0);
    return;
  }
  for (std::int64_t k = 0; k < (planned.type.rank() > 0 ? planned.type.length() : 1); ++k)
    for (const LayoutNode &child : planned.children)
      count_empty_rows(child, census);
}

void count_rows(const Data &data, const LayoutNode &node, const LayoutNode &planned, const HostCursor &at,
                Census &census) {
  if (planned.absent || !node.type.node().has_sequence)
    return;
  if (is_option(node.type) && !is_present(data, node, at))
    return count_empty_rows(planned, census);
  if (node.type.rank() == 0) {
    for (std::size_t i = 0; i < node.children.size(); ++i)
      count_rows(data, node.children[i], planned.children[i], at, census);
    return;
  }
  if (is_sequence(node.type)) {
    Rows &rows = census[node.number];
    std::int64_t items = 1;
    for (int axis = 0; axis < node.type.rank(); ++axis)
      items = checked_product(items, rows.extents.emplace_back(data.extent(node, at, axis)));
    rows.items += items;
  }
  if (!planned.element().absent && node.element().type.node().has_sequence)
    data.for_each_element(
        node, at, [&](const HostCursor &item) { count_rows(data, node.element(), planned.element(), item, census); });
}

std::int64_t entry_count(const BufferPlan &buffer, const Census &census) {
  return checked_product(buffer.sequence < 0 ? 1 : census[buffer.sequence].items, buffer.per_item);
}

void write_rows(const Data &data, const LayoutNode &node, const Rows &rows, std::int64_t count) {
  if (rows.items > highest(node.start.type))
    throw Error({.fault = Fault::too_large,
                 .reason = fmt::format("has {} items, too many for 32-bit offsets", rows.items),
                 .path = node.path});
  const auto write = [&](const Word &word, std::int64_t row, std::int64_t value) {
    store_word(data.locate(word.site, {0, row, 0}), word.type, value);
  };
  const int rank = node.type.rank();
  std::int64_t start = 0;
  for (std::int64_t row = 0; row < count; ++row) {
    write(node.start, row, start);
    std::int64_t items = 1;
    for (int axis = 0; axis < rank; ++axis) {
      const std::int64_t extent = row * rank < std::ssize(rows.extents) ? rows.extents[row * rank + axis] : 0;
      if (node.form == Extents::counted)
        write(node.extents[axis], row, extent);
      items *= extent;
    }
    start += items;
  }
  if (node.form == Extents::end_offset)
    write(node.start, count, start);
}

std::shared_ptr<void> allocate_objects(const LayoutNode &leaf, std::int64_t count) {
  const OpaqueObject object = leaf.type.node().object;
  if (!object.assign || object.alignment > buffer_alignment)
    throw Error(
        {.fault = Fault::unsupported,
         .reason = object.assign ? "is aligned to more than 64 bytes" : "cannot be default-constructed and copied",
         .advice = "an Array could not carry it along; leave it out of the type's description",
         .path = leaf.path,
         .type = leaf.type.text()});
  struct Objects {
    std::shared_ptr<void> memory;
    OpaqueObject object;
    std::int64_t constructed = 0;

    void *at(std::int64_t i) const { return static_cast<char *>(memory.get()) + i * object.size; }
    ~Objects() {
      while (constructed > 0)
        object.destroy(at(--constructed));
    }
  };
  const auto objects = std::make_shared<Objects>();
  objects->memory = host_memory().allocate(checked_product(count, static_cast<std::int64_t>(object.size)));
  objects->object = object;
  for (; objects->constructed < count; ++objects->constructed)
    object.construct(objects->at(objects->constructed));
  return {objects, objects->memory.get()};
}

/// One of the two spaces is the host's.
std::shared_ptr<void> copy_bytes(MemorySpace &from, std::int64_t address, std::int64_t bytes, MemorySpace &to) {
  std::shared_ptr<void> block = to.allocate(bytes);
  if (&to == &host_memory())
    from.download(block.get(), address, bytes);
  else
    to.upload(address_of(block.get()), pointer_at(address), bytes);
  return block;
}

} // namespace

Census take_census(const Data &data, const Plan &plan) {
  Census census(plan.layout->type.node().nodes);
  count_rows(data, data.layout(), *plan.layout, data.root(), census);
  return census;
}

Type array_type(Type element, const std::vector<std::int64_t> &shape) {
  if (std::ranges::any_of(shape, [](std::int64_t extent) { return extent < 0; }))
    fail(Fault::bad_layout, fmt::format("the shape {} has a negative extent", fmt::join(shape, " x ")));
  return shape.size() == 1 ? Type::list(element) : Type::nd_array(element, static_cast<int>(shape.size()));
}

Census census_of_shape(const Plan &plan, const std::vector<std::int64_t> &shape) {
  Census census(plan.layout->type.node().nodes);
  census.front() = {shape, std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, checked_product)};
  return census;
}

std::int64_t buffer_bytes(const BufferPlan &buffer, const Census &census) {
  const std::int64_t entries = entry_count(buffer, census) + (buffer.has_end_entry ? 1 : 0);
  return checked_product(divide_up(entries, buffer.block), buffer.block_bytes);
}

void write_structure(const Plan &plan, const Census &census, std::vector<std::int64_t> &slots) {
  for_each_node(*plan.layout, [&](const LayoutNode &node) {
    if (node.absent || !is_sequence(node.type))
      return;
    if (node.nested)
      slots[node.item_count.value] = census[node.number].items;
    else
      for (std::size_t axis = 0; axis < node.extents.size(); ++axis)
        slots[node.extents[axis].value] = census[node.number].extents[axis];
  });
  const Data data(*plan.layout, nullptr, slots.data());
  for (const BufferPlan &buffer : plan.buffers)
    if (const LayoutNode &node = find_node(*plan.layout, buffer.node); node.start.site.slot == buffer.slot)
      write_rows(data, node, census[node.number], entry_count(buffer, census));
}

ArrayData allocate_array(const Plan &plan, const Census &census) {
  ArrayData array{plan.layout, std::vector<std::int64_t>(plan.slot_count), std::vector<Buffer>(plan.slot_count)};
  for (const BufferPlan &planned : plan.buffers) {
    Buffer &buffer = array.buffers[planned.slot];
    buffer.bytes = buffer_bytes(planned, census);
    if (const LayoutNode &node = find_node(*plan.layout, planned.node); node.type.kind() == Kind::opaque) {
      buffer.owner = allocate_objects(node, entry_count(planned, census));
    } else {
      buffer.owner = host_memory().allocate(buffer.bytes);
      std::memset(buffer.owner.get(), 0, buffer.bytes);
    }
    array.slots[planned.slot] = address_of(buffer.owner.get());
  }
  write_structure(plan, census, array.slots);
  return array;
}

ArrayData move_array(const ArrayData &array, MemorySpace &space) {
  std::vector<bool> moves(array.slots.size());
  const auto mark = [&](const Site &site) {
    if (site.slot >= 0)
      moves[site.slot] = array.buffers[site.slot].space != &space;
  };
  for_each_node(*array.layout, [&](const LayoutNode &node) {
    if (node.type.kind() == Kind::scalar)
      mark(node.site);
    mark(node.start.site);
    for (const Word &extent : node.extents)
      mark(extent.site);
  });
  std::vector<std::size_t> moving;
  for (std::size_t slot = 0; slot < moves.size(); ++slot)
    if (moves[slot])
      moving.push_back(slot);
  std::ranges::sort(moving, {},
                    [&](std::size_t slot) { return std::pair(array.buffers[slot].space, array.slots[slot]); });

  // Slots that share memory, as zipped fields of one array do, move together so that they still share it.
  ArrayData moved = array;
  for (auto first = moving.begin(), last = first; first != moving.end(); first = last) {
    MemorySpace &from = *array.buffers[*first].space;
    const std::int64_t begin = array.slots[*first];
    std::int64_t end = begin;
    for (; last != moving.end() && array.buffers[*last].space == &from && array.slots[*last] < std::max(end, begin + 1);
         ++last)
      end = std::max(end, array.slots[*last] + array.buffers[*last].bytes);
    const std::shared_ptr<void> block = copy_bytes(from, begin, end - begin, space);
    for (const std::size_t slot : std::span(first, last)) {
      moved.buffers[slot] = {&space, block, array.buffers[slot].bytes};
      moved.slots[slot] += address_of(block.get()) - begin;
    }
  }
  return moved;
}

void expect_aligned(const ArrayData &array) {
  for_each_node(*array.layout, [&](const LayoutNode &leaf) {
    if (leaf.type.kind() != Kind::scalar)
      return;
    std::int64_t bits = (array.slots[leaf.site.slot] + leaf.site.offset) | leaf.site.stride | leaf.site.block_stride;
    for (const LayoutNode *outer = leaf.parent; outer; outer = outer->parent)
      bits |= outer->element_bytes;
    if (bits % size_of(leaf.type.scalar()) != 0)
      throw Error({.fault = Fault::bad_layout,
                   .reason = "is not aligned to its size, which a GPU requires",
                   .advice = "use aos, soa or aosoa on the device, or keep the packed data on the host",
                   .path = leaf.path,
                   .type = leaf.type.text()});
  });
}

} // namespace ravel::detail
