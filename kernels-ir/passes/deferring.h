#pragma once

#include "kernels-ir/ir/rewriter.h"

#include <algorithm>

namespace ravel::ir {

/// The base of passes that reorder: they put operations aside, and emit each when something needs it.
class Deferring : public Rewriter {
protected:
  explicit Deferring(const Function &f) : Rewriter(f), waiting_(f.ops.size()) {}

  void defer(Id id) { waiting_[id] = true; }

  /// If it is still waiting. Depth first, without recursion: a sum over thousands of fields is as deep as it is long.
  void emit_with_operands(Id root) {
    std::vector<Id> stack{root};
    while (!stack.empty()) {
      const Id id = stack.back();
      const auto operand = std::ranges::find_if(in[id].operands, [&](Id other) -> bool { return waiting_[other]; });
      if (waiting_[id] && operand != in[id].operands.end()) {
        stack.push_back(*operand);
        continue;
      }
      stack.pop_back();
      if (waiting_[id])
        rewrite_one(id);
      waiting_[id] = false;
    }
  }

private:
  std::vector<bool> waiting_;
};

} // namespace ravel::ir
