#pragma once

#include "lib/layout_node.h"

namespace ravel::detail {

constexpr std::int64_t cache_line_bytes = 64;

/// Who owns each byte of one item of a buffer, or of one block of items.
class ByteMap {
public:
  /// Larger items are not mapped.
  static constexpr std::int64_t most_bytes = 1 << 16;

  /// What one node keeps in the buffer: `size` bytes at `site`, in each element of the inline arrays around it.
  struct Tenant {
    const LayoutNode *node;
    Site site;
    std::int64_t size;
  };

  ByteMap(std::int64_t bytes, const std::vector<Tenant> &tenants);

  /// The position of a tenant for each byte, or `nobody`.
  const std::vector<int> &owners() const { return owners_; }
  static constexpr int nobody = -1;

  /// The unowned bytes that come right after that tenant's.
  std::int64_t padding_after(int tenant) const { return padding_[tenant]; }
  /// The share of the cache lines fetched that a pass over one tenant uses, if it takes every `step`-th item.
  double line_use(int tenant, std::int64_t step) const;

private:
  struct Stretch {
    std::int64_t begin;
    std::int64_t end;
  };

  void claim(int tenant, std::span<const LayoutNode *const> arrays, std::int64_t offset, std::int64_t size);

  std::vector<int> owners_;
  std::vector<std::int64_t> padding_;
  std::vector<std::vector<Stretch>> stretches_; ///< by tenant, ascending
};

} // namespace ravel::detail
