#include "kernels-ir/ir/rewriter.h"
#include "kernels-ir/passes/passes.h"

namespace ravel::ir {
namespace {

class Forward : public Rewriter {
public:
  explicit Forward(const Function &f) : Rewriter(f), changes_(f.ops.size()), homes_(f.ops.size()) { count(f.body); }

private:
  void count(const Block &block) {
    for (const Id id : block) {
      const Op &op = in[id];
      homes_[id] = &block;
      if (op.code == Code::set)
        changes_[op.operands[0]] += homes_[op.operands[0]] == &block ? 1 : 2;
      if (op.code == Code::reduction)
        for (const Id variable : op.variables())
          changes_[variable] += 2;
      for (const Block &inner : op.blocks)
        count(inner);
    }
  }

  Id rewrite(Id id, const Op &op) override {
    const Id variable = op.code == Code::get || op.code == Code::set ? op.operands[0] : id;
    if (changes_[variable] != 1)
      return copy(op);
    if (op.code == Code::set)
      bind(variable, mapped(op.operands[1]));
    return op.code == Code::get ? mapped(variable) : no_op;
  }

  std::vector<int> changes_; ///< 1 only for a variable with one assignment, in its own block
  std::vector<const Block *> homes_;
};

} // namespace

Function forward_variables(const Function &function) { return Forward(function).run(); }

} // namespace ravel::ir
