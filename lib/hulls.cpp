#include "lib/hulls.h"

#include "lib/scratch.h"

#include <algorithm>
#include <limits>

namespace ravel::detail {

bool Hulls::add(int argument, const LayoutNode &leaf, bool written) {
  const LayoutNode *container = container_of(leaf);
  if (leaf.type.kind() != Kind::scalar || leaf.bits ||
      (container && (container->nested || !container->strides.empty())))
    return false;
  std::int64_t end = leaf.site.offset + size_of(leaf.type.scalar());
  for (const LayoutNode *outer = leaf.parent; outer != container; outer = outer->parent)
    if (outer->type.kind() == Kind::fixed_array) {
      if (outer->element_bytes == 0)
        return false;
      end += outer->element_bytes * std::max<std::int64_t>(outer->type.length() - 1, 0);
    }
  // Leaves come in the order of their tree, so those of one buffer are usually adjacent.
  if (buffers_.empty() || buffers_.back().argument != argument || buffers_.back().container != container ||
      buffers_.back().site.slot != leaf.site.slot)
    buffers_.push_back({argument, container, leaf.site, end, written});
  Buffer &buffer = buffers_.back();
  buffer.site.offset = std::min(buffer.site.offset, leaf.site.offset);
  buffer.site.stride = std::max(buffer.site.stride, leaf.site.stride);
  buffer.end_offset = std::max(buffer.end_offset, end);
  buffer.written |= written;
  return true;
}

bool Hulls::are_apart(std::span<const Data> arguments) const {
  struct Hull {
    std::int64_t begin;
    std::int64_t end;
    bool written;
  };
  Scratch<1024> scratch;
  std::pmr::vector<Hull> hulls(&scratch);
  hulls.reserve(buffers_.size());
  const Buffer *previous = nullptr;
  Run items{};
  for (const Buffer &buffer : buffers_) {
    const Data &data = arguments[buffer.argument];
    if (!previous || previous->argument != buffer.argument || previous->container != buffer.container) {
      items = {buffer.container ? data.first(*buffer.container, data.root()) : data.root(), 1, 1};
      for (int axis = 0; buffer.container && axis < buffer.container->type.node().rank; ++axis)
        items.count *= data.extent(*buffer.container, data.root(), axis);
    }
    previous = &buffer;
    // In blocks, the widest leaf's stride could put the first item too high, so count from its block.
    const std::int64_t skipped =
        buffer.site.block != 0 ? (items.first.item + buffer.site.skipped) % buffer.site.block : 0;
    if (items.count > 0)
      hulls.push_back({data.locate(buffer.site, items[-skipped]),
                       data.locate(buffer.site, items[items.count - 1]) + buffer.end_offset - buffer.site.offset,
                       buffer.written});
  }
  std::ranges::sort(hulls, {}, &Hull::begin);
  std::int64_t any_end = std::numeric_limits<std::int64_t>::min();
  std::int64_t written_end = any_end;
  for (const Hull &hull : hulls) {
    if (hull.begin < (hull.written ? any_end : written_end))
      return false;
    any_end = std::max(any_end, hull.end);
    written_end = hull.written ? hull.end : written_end;
  }
  return true;
}

} // namespace ravel::detail
