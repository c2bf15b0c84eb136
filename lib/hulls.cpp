#include "lib/hulls.h"

#include <algorithm>
#include <array>
#include <limits>

namespace ravel::detail {
namespace {

/// Up to this many, comparing all pairs is quicker than sorting.
constexpr std::size_t few_hulls = 16;

struct Hull {
  std::int64_t begin;
  std::int64_t end;
  bool written;
};

bool pairs_are_apart(std::span<const Hull> hulls) {
  for (std::size_t i = 1; i < hulls.size(); ++i)
    for (const Hull &earlier : hulls.first(i))
      if ((earlier.written || hulls[i].written) && earlier.begin < hulls[i].end && hulls[i].begin < earlier.end)
        return false;
  return true;
}

bool neighbours_are_apart(std::span<Hull> hulls) {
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

} // namespace

bool Hulls::add(int argument, const LayoutNode &leaf, bool written) {
  const LayoutNode *container = container_of(leaf);
  if (leaf.type.kind() != Kind::scalar || leaf.bits || leaf.site.is_bit() ||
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
  if (containers_.empty() || containers_.back().argument != argument || containers_.back().node != container)
    containers_.push_back({argument, container});
  std::vector<Buffer> &buffers = containers_.back().buffers;
  if (buffers.empty() || buffers.back().site.slot != leaf.site.slot) {
    buffers.push_back({leaf.site, end, written});
    ++buffer_count_;
  }
  Buffer &buffer = buffers.back();
  buffer.site.offset = std::min(buffer.site.offset, leaf.site.offset);
  buffer.site.stride = std::max(buffer.site.stride, leaf.site.stride);
  buffer.end_offset = std::max(buffer.end_offset, end);
  buffer.written |= written;
  return true;
}

[[gnu::flatten]] bool Hulls::are_apart(std::span<const Data> arguments) const {
  if (buffer_count_ < 2)
    return true;
  std::array<Hull, 64> on_stack;
  std::vector<Hull> on_heap(buffer_count_ > on_stack.size() ? buffer_count_ : 0);
  Hull *const hulls = on_heap.empty() ? on_stack.data() : on_heap.data();
  std::size_t count = 0;
  for (const auto &[argument, node, buffers] : containers_) {
    const Data &data = arguments[argument];
    Run items{node ? data.first(*node, data.root()) : data.root(), 1, 1};
    for (int axis = 0; node && axis < node->type.node().rank; ++axis)
      items.count *= data.extent(*node, data.root(), axis);
    if (items.count <= 0)
      continue;
    for (const auto &[site, end_offset, written] : buffers) {
      const std::int64_t width = end_offset - site.offset;
      if (site.block == 0) {
        const std::int64_t begin = data.locate(site, items.first);
        hulls[count++] = {begin, HostMachine::add(begin + width, HostMachine::mul(items.count - 1, site.stride)),
                          written};
        continue;
      }
      // The widest leaf's stride could put the first item too high, so count from its block.
      const std::int64_t skipped = (items.first.item + site.skipped) % site.block;
      hulls[count++] = {data.locate(site, items[-skipped]), data.locate(site, items[items.count - 1]) + width, written};
    }
  }
  return count <= few_hulls ? pairs_are_apart({hulls, count}) : neighbours_are_apart({hulls, count});
}

} // namespace ravel::detail
