#include "lib/byte_map.h"

#include <algorithm>

namespace ravel::detail {
namespace {

std::vector<const LayoutNode *> inline_arrays_around(const LayoutNode &node) {
  std::vector<const LayoutNode *> arrays;
  for (const LayoutNode *outer = node.parent; outer && !is_sequence(outer->type); outer = outer->parent)
    if (outer->type.kind() == Kind::fixed_array && outer->element_bytes != 0)
      arrays.push_back(outer);
  return arrays;
}

} // namespace

ByteMap::ByteMap(std::int64_t bytes, const std::vector<Tenant> &tenants)
    : owners_(bytes, nobody), padding_(tenants.size()), stretches_(tenants.size()) {
  for (int i = 0; i < std::ssize(tenants); ++i) {
    const auto &[node, site, size] = tenants[i];
    claim(i, inline_arrays_around(*node), site.offset, size * std::max<std::int64_t>(site.block, 1));
  }
  int latest = nobody;
  for (std::int64_t byte = 0; byte < bytes; ++byte) {
    if (owners_[byte] == nobody) {
      if (latest != nobody)
        ++padding_[latest];
      continue;
    }
    latest = owners_[byte];
    std::vector<Stretch> &own = stretches_[latest];
    if (own.empty() || own.back().end != byte)
      own.push_back({byte, byte});
    ++own.back().end;
  }
}

void ByteMap::claim(int tenant, std::span<const LayoutNode *const> arrays, std::int64_t offset, std::int64_t size) {
  if (arrays.empty()) {
    for (std::int64_t byte = offset; byte < offset + size; ++byte)
      owners_[static_cast<std::size_t>(byte) % owners_.size()] = tenant;
    return;
  }
  for (std::int64_t k = 0; k < arrays.front()->type.length(); ++k)
    claim(tenant, arrays.subspan(1), offset + k * arrays.front()->element_bytes, size);
}

double ByteMap::line_use(int tenant, std::int64_t step) const {
  // Items a line or more apart share no line, and after as many items as a line has bytes the pattern repeats.
  const std::int64_t distance = std::ssize(owners_) * std::clamp<std::int64_t>(step, 1, 2 * cache_line_bytes);
  std::int64_t used = 0;
  std::int64_t lines = 0;
  std::int64_t last_line = -1;
  for (std::int64_t item = 0; item < cache_line_bytes; ++item)
    for (const auto &[begin, end] : stretches_[tenant]) {
      const std::int64_t first = std::max(last_line + 1, (item * distance + begin) / cache_line_bytes);
      last_line = (item * distance + end - 1) / cache_line_bytes;
      lines += last_line - first + 1;
      used += end - begin;
    }
  return lines == 0 ? 0 : static_cast<double>(used) / static_cast<double>(lines * cache_line_bytes);
}

} // namespace ravel::detail
