#pragma once

#include "kernels-ir/builder/trace.h"

namespace ravel::ir {

/// The early returns of one inlined function. Its body becomes a scope that each return breaks out of,
/// unless its only return is certain to be reached.
class Returns {
public:
  /// Gives the returned value, in the type that all the returns have in common.
  static std::optional<Value> run(Location where, FunctionRef<void(Returns &)> body);

  /// Nothing more may be traced in the current block.
  void leave(const std::optional<Value> &value, Location where);
  bool gives_value() const { return !values_.empty(); }

private:
  explicit Returns(Trace &t) : t_(t), outer_depth_(t.out.depth()), outer_loops_(t.enclosing.size()) {}
  Term keep(const Term &value);

  Trace &t_;
  int outer_depth_;
  std::size_t outer_loops_;
  int count_ = 0;
  bool breaks_ = false;
  Id taken_ = no_op; ///< a variable with the number of the return that was taken
  std::vector<Term> values_;
};

} // namespace ravel::ir
