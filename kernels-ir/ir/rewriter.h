#pragma once

#include "kernels-ir/ir/emitter.h"

namespace ravel::ir {

/// The base of passes: it copies a function through an emitter, and a pass overrides what happens to some operations.
/// Branches on constants and code after an exit are dropped on the way.
class Rewriter {
public:
  explicit Rewriter(const Function &source, Emitter::Policy policy = {});
  virtual ~Rewriter() = default;

  Function run();

protected:
  /// Gives the new function's value for `id`, or `no_op` if nothing will ask for it.
  virtual Id rewrite(Id id, const Op &op);
  virtual void rewrite_all(const Block &block);

  /// The same operation on the new operands, with its blocks rewritten.
  Id copy(const Op &op);
  void rewrite_one(Id id);
  Id mapped(Id id) const { return map_[id]; }
  void bind(Id id, Id value) { map_[id] = value; }
  /// Rewrites a block's operations into the current block, with `values` for its indices or operands.
  void inline_block(const Block &block, std::span<const Id> values);

  const Function &in;
  Emitter out;

private:
  std::vector<Id> map_;
};

} // namespace ravel::ir
