#pragma once

// Runs a tree of the language through the builder, just as a C++ body would run. It only translates: every type rule
// is the builder's. Expressions and calls are in trace_expression.cpp, and statements in trace_statement.cpp.

#include "kernels-ir/builder/returns.h"
#include "kernels-ir/language/builtins.h"
#include "lib/on_exit.h"

#include <deque>

namespace ravel::language {

class Tracer {
public:
  /// Joins the trace in progress, which then keeps the definitions and their sources alive.
  explicit Tracer(std::shared_ptr<const Definitions> definitions);

  /// The body of a kernel or fn. `caller` may be empty.
  std::optional<Value> run(const Definition &function, std::span<const Value> arguments, Location caller);

  /// An expression of a script, some parts of which the script has evaluated already.
  using Given = std::map<const Expression *, Value>;
  std::optional<Value> run(const std::shared_ptr<const Script> &script, const Expression &formula, Given given);
  /// Calls the function that such an expression stands for.
  Value call(const std::shared_ptr<const Script> &script, const Expression &function, Given given,
             std::span<const Value> arguments);

private:
  /// How control leaves a statement. It is `stops` only if it certainly does not reach the next one.
  enum class Flow : std::uint8_t { goes_on, stops };

  /// A variable that the innermost parallel loop reduces with a function.
  struct Reduced {
    const Binding *variable;
    const Expression *combiner;
  };

  /// The function or lambda being traced.
  struct Frame {
    const Source *source = nullptr;
    const Origin *origin = nullptr;
    Scope scope{};
    ir::Returns *returns = nullptr;
    bool in_unrolled_loop = false;
    std::vector<Reduced> reduced{};
    int depth = 0;
  };

  /// Runs `body`, and then drops its bindings and whatever else it changed in the frame.
  template <class Body> auto scoped(const Body &body) {
    Frame outer = frame_;
    const OnExit restore([&] { frame_ = std::move(outer); });
    return body();
  }

  Meaning evaluate_formula(const std::shared_ptr<const Script> &script, const Expression &formula, Given given);
  Location locate(Position at) const { return frame_.source->locate(at, frame_.origin); }
  void bind(const Name &name, Meaning meaning, bool is_frozen);
  const Binding *find_binding(std::string_view name) const;

  Meaning evaluate(const Expression &expression);
  Value value_of(const Expression &expression) { return as_value(evaluate(expression), locate(expression.at)); }
  Operand operand(const Expression &expression) { return {value_of(expression), locate(expression.at)}; }
  Meaning snapshot(const Meaning &meaning, Position at) const;
  Type type_of(const Expression &expression);
  Meaning lookup(const Expression &name);
  Meaning chain(const Expression &binary);
  Value logical(const Expression &chain);
  Value aggregate(const Expression &literal);
  Meaning subscript(const Expression &access);
  Meaning block_value(const Statements &block, Position at);
  Value choice(const Expression &conditional);
  Meaning call(const Expression &call);
  Meaning apply(const Meaning &function, std::span<const Meaning> arguments, Location where);
  Meaning inline_function(const Definition &function, std::span<const Meaning> arguments, Location caller);
  void enter(std::string_view name, const Source &source, Scope scope, const std::vector<Name> &parameters,
             std::span<const Meaning> arguments, Location caller);
  Combiner combiner_of(const Meaning &function, Location where);

  Flow execute(std::span<const Statement> statements);
  Flow execute_block(const Statements &block) {
    return scoped([&] { return execute(block); });
  }
  Flow execute(const Statement &statement);
  Flow branch(const Expression &conditional);
  void declare(const Statement &binding, const Expression &pattern, const Meaning &meaning);
  void assign(const Statement &assignment);
  void pair_up(const Expression &target, const Meaning &value, std::vector<std::pair<Handle, Meaning>> &stores);
  bool try_to_accumulate(const Statement &assignment);
  Place writable(const Meaning &target, Position at) const;
  Range range_of(const Expression &expression);
  Flow for_loop(const Statement &loop);
  void parallel_loop(const Statement &loop);
  void explicit_grid(const Statement &grid);
  void loop_body(const Statement &loop);

  /// What the locations of the traced operations point to.
  struct Kept {
    std::shared_ptr<const Definitions> definitions;
    std::shared_ptr<const Script> script{};
    std::deque<Origin> origins{};
  };

  std::shared_ptr<Kept> kept_;
  const Definitions &definitions_;
  Frame frame_;
  Given given_;
  int steps_ = 0;
};

} // namespace ravel::language
