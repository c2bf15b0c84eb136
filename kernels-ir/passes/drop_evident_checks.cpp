#include "kernels-ir/ir/rewriter.h"
#include "kernels-ir/passes/passes.h"

#include <map>

namespace ravel::ir {
namespace {

class DropEvidentChecks : public Rewriter {
public:
  using Rewriter::Rewriter;

private:
  struct Bounds {
    std::optional<std::int64_t> begin; ///< or less
    Id end;
  };

  Id rewrite(Id /*id*/, const Op &op) override {
    if (op.code == Code::for_ || op.code == Code::parallel)
      loop_ = &op; // its indices come next
    if (op.code == Code::check_index && is_in_range(mapped(op.operands[0]), mapped(op.operands[1])))
      return mapped(op.operands[0]);
    if (op.code == Code::check_length && mapped(op.operands[0]) == mapped(op.operands[1]))
      return no_op;
    const Id result = copy(op);
    if (op.code == Code::index)
      bounds_[result] = loop_->code == Code::for_
                            ? Bounds{lowest_value(mapped(loop_->operands[0])), mapped(loop_->operands[1])}
                            : Bounds{0, mapped(loop_->operands[op.value])};
    return result;
  }

  /// Of a constant, or of `index + 1` and the like, which cannot wrap since the index is below something.
  std::optional<std::int64_t> lowest_value(Id value) const {
    const auto [index, shift] = split_constant(out.function(), value);
    const auto found = bounds_.find(index);
    if (found == bounds_.end() || !found->second.begin || shift < 0 || shift > 1)
      return out.function().constant(value);
    return std::min<std::int64_t>(*found->second.begin, 0) + shift;
  }

  /// For `index + c` with the index in [begin, end), where end is a constant or `extent + d`.
  bool is_in_range(Id value, Id extent) const {
    const Function &f = out.function();
    const std::optional<std::int64_t> length = f.constant(extent);
    if (const auto known = f.constant(value))
      return *known >= 0 && *known < length.value_or(0);
    const auto [index, shift] = split_constant(f, value);
    const auto found = bounds_.find(index);
    if (found == bounds_.end() || !found->second.begin || Wide{*found->second.begin} + shift < 0)
      return false;
    if (const auto end = f.constant(found->second.end))
      return length && Wide{*end} + shift <= *length;
    const auto [limit, slack] = split_constant(f, found->second.end);
    return limit == extent && Wide{slack} + shift <= 0;
  }

  const Op *loop_ = nullptr;
  std::map<Id, Bounds> bounds_;
};

} // namespace

Function drop_evident_checks(const Function &function) { return DropEvidentChecks(function).run(); }

} // namespace ravel::ir
