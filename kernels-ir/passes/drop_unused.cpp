#include "kernels-ir/ir/rewriter.h"
#include "kernels-ir/passes/passes.h"

namespace ravel::ir {
namespace {

class Liveness {
public:
  explicit Liveness(const Function &f) : f_(f), live_(f.ops.size()), owners_(f.ops.size()), needs_(f.ops.size()) {
    scan(f.body, no_op, no_op);
    while (!pending_.empty()) {
      const Id id = pending_.back();
      pending_.pop_back();
      if (owners_[id] != no_op)
        mark(owners_[id]);
      for (const std::vector<Id> *needed : {&f[id].operands, &std::as_const(needs_[id])})
        for (const Id other : *needed)
          mark(other);
    }
  }

  bool is_live(Id id) const { return live_[id] || f_[id].nature() == Nature::parameter; }

private:
  /// What a combiner does matters only if some loop uses its `reduction`.
  void scan(const Block &block, Id owner, Id reduction) {
    for (const Id id : block) {
      const Op &op = f_[id];
      owners_[id] = owner;
      const bool is_only_structure = op.code == Code::if_ || op.code == Code::for_ || op.code == Code::parallel;
      if (op.code == Code::set)
        needs_[op.operands[0]].push_back(id);
      else if (!is_only_structure && (op.nature() == Nature::effect || op.nature() == Nature::exit || op.can_fail()))
        reduction == no_op ? mark(id) : needs_[reduction].push_back(id);
      for (const Block &inner : op.blocks)
        scan(inner, id, op.code == Code::reduction ? id : reduction);
    }
  }

  void mark(Id id) {
    if (!live_[id])
      pending_.push_back(id);
    live_[id] = true;
  }

  const Function &f_;
  std::vector<bool> live_;
  std::vector<Id> owners_;             ///< of each operation's block
  std::vector<std::vector<Id>> needs_; ///< a variable's assignments, or the effects in a combiner
  std::vector<Id> pending_;
};

class DropUnused : public Rewriter {
public:
  explicit DropUnused(const Function &f) : Rewriter(f), liveness_(f) {}

private:
  Id rewrite(Id id, const Op &op) override { return liveness_.is_live(id) ? copy(op) : no_op; }

  Liveness liveness_;
};

} // namespace

Function drop_unused(const Function &function) { return DropUnused(function).run(); }

} // namespace ravel::ir
