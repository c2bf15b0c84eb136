#include "kernels-ir/analysis/launch_values.h"
#include "kernels-ir/ir/rewriter.h"
#include "kernels-ir/passes/for_gpu.h"

#include <algorithm>

namespace ravel::ir {
namespace {

/// A sum is taken apart no further than this, since its parts may be shared many times over.
constexpr int most_parts = 48;

class Regroup : public Rewriter {
public:
  explicit Regroup(const Function &f) : Rewriter(f, {.hoist = true}), known_(find_known_at_launch(f)) {}

private:
  /// `fixed` plus each value of the old function times its factor. The launch knows all but those values.
  struct Sum {
    Id fixed;
    std::map<Id, Id> factors{};
    int parts = 0;
  };

  Id rewrite(Id /*id*/, const Op &op) override {
    if (!op.is_access() || !known_[op.operands[0]] || in.is_shared(op.path) || !has_known_part(op.operands[1], 0))
      return copy(op);
    Sum sum{out.integer(0)};
    add(sum, op.operands[1], out.integer(1));
    const auto [base, offset] =
        split_constant(out.function(), out.apply(Code::add, {mapped(op.operands[0]), sum.fixed}));
    Op access = op;
    for (Id &operand : access.operands)
      operand = mapped(operand);
    access.operands[0] = base;
    access.operands[1] = out.integer(offset);
    // What an inner loop does not change comes first. Then shifts do, since a product is added at no cost.
    std::vector<std::pair<Id, Id>> terms(sum.factors.begin(), sum.factors.end());
    std::ranges::stable_sort(terms, {}, [&](const std::pair<Id, Id> &term) {
      return std::pair(out.depth_of(mapped(term.first)), !out.function().constant(term.second));
    });
    for (const auto &[value, factor] : terms)
      access.operands[1] = out.apply(Code::add, {access.operands[1], out.apply(Code::mul, {mapped(value), factor})});
    return out.emit(std::move(access));
  }

  bool is_linear(const Op &op) const {
    return op.type == Scalar::i64 && (op.code == Code::add || op.code == Code::sub ||
                                      (op.code == Code::mul && (known_[op.operands[0]] || known_[op.operands[1]])));
  }

  bool has_known_part(Id id, int depth) const {
    if (known_[id])
      return !in.constant(id);
    constexpr int deepest = 8;
    const Op &op = in[id];
    return is_linear(op) && depth < deepest &&
           (has_known_part(op.operands[0], depth + 1) || has_known_part(op.operands[1], depth + 1));
  }

  void add(Sum &sum, Id id, Id factor) {
    const auto times = [&](Id known) { return out.apply(Code::mul, {mapped(known), factor}); };
    const Op &op = in[id];
    if (known_[id]) {
      sum.fixed = out.apply(Code::add, {sum.fixed, times(id)});
    } else if (!is_linear(op) || ++sum.parts > most_parts) {
      if (const auto [entry, is_new] = sum.factors.emplace(id, factor); !is_new)
        entry->second = out.apply(Code::add, {entry->second, factor});
    } else if (op.code == Code::mul) {
      const int fixed_side = known_[op.operands[0]] ? 0 : 1;
      add(sum, op.operands[1 - fixed_side], times(op.operands[fixed_side]));
    } else {
      add(sum, op.operands[0], factor);
      add(sum, op.operands[1], op.code == Code::add ? factor : out.apply(Code::neg, {factor}));
    }
  }

  std::vector<bool> known_;
};

} // namespace

Function regroup_addresses(const Function &function) { return Regroup(function).run(); }

} // namespace ravel::ir
