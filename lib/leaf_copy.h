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

  /// Throws unless every length agrees. With `resize`, it first fits the C++ vectors and optionals of `to`.
  void match_lengths(const Data &from, const Data &to, bool resize) const;
  /// Needs lengths that agree.
  void run(const Data &from, const Data &to) const;

  struct Pair {
    const LayoutNode *from;
    const LayoutNode *to;
    std::vector<Pair> children{};
    /// There is a length here or below that must agree, or an option that a copy cannot make null or not.
    bool has_structure = false;
  };

private:
  Pair root_;
};

} // namespace ravel::detail
