#include "kernels-ir/ir/rewriter.h"

namespace ravel::ir {

Rewriter::Rewriter(const Function &source, Emitter::Policy policy)
    : in(source), out(source, policy), map_(source.ops.size(), no_op) {}

Function Rewriter::run() {
  rewrite_all(in.body);
  return out.finish();
}

Id Rewriter::rewrite(Id /*id*/, const Op &op) { return copy(op); }

void Rewriter::rewrite_one(Id id) {
  if (out.has_exited())
    return;
  out.where = in[id].where;
  map_[id] = rewrite(id, in[id]);
}

void Rewriter::rewrite_all(const Block &block) {
  for (const Id id : block)
    rewrite_one(id);
}

void Rewriter::inline_block(const Block &block, std::span<const Id> values) {
  for (const Id id : block) {
    if (in[id].nature() == Nature::parameter)
      bind(id, values[in[id].value]);
    else if (in[id].code != Code::yield)
      rewrite_one(id);
  }
}

Id Rewriter::copy(const Op &op) {
  Op result{op.code,  op.type,    op.operands, op.value,       op.path,    {},
            op.where, op.combine, op.unique,   op.commutative, op.fetches, op.role};
  for (Id &operand : result.operands)
    operand = map_[operand];
  if (op.code == Code::if_)
    if (const auto known = out.function().constant(result.operands[0])) {
      rewrite_all(op.blocks[*known != 0 ? 0 : 1]);
      return no_op;
    }
  for (const Block &block : op.blocks)
    result.blocks.push_back(out.block(op.code, [&] { rewrite_all(block); }).ops);
  return out.emit(std::move(result));
}

} // namespace ravel::ir
