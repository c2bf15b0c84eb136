#include "kernels-ir/ir/rewriter.h"
#include "kernels-ir/passes/passes.h"

namespace ravel::ir {
namespace {

/// A constant extent below this would leave most lanes idle.
constexpr std::int64_t shortest_row = 8;

class Serialize : public Rewriter {
public:
  Serialize(const Function &f, bool keep_rows) : Rewriter(f), keep_rows_(keep_rows) {}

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
    if (!std::exchange(inside_, true)) {
      copy(op);
      inside_ = false;
      return no_op;
    }
    const bool keeps_row = keep_rows_ && !holds_row(op) && is_long(op);
    if (!keeps_row)
      inlined_.insert(op.reductions().begin(), op.reductions().end());
    std::vector<Id> indices;
    emit_axes(op, keeps_row, indices);
    return no_op;
  }

  bool is_long(const Op &loop) const {
    return in.constant(loop.extents().back()).value_or(shortest_row) >= shortest_row;
  }

  bool holds_row(const Op &loop) const {
    bool found = false;
    in.walk(loop.blocks[0], [&](Id, const Op &op) { found |= op.code == Code::parallel && is_long(op); });
    return found;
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
      out.set(mapped(reduction.variables()[i]), mapped(yield.operands[i]));
    return no_op;
  }

  bool keep_rows_;
  bool inside_ = false;
  std::set<Id> inlined_;
};

} // namespace

Function serialize_inner_loops(const Function &function, bool keep_rows) {
  return Serialize(function, keep_rows).run();
}

} // namespace ravel::ir
