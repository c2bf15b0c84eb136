#pragma once

// The bytes that a leaf occupies.

#include "lib/data.h"

#include <ravel/detail/function_ref.h>

#include <array>

namespace ravel::detail {

/// `size` bytes at each of `first + i * axes[0].stride + j * axes[1].stride + ...`.
struct Region {
  struct Axis {
    std::int64_t stride;
    std::int64_t count;
  };
  /// Further axes are folded into `size`, which can only make the region larger.
  static constexpr int max_axes = 8;

  std::int64_t first = 0;
  std::int64_t size = 0;
  std::array<Axis, max_axes> axes{};
  int rank = 0;
  /// Equal for two regions only if equal indices reach equal addresses.
  std::uint64_t identity = 0;
  /// Two different indices reach one address.
  bool overlaps_itself = false;
  /// The `std::vector<bool>` whose items these are. They are numbered like bytes, and its first byte stands for them
  /// among other memory.
  std::int64_t bits_of = 0;

  std::int64_t begin() const;
  std::int64_t end() const;
};

/// Exact, unless the strides are so tangled that it gives up and says yes.
bool intersect(const Region &a, const Region &b);

enum class Precision : std::uint8_t {
  quick, ///< rows whose offsets are on a GPU stand for all the items of their buffer
  exact, ///< those offsets are read
};

/// How to find the regions of a leaf, of a list's offsets, or of a C++ container's own object.
class RegionFinder {
public:
  explicit RegionFinder(const LayoutNode &target);

  /// Whether it has a region for each row of some list of lists, and not just one.
  bool is_scattered() const { return walked_ > 0; }
  /// Empty regions are left out.
  void for_each_region(const Data &data, FunctionRef<void(const Region &)> visit,
                       Precision precision = Precision::quick) const;

private:
  std::vector<const LayoutNode *> arrays_; ///< the sequences and fixed arrays above the target
  /// The guarding options above the target, each with the number of `arrays_` above it.
  std::vector<std::pair<std::size_t, const LayoutNode *>> guards_;
  const LayoutNode *target_;
  std::size_t walked_ = 0; ///< this many of `arrays_` lie above a pointer, and are walked element by element

  friend class RegionWalk;
};

} // namespace ravel::detail
