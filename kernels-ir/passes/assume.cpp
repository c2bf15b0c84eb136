#include "kernels-ir/ir/rewriter.h"
#include "kernels-ir/passes/passes.h"

namespace ravel::ir {
namespace {

class Assume : public Rewriter {
public:
  Assume(const Function &f, const Assumptions &assumptions) : Rewriter(f), assumptions_(assumptions) {}

private:
  Id rewrite(Id id, const Op &op) override {
    if (assumptions_.guarded_checks.contains(id))
      return out.emit({.code = Code::guarded, .operands = {mapped(op.operands[0])}});
    if (assumptions_.passing_checks.contains(id))
      return mapped(op.operands[0]);
    if (op.code != Code::update || op.combine == Code::select)
      return copy(op);
    const Id place = mapped(op.operands[0]);
    const Id operand = mapped(op.operands[1]);
    const bool is_fused = op.combine == Code::fma;
    if (assumptions_.shared_updates.contains(id))
      return is_fused ? out.emit({.code = Code::update,
                                  .type = op.type,
                                  .operands = {place, out.apply(Code::mul, {operand, mapped(op.operands[2])})},
                                  .path = op.path,
                                  .fetches = op.fetches})
                      : copy(op);
    const Id old = out.emit({Code::load, op.type, {place}, 0, op.path});
    const Id value = is_fused                  ? out.apply(Code::fma, {operand, mapped(op.operands[2]), old})
                     : op.combine == Code::set ? operand
                                               : out.apply(op.combine, {old, operand});
    out.emit({Code::store, op.type, {place, value}, 0, op.path});
    return old;
  }

  const Assumptions &assumptions_;
};

} // namespace

Function assume(const Function &function, const Assumptions &assumptions) {
  return Assume(function, assumptions).run();
}

} // namespace ravel::ir
