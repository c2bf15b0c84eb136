#include "kernels-ir/ir/rewriter.h"
#include "kernels-ir/passes/passes.h"

#include <algorithm>

namespace ravel::ir {
namespace {

constexpr std::int64_t most_steps = 8;
constexpr std::int64_t most_operations = 1000;

class Unroll : public Rewriter {
public:
  using Rewriter::Rewriter;

private:
  Id rewrite(Id /*id*/, const Op &op) override {
    if (!unrolls(op))
      return copy(op);
    for (std::int64_t step = in [op.operands[0]].value; step < in[op.operands[1]].value; ++step)
      inline_block(op.blocks[0], std::array{out.integer(step)});
    return no_op;
  }

  /// 0 unless it is a counted loop of a few constant steps.
  std::int64_t short_steps(const Op &op) const {
    if (op.code != Code::for_ || !in.constant(op.operands[0]) || !in.constant(op.operands[1]))
      return 0;
    const Wide steps = Wide{in[op.operands[1]].value} - in[op.operands[0]].value;
    return steps > 0 && steps <= most_steps ? static_cast<std::int64_t>(steps) : 0;
  }

  std::int64_t unrolled_size(const Op &op) const {
    std::int64_t size = 1;
    for (const Block &block : op.blocks)
      for (const Id id : block)
        size += unrolled_size(in[id]);
    return std::min(size * std::max<std::int64_t>(short_steps(op), 1), most_operations + 1);
  }

  bool unrolls(const Op &op) const {
    return short_steps(op) > 0 && unrolled_size(op) <= most_operations && !in.contains(op, Code::parallel) &&
           !in.leaves_early(op);
  }
};

} // namespace

Function unroll_short_loops(const Function &function) { return Unroll(function).run(); }

} // namespace ravel::ir
