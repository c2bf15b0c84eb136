#include "kernels-ir/ir/rewriter.h"
#include "kernels-ir/passes/passes.h"

namespace ravel::ir {
namespace {

class Forward : public Rewriter {
public:
  explicit Forward(const Function &f) : Rewriter(f), known_(f.ops.size(), no_op) {}

private:
  Id rewrite(Id /*id*/, const Op &op) override {
    if (op.code == Code::get && known_[op.operands[0]] != no_op)
      return known_[op.operands[0]];
    if (op.code == Code::set)
      known_[op.operands[0]] = mapped(op.operands[1]);
    if (op.is_loop())
      forget_changes(op);
    return copy(op);
  }

  void rewrite_all(const Block &block) override {
    Rewriter::rewrite_all(block);
    for (const Id id : block)
      if (in[id].code == Code::set)
        known_[in[id].operands[0]] = no_op;
  }

  void forget_changes(const Op &loop) {
    const auto forget = [&](Id, const Op &op) {
      if (op.code == Code::set)
        known_[op.operands[0]] = no_op;
      if (op.code == Code::parallel)
        for (const Id reduction : op.reductions())
          for (const Id variable : in[reduction].variables())
            known_[variable] = no_op;
    };
    forget(no_op, loop);
    in.walk(loop.blocks[0], forget);
  }

  std::vector<Id> known_; ///< by variable: its value here
};

} // namespace

Function forward_variables(const Function &function) { return Forward(function).run(); }

} // namespace ravel::ir
