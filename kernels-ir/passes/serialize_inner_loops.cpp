#include "kernels-ir/analysis/dependence.h"
#include "kernels-ir/ir/rewriter.h"
#include "kernels-ir/passes/passes.h"

namespace ravel::ir {
namespace {

class Serialize : public Rewriter {
public:
  Serialize(const Function &f, bool keep_rows, Floats floats) : Rewriter(f), keep_rows_(keep_rows), floats_(floats) {}

private:
  Id rewrite(Id /*id*/, const Op &op) override {
    if (op.code == Code::contribute && inlined_.contains(op.operands[0]))
      return combine_now(op);
    // A combiner runs on every lane at once, and so do the threads of a grid, so their own loops are serial.
    if (op.code == Code::reduction || op.role != Role::plain) {
      const std::pair outer{std::exchange(inside_, true), std::exchange(keep_rows_, false)};
      const Id result = copy(op);
      std::tie(inside_, keep_rows_) = outer;
      return result;
    }
    if (op.code != Code::parallel)
      return copy(op);
    const bool has_lanes = keep_rows_ && !holds_row(op) && (is_long(op) || !inside_);
    const bool outer_keeps_rows = std::exchange(keep_rows_, keep_rows_ && !has_lanes);
    if (!std::exchange(inside_, true)) {
      copy(op);
      inside_ = false;
    } else {
      if (!has_lanes)
        inlined_.insert(op.reductions().begin(), op.reductions().end());
      std::vector<Id> indices;
      emit_axes(op, has_lanes, indices);
    }
    keep_rows_ = outer_keeps_rows;
    return no_op;
  }

  bool is_long(const Op &loop) const {
    return in.constant(loop.extents().back()).value_or(shortest_row) >= shortest_row;
  }

  /// Whether a loop inside has a better claim to the lanes.
  bool holds_row(const Op &loop) const {
    bool found = false;
    in.walk(loop.blocks[0], [&](Id, const Op &op) {
      found = found || (op.code == Code::parallel && is_long(op) && !(is_long(loop) && suits_lanes_better(loop, op)));
    });
    return found;
  }

  /// As in a loop over j around the sum over k of `a[i][k] * b[k][j]`, or in one over all pairs, where lanes share
  /// loads.
  bool suits_lanes_better(const Op &outer, const Op &inner) const {
    const Dependence on_outer(in, outer);
    const int outside = on_outer.accesses_in(inner.blocks[0]).scattered;
    const int inside = Dependence(in, inner).accesses_in(inner.blocks[0]).scattered;
    return on_outer.are_fixed(inner.extents()) &&
           (outside < inside || (outside == 0 && outer.extents().back() == inner.extents().back()));
  }

  /// A `continue_` finds the innermost of the new loops, which is the right one.
  void emit_axes(const Op &loop, bool keeps_row, std::vector<Id> &indices) {
    const Id extent = mapped(loop.operands[indices.size()]);
    const bool is_last = std::ssize(indices) + 1 == loop.value;
    Op axis{.code = Code::for_, .operands = {out.integer(0), extent}, .where = loop.where};
    if (is_last && keeps_row) {
      axis = {.code = Code::parallel, .operands = {extent}, .value = 1, .where = loop.where};
      for (const Id reduction : loop.reductions())
        axis.operands.push_back(mapped(reduction));
    }
    axis.blocks = {out.block(axis.code,
                             [&] {
                               indices.push_back(out.emit({Code::index}));
                               if (is_last)
                                 inline_block(loop.blocks[0], indices);
                               else
                                 emit_axes(loop, keeps_row, indices);
                             })
                       .ops};
    out.emit(std::move(axis));
  }

  Id combine_now(const Op &contribution) {
    const Op &reduction = in[contribution.operands[0]];
    std::vector<Id> sides;
    for (const Id variable : reduction.variables())
      sides.push_back(out.get(mapped(variable)));
    for (const Id value : std::span(contribution.operands).subspan(1))
      sides.push_back(mapped(value));
    inline_block(reduction.blocks[0], sides);
    const Op &yield = in[reduction.blocks[0].back()];
    for (std::size_t i = 0; i < yield.operands.size(); ++i)
      out.set(mapped(reduction.variables()[i]), fused(mapped(yield.operands[i]), sides[i]));
    return no_op;
  }

  Id fused(Id sum, Id so_far) {
    const Op &op = out[sum];
    if (floats_ == Floats::strict || op.code != Code::add || !is_float(op.type) || op.operands[0] != so_far)
      return sum;
    const Op &term = out[op.operands[1]];
    return term.code == Code::mul ? out.apply(Code::fma, {term.operands[0], term.operands[1], so_far}) : sum;
  }

  bool keep_rows_;
  Floats floats_;
  bool inside_ = false;
  std::set<Id> inlined_;
};

} // namespace

Function serialize_inner_loops(const Function &function, bool keep_rows, Floats floats) {
  return Serialize(function, keep_rows, floats).run();
}

} // namespace ravel::ir
