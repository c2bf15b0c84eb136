#pragma once

// How the values of a parallel loop differ across vector lanes when its last axis is spread over them.

#include "kernels-ir/ir/ir.h"

#include <unordered_map>
#include <unordered_set>

namespace ravel::ir {

enum class Spread : std::uint8_t {
  uniform, ///< the same in every lane
  linear,  ///< one scalar plus a constant for each lane: a stride, or a repeating pattern of blocks
  varying,
};

class Lanes {
public:
  /// The loop holds no other parallel loop. `width` is a power of two, and each vector starts at a multiple of it.
  Lanes(const Function &function, const Op &loop, int width);

  int width() const { return width_; }
  /// Of a value or a variable.
  Spread spread(Id id) const { return spreads_[id]; }
  bool is_uniform(Id id) const { return spread(id) == Spread::uniform; }
  /// The constants of a linear value.
  const std::vector<std::int64_t> &offsets(Id id) const { return offsets_.at(id); }
  /// Whether lanes may leave this loop, or an iteration of it, at different times.
  bool diverges(const Op &loop) const;
  /// Whether anything above relies on each vector starting at a multiple of the width.
  bool needs_whole_steps() const { return needs_whole_steps_; }
  /// Whether the lanes that are idle at this `set` never read its variable again, so that it needs no mask.
  bool may_change_idle_lanes(Id set) const { return unmasked_sets_.contains(set); }

private:
  struct OpenLoop {
    const Op *op;
    int divergence;
  };

  void visit(const Block &block, int divergence);
  void visit_loop(const Op &op, int divergence);
  void classify(Id id, const Op &op);
  std::optional<std::vector<std::int64_t>> linear_offsets(const Op &op) const;
  void find_unmasked_sets(const Block &block);
  void make_varying(Id id);
  void make_divergent(const Op &loop);

  const Function &f_;
  int width_;
  Id lane_index_ = no_op;
  std::vector<Spread> spreads_;
  std::unordered_map<Id, std::vector<std::int64_t>> offsets_;
  std::unordered_map<Id, int> declared_at_; ///< for a variable, how many divergent branches and loops enclose it
  std::vector<const Op *> divergent_;
  std::unordered_set<Id> unmasked_sets_;
  std::vector<OpenLoop> open_loops_;
  bool changed_ = false;
  bool needs_whole_steps_ = false;
};

/// Whether each lane reads its own place in one array, as `items[index[i]].x` does. Enough fields of such a struct
/// are loaded a lane at a time and then transposed, which is quicker than a gather for each.
inline bool is_indexed_read(const Op &op, const Lanes &lanes) {
  return (op.code == Code::read || op.code == Code::read_fixed) && size_of(op.type) >= 4 &&
         lanes.is_uniform(op.operands[0]) && lanes.spread(op.operands[1]) == Spread::varying;
}
constexpr int fewest_fields_for_rows = 3;

/// Whether the lanes read the bytes that hold consecutive bits, as `bytes[(first + i) >> 3]` does.
bool is_read_of_bits(const Function &f, const Op &op, const Lanes &lanes);

} // namespace ravel::ir
