#include "kernels-ir/analysis/dependence.h"
#include "kernels-ir/ir/rewriter.h"
#include "kernels-ir/passes/passes.h"

#include <algorithm>

namespace ravel::ir {
namespace {

constexpr int rows_at_once = 4;
/// More would not stay in registers.
constexpr int most_variables = 3;
constexpr int most_operations = 120;

class Interleave : public Rewriter {
public:
  using Rewriter::Rewriter;

private:
  Id rewrite(Id /*id*/, const Op &op) override {
    if (op.code != Code::parallel || op.value < 2 || !can_run_twice(op))
      return copy(op);
    const int axis = static_cast<int>(op.value) - 2;
    row_.emplace(in, op, axis);
    if (!shares_loads(op.blocks[0], Dependence(in, op)))
      return copy(op);

    Op loop{.code = Code::parallel, .value = op.value, .where = op.where};
    for (const Id extent : op.extents())
      loop.operands.push_back(mapped(extent));
    const Id last =
        out.apply(Code::add, {out.apply(Code::max, {loop.operands[axis], out.integer(0)}), out.integer(-1)});
    loop.operands[axis] =
        out.apply(Code::add, {out.apply(Code::shr, {last, out.integer(std::countr_zero(unsigned{rows_at_once}))}),
                              out.integer(1)});
    loop.blocks = {
        out.block(Code::parallel,
                  [&] {
                    for (const Id index : std::span(op.blocks[0]).first(op.value))
                      rewrite_one(index);
                    const Id index = op.blocks[0][axis];
                    const Id first = out.apply(Code::mul, {mapped(index), out.integer(rows_at_once)});
                    // A short last group does its last row again.
                    for (int row = 0; row < rows_at_once; ++row)
                      values_[row] = {
                          {index, out.apply(Code::min, {out.apply(Code::add, {first, out.integer(row)}), last})}};
                    interleave(std::span(op.blocks[0]).subspan(op.value));
                  })
            .ops};
    return out.emit(std::move(loop));
  }

  /// Whether an iteration is small, and doing it again changes nothing.
  bool can_run_twice(const Op &loop) const {
    std::set<Path> loaded, stored;
    int operations = 0;
    int variables = 0;
    bool is_plain = loop.reductions().empty();
    in.walk(loop.blocks[0], [&](Id, const Op &op) {
      ++operations;
      variables += op.code == Code::variable ? 1 : 0;
      is_plain &= op.code != Code::update && op.code != Code::parallel && !op.is_access();
      if (op.code == Code::load || op.code == Code::store)
        (op.code == Code::load ? loaded : stored).insert(op.path);
    });
    return is_plain && operations <= most_operations && variables <= most_variables && !in.leaves_early(loop) &&
           std::ranges::none_of(stored, [&](const Path &leaf) { return loaded.contains(leaf); });
  }

  bool runs_in_step(const Op &op) const {
    return op.code == Code::for_ && row_->are_fixed(op.operands) && !in.leaves_early(op);
  }

  /// Whether a loop in the block loads whole vectors that all rows have in common.
  bool shares_loads(const Block &block, const Dependence &lane, bool is_repeated = false) const {
    return std::ranges::any_of(block, [&](Id id) {
      const Op &op = in[id];
      if (op.code == Code::load)
        return is_repeated && row_->is_fixed(id) && lane[op.operands[0]] == Dependence::On::position;
      return runs_in_step(op) && shares_loads(op.blocks[0], lane, true);
    });
  }

  void interleave(std::span<const Id> ops) {
    for (const Id id : ops) {
      const Op &op = in[id];
      if (runs_in_step(op)) {
        Op loop{Code::for_, op.type, {mapped(op.operands[0]), mapped(op.operands[1])}, 0, {}, {}, op.where};
        loop.blocks = {out.block(Code::for_,
                                 [&] {
                                   rewrite_one(op.blocks[0].front());
                                   interleave(std::span(op.blocks[0]).subspan(1));
                                 })
                           .ops};
        out.emit(std::move(loop));
        continue;
      }
      for (std::map<Id, Id> &values : values_) {
        for (const auto &[old_value, new_value] : values)
          bind(old_value, new_value);
        rewrite_one(id);
        values[id] = mapped(id);
      }
    }
  }

  std::optional<Dependence> row_;
  std::array<std::map<Id, Id>, rows_at_once> values_; ///< of each row
};

} // namespace

Function interleave_rows(const Function &function) { return Interleave(function).run(); }

} // namespace ravel::ir
