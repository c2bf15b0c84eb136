#pragma once

// How the values in a loop follow one of its indices, before layouts are applied. It guides the choice of loop for
// lanes.

#include "kernels-ir/ir/ir.h"

namespace ravel::ir {

/// A constant extent below this would leave most lanes idle.
constexpr std::int64_t shortest_row = 8;

class Dependence {
public:
  enum class On : std::uint8_t {
    nothing,
    position, ///< the index plus something fixed, or a reference to the item there
    anything,
  };

  /// Of the loads, stores and updates in a block.
  struct Accesses {
    int consecutive = 0;
    int scattered = 0;
  };

  /// Of the last axis, unless another is named.
  Dependence(const Function &function, const Op &loop, std::optional<int> axis = {});

  On operator[](Id id) const { return levels_[id]; }
  bool is_fixed(Id id) const { return levels_[id] == On::nothing; }
  bool are_fixed(std::span<const Id> ids) const;
  Accesses accesses_in(const Block &block) const;

private:
  void scan(const Block &block, const Op &owner);
  On classify(const Op &op) const;

  const Function &f_;
  std::vector<On> levels_;
};

} // namespace ravel::ir
