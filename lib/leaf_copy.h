#pragma once

#include "lib/data.h"

#include <ravel/detail/function_ref.h>

namespace ravel::detail {

/// Copies between two layouts of matching types, in host memory.
class LeafCopy {
public:
  /// Pairs the nodes, records by field name, and throws if the types do not match. It keeps the leaves of `to`
  /// that are `wanted` and absent from neither side.
  LeafCopy(const LayoutNode &from, const LayoutNode &to, FunctionRef<bool(const LayoutNode &)> wanted);

  /// Throws unless every length agrees. With `resize`, it first resizes the C++ vectors of `to` that differ.
  void match_lengths(const Data &from, const Data &to, bool resize) const;
  /// Needs lengths that agree.
  void run(const Data &from, const Data &to) const;

  struct Pair {
    const LayoutNode *from;
    const LayoutNode *to;
    std::vector<Pair> children{};
  };

private:
  Pair root_;
};

} // namespace ravel::detail
