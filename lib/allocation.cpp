#include "lib/allocation.h"

#include "lib/diagnostics.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace ravel {
namespace detail {
namespace {

std::int64_t entry_count(const BufferPlan &buffer, const Census &census) {
  return checked_product(buffer.sequence < 0 ? 1 : census[buffer.sequence].items, buffer.per_item);
}

void write_rows(const Data &data, const LayoutNode &node, const Rows &rows, std::int64_t count) {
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

/// Smaller buffers of an array share one allocation. A view of a larger one should not keep the others alive.
constexpr std::int64_t own_allocation_from = 1 << 20;

/// Offsets and extents for a GPU are written on the host first, unless all their rows are empty.
void send_structure(const Plan &plan, const Census &census, const ArrayData &array, MemorySpace &space,
                    Contents contents) {
  for (const BufferPlan &starts : plan.buffers) {
    const LayoutNode &node = find_node(*plan.layout, starts.node);
    if (node.start.site.slot != starts.slot)
      continue;
    std::vector<int> own{starts.slot};
    for (const Word &extent : node.extents)
      own.push_back(extent.site.slot);
    if (census[node.number].extents.empty()) {
      for (const int slot : own)
        if (contents == Contents::unset)
          space.zero(array.slots[slot], array.buffers[slot].bytes);
      continue;
    }
    std::vector<std::int64_t> slots = array.slots;
    std::vector<std::shared_ptr<void>> on_host;
    for (const int slot : own)
      if (&space != &host_memory())
        slots[slot] = address_of(on_host.emplace_back(host_memory().allocate(array.buffers[slot].bytes)).get());
    write_rows({*plan.layout, nullptr, slots.data()}, node, census[node.number], entry_count(starts, census));
    for (std::size_t i = 0; i < on_host.size(); ++i)
      space.upload(array.slots[own[i]], on_host[i].get(), array.buffers[own[i]].bytes);
  }
}

/// The host cannot check borrowed offsets at each use once they are on a GPU, but there they are a copy.
const LayoutNode &with_checked_offsets(const ArrayData &array) {
  throw_all(check_structure(Data(array), "array"));
  LayoutNode tree = *array.layout;
  for_each_node(tree, [](LayoutNode &node) { node.owns_items |= node.form == Extents::end_offset; });
  return intern(std::move(tree));
}

Array allocate_shape(Device &device, Type element, const std::vector<std::int64_t> &shape, const Layout &layout,
                     Contents contents) {
  const Plan &plan = plan_for(array_type(element, shape), layout);
  return as_array(allocate_array(plan, census_of_shape(plan, shape), device.stream(), contents));
}

} // namespace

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

void expect_offsets_reach(const LayoutNode &sequence, std::int64_t items) {
  if (items > highest(sequence.start.type))
    throw Error({.fault = Fault::too_large,
                 .reason = fmt::format("has {} items, too many for 32-bit offsets", items),
                 .path = sequence.path});
}

void write_counts(const Plan &plan, const Census &census, std::vector<std::int64_t> &slots) {
  for_each_node(*plan.layout, [&](const LayoutNode &node) {
    if (node.absent || !is_sequence(node.type))
      return;
    if (node.nested) {
      expect_offsets_reach(node, census[node.number].items);
      slots[node.item_count.value] = census[node.number].items;
    } else {
      for (std::size_t axis = 0; axis < node.extents.size(); ++axis)
        slots[node.extents[axis].value] = census[node.number].extents[axis];
    }
  });
}

void write_structure(const Plan &plan, const Census &census, std::vector<std::int64_t> &slots) {
  write_counts(plan, census, slots);
  const Data data(*plan.layout, nullptr, slots.data());
  for (const BufferPlan &buffer : plan.buffers)
    if (const LayoutNode &node = find_node(*plan.layout, buffer.node); node.start.site.slot == buffer.slot)
      write_rows(data, node, census[node.number], entry_count(buffer, census));
}

void allocate_buffers(ArrayData &array, std::span<const BufferPlan> buffers, const Census &census, MemorySpace &space,
                      Contents contents) {
  const auto allocate = [&](std::int64_t bytes) {
    std::shared_ptr<void> memory = space.allocate(bytes);
    if (contents == Contents::zeros)
      space.zero(address_of(memory.get()), bytes);
    return memory;
  };
  std::int64_t shared_bytes = 0;
  for (const BufferPlan &planned : buffers) {
    Buffer &buffer = array.buffers[planned.slot] = {&space.home(), nullptr, buffer_bytes(planned, census)};
    if (const LayoutNode &node = find_node(*array.layout, planned.node); node.type.kind() == Kind::opaque)
      buffer = {&host_memory(), allocate_objects(node, entry_count(planned, census)), buffer.bytes};
    else if (buffer.bytes >= own_allocation_from)
      buffer.owner = allocate(buffer.bytes);
    // A line of padding keeps columns whose size is a power of two out of each other's cache sets.
    array.slots[planned.slot] =
        buffer.owner ? address_of(buffer.owner.get())
                     : std::exchange(shared_bytes, shared_bytes + round_up(buffer.bytes + 1, buffer_alignment));
  }
  if (shared_bytes == 0)
    return;
  const std::shared_ptr<void> shared = allocate(shared_bytes);
  for (const BufferPlan &planned : buffers)
    if (Buffer &buffer = array.buffers[planned.slot]; !buffer.owner) {
      buffer.owner = shared;
      array.slots[planned.slot] += address_of(shared.get());
    }
}

ArrayData allocate_array(const Plan &plan, const Census &census, MemorySpace &space, Contents contents) {
  ArrayData array{plan.layout, std::vector<std::int64_t>(plan.slot_count), std::vector<Buffer>(plan.slot_count)};
  write_counts(plan, census, array.slots);
  allocate_buffers(array, plan.buffers, census, space, contents);
  if (contents != Contents::no_structure)
    send_structure(plan, census, array, space, contents);
  if (&space != &host_memory())
    expect_aligned(array);
  return array;
}

ArrayData move_array(const ArrayData &array, MemorySpace &space) {
  return move_array(array, space, [](const LayoutNode &) { return true; });
}

ArrayData move_array(const ArrayData &array, MemorySpace &space, FunctionRef<bool(const LayoutNode &)> wanted) {
  std::vector<bool> moves(array.slots.size());
  const auto mark = [&](const Site &site) {
    if (site.slot >= 0)
      moves[site.slot] = array.buffers[site.slot].space != &space.home();
  };
  for_each_node(*array.layout, [&](const LayoutNode &node) {
    if (!wanted(node))
      return;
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
  if (&space != &host_memory() && array.layout->needs_structure_check)
    moved.layout = &with_checked_offsets(array);
  for (auto first = moving.begin(), last = first; first != moving.end(); first = last) {
    MemorySpace &from = *array.buffers[*first].space;
    const std::int64_t begin = array.slots[*first];
    std::int64_t end = begin;
    for (; last != moving.end() && array.buffers[*last].space == &from && array.slots[*last] < std::max(end, begin + 1);
         ++last)
      end = std::max(end, array.slots[*last] + array.buffers[*last].bytes);
    const std::shared_ptr<void> block = space.allocate(end - begin);
    space.copy_from(address_of(block.get()), from, begin, end - begin);
    for (const std::size_t slot : std::span(first, last)) {
      moved.buffers[slot].space = &space.home();
      moved.buffers[slot].owner = block;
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

} // namespace detail

Array zeros(Device device, Type element, const std::vector<std::int64_t> &shape, const Layout &layout) {
  return detail::allocate_shape(device, element, shape, layout, detail::Contents::zeros);
}

Array uninitialized(Device device, Type element, const std::vector<std::int64_t> &shape, const Layout &layout) {
  return detail::allocate_shape(device, element, shape, layout, detail::Contents::unset);
}

} // namespace ravel
