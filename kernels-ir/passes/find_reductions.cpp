#include "kernels-ir/analysis/dependence.h"
#include "kernels-ir/ir/fold.h"
#include "kernels-ir/ir/rewriter.h"
#include "kernels-ir/passes/passes.h"

#include <algorithm>

namespace ravel::ir {
namespace {

/// Whether any order and grouping gives the same bits.
bool is_exact(const Op &op) {
  const bool on_bits =
      op.code == Code::add || op.code == Code::bit_and || op.code == Code::bit_or || op.code == Code::bit_xor;
  return op.code == Code::min || op.code == Code::max || (on_bits && !is_float(op.type));
}

/// The one exact operation by which the loop changes a variable, if nothing else there uses its value.
std::optional<Code> combiner_of(const Function &f, const Op &loop, Id variable) {
  std::set<Id> running{variable};
  std::set<Code> combiners;
  bool is_reduced = true;
  f.walk(loop.blocks[0], [&](Id id, const Op &op) {
    const auto uses = std::ranges::count_if(op.operands, [&](Id operand) { return running.contains(operand); });
    if (uses == 0)
      return;
    if (op.code == Code::set) {
      is_reduced &= op.operands[0] == variable && uses == 2;
      return;
    }
    running.insert(id);
    if (is_exact(op) && uses == 1)
      combiners.insert(op.code);
    else
      is_reduced &= op.code == Code::get || (op.code == Code::select && uses == 2 && !running.contains(op.operands[0]));
  });
  return is_reduced && combiners.size() == 1 ? std::optional(*combiners.begin()) : std::nullopt;
}

class FindReductions : public Rewriter {
public:
  using Rewriter::Rewriter;

private:
  using Combiners = std::map<Id, Code>; ///< by variable

  Id rewrite(Id /*id*/, const Op &op) override {
    if (op.code == Code::parallel || op.code == Code::reduction) {
      const Op *outer = std::exchange(parallel_, op.code == Code::parallel && op.role == Role::plain ? &op : nullptr);
      const Id result = copy(op);
      parallel_ = outer;
      return result;
    }
    const Combiners combiners = op.code == Code::for_ && parallel_ ? combiners_of(op) : Combiners();
    if (combiners.empty() || !runs_along_row(op))
      return copy(op);
    emit_parallel(op, combiners);
    return no_op;
  }

  /// Empty unless reducing variables is all that the loop does. With two checks, a later step could fail first.
  Combiners combiners_of(const Op &loop) const {
    std::set<Id> own, changed;
    bool is_plain = true;
    int checks = 0;
    in.walk(loop.blocks[0], [&](Id id, const Op &op) {
      is_plain &= !op.can_fail() || ++checks == 1;
      if (op.code == Code::variable)
        own.insert(id);
      else if (op.code == Code::set && !own.contains(op.operands[0]))
        changed.insert(op.operands[0]);
      else if (op.nature() == Nature::effect || op.nature() == Nature::exit)
        is_plain &= op.code == Code::set || op.code == Code::if_;
    });
    Combiners combiners;
    for (const Id variable : changed) {
      const std::optional<Code> combiner = is_plain ? combiner_of(in, loop, variable) : std::nullopt;
      if (!combiner)
        return {};
      combiners.emplace(variable, *combiner);
    }
    return combiners;
  }

  /// Whether lanes are better spent here than on the parallel loop around it.
  bool runs_along_row(const Op &loop) const {
    const Dependence::Accesses own = Dependence(in, loop).accesses_in(loop.blocks[0]);
    return own.consecutive > 0 && own.scattered < Dependence(in, *parallel_).accesses_in(loop.blocks[0]).scattered;
  }

  Id declare_reduction(Id variable, Code combine, Id identity) {
    const Scalar type = out[variable].type;
    Block combiner = out.block(Code::reduction,
                               [&] {
                                 const Id left = out.emit({.code = Code::operand, .type = type, .value = 0});
                                 const Id right = out.emit({.code = Code::operand, .type = type, .value = 1});
                                 out.emit({.code = Code::yield, .operands = {out.apply(combine, {left, right})}});
                               })
                         .ops;
    return out.emit({.code = Code::reduction,
                     .operands = {variable, identity},
                     .value = 1,
                     .blocks = {std::move(combiner)},
                     .commutative = true});
  }

  void emit_parallel(const Op &loop, const Combiners &combiners) {
    const Id begin = mapped(loop.operands[0]);
    const Id end = mapped(loop.operands[1]);
    Op result{.code = Code::parallel,
              .operands = {out.apply(Code::sub, {out.apply(Code::max, {end, begin}), begin})},
              .value = 1,
              .where = loop.where};
    for (const auto &[variable, combine] : combiners) {
      const Scalar type = in[variable].type;
      result.operands.push_back(
          declare_reduction(mapped(variable), combine, out.constant(type, identity_of(combine, type))));
    }
    result.blocks = {out.block(Code::parallel,
                               [&] {
                                 const Id index = out.apply(Code::add, {out.emit({Code::index}), begin});
                                 auto reduction = result.reductions().begin();
                                 for (const auto &[variable, combine] : combiners) {
                                   bind(variable, copy(in[variable]));
                                   out.set(mapped(variable), out[*reduction++].identities()[0]);
                                 }
                                 inline_block(loop.blocks[0], {&index, 1});
                                 reduction = result.reductions().begin();
                                 for (const auto &[variable, combine] : combiners) {
                                   out.emit(
                                       {.code = Code::contribute, .operands = {*reduction, out.get(mapped(variable))}});
                                   bind(variable, out[*reduction++].variables()[0]);
                                 }
                               })
                         .ops};
    out.emit(std::move(result));
  }

  const Op *parallel_ = nullptr; ///< the innermost, unless its lanes are spoken for
};

} // namespace

Function find_reductions(const Function &function) { return FindReductions(function).run(); }

} // namespace ravel::ir
