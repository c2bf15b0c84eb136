#include "kernels-ir/ir/rewriter.h"
#include "kernels-ir/passes/passes.h"

#include <algorithm>

namespace ravel::ir {
namespace {

/// Both sides together cost less than one mispredicted branch.
constexpr std::size_t most_operations = 16;

class Flatten : public Rewriter {
public:
  using Rewriter::Rewriter;

private:
  using Assignments = std::map<Id, Id>; ///< the latest value of each variable, both in the new function

  Id rewrite(Id /*id*/, const Op &op) override {
    const Id variable = op.code == Code::get || op.code == Code::set ? mapped(op.operands[0]) : no_op;
    if (!sides_.empty() && op.code == Code::get)
      return current(variable);
    if (!sides_.empty() && op.code == Code::set)
      return sides_.back()[variable] = mapped(op.operands[1]);
    if (op.code != Code::if_ || size_if_cheap(op) > most_operations)
      return copy(op);

    std::array<Assignments, 2> found;
    for (const int side : {0, 1}) {
      sides_.emplace_back();
      rewrite_all(op.blocks[side]);
      found[side] = std::move(sides_.back());
      sides_.pop_back();
    }
    Assignments merged = found[0];
    merged.insert(found[1].begin(), found[1].end());
    for (auto &[changed, value] : merged) {
      const auto on_side = [&, key = changed](int side) {
        return found[side].contains(key) ? found[side][key] : current(key);
      };
      value = choose(mapped(op.operands[0]), on_side(0), on_side(1));
    }
    for (const auto &[changed, value] : merged)
      if (sides_.empty())
        out.set(changed, value);
      else
        sides_.back()[changed] = value;
    return no_op;
  }

  Id current(Id variable) {
    const auto side =
        std::find_if(sides_.rbegin(), sides_.rend(), [&](const Assignments &each) { return each.contains(variable); });
    return side == sides_.rend() ? out.get(variable) : side->at(variable);
  }

  /// Conditions come out as `&` and `|`, which the analyses understand.
  Id choose(Id condition, Id then, Id otherwise) {
    if (out[then].type == Scalar::boolean && out.function().constant(otherwise) == 0)
      return out.apply(Code::bit_and, {condition, then});
    if (out[then].type == Scalar::boolean && out.function().constant(then) == 1)
      return out.apply(Code::bit_or, {condition, otherwise});
    return out.apply(Code::select, {condition, then, otherwise});
  }

  std::size_t size_if_cheap(const Op &branch) const {
    std::size_t size = 0;
    for (const Block &side : branch.blocks)
      in.walk(side, [&](Id, const Op &op) {
        const bool is_slow = op.code == Code::div || op.code == Code::rem || op.code == Code::sqrt;
        const bool is_free =
            op.code == Code::get || op.code == Code::set || op.code == Code::variable || op.code == Code::if_;
        size += is_free ? 0 : op.nature() == Nature::pure && !is_slow ? 1 : most_operations + 1;
      });
    return size;
  }

  std::vector<Assignments> sides_;
};

} // namespace

Function flatten_branches(const Function &function) { return Flatten(function).run(); }

} // namespace ravel::ir
