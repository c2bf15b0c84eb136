#pragma once

#include "lib/data.h"

namespace ravel::detail {

/// The quick test for overlap, where each leaf lies in one dense array: the lowest and highest byte of each buffer.
class Hulls {
public:
  /// False if that leaf's place is not so simple, after which the test is of no use.
  bool add(int argument, const LayoutNode &leaf, bool written);

  /// True only if no written buffer reaches into another.
  bool are_apart(std::span<const Data> arguments) const;

private:
  struct Buffer {
    Site site;               ///< of the lowest leaf
    std::int64_t end_offset; ///< past the highest
    bool written;
  };
  struct Container {
    int argument;
    const LayoutNode *node; ///< null for the argument's own object
    std::vector<Buffer> buffers{};
  };

  std::vector<Container> containers_;
  std::size_t buffer_count_ = 0;
};

} // namespace ravel::detail
