#pragma once

#include "kernels-ir/ir/ir.h"

#include <map>
#include <unordered_set>

namespace ravel::ir {

/// Appends operations to a function. It folds constants, simplifies integer arithmetic, and reuses an equal
/// operation that is still in scope, so that every pass gets those for nothing.
class Emitter {
public:
  struct Policy {
    /// Leave constant float products alone, so that folding cannot change what is contracted.
    bool keep_products = false;
    /// Emit what does not change in a loop ahead of it.
    bool hoist = false;
    /// Every read depends on its own bounds check or needs none, so it may be hoisted too.
    bool reads_are_guarded = false;
  };

  /// A block that is being built, or has been set aside to be continued.
  struct Draft {
    Block ops;
    Code owner;
    int serial;
  };

  Emitter(Header header, Policy policy);
  Emitter(const Emitter &) = delete;
  Emitter &operator=(const Emitter &) = delete;

  const Function &function() const { return f_; }
  Function &function() { return f_; }
  const Op &operator[](Id id) const { return f_[id]; }
  Function finish();

  Id emit(Op op);
  Id constant(Scalar type, std::int64_t word) { return emit({.code = Code::constant, .type = type, .value = word}); }
  Id integer(std::int64_t value) { return constant(Scalar::i64, value); }
  Id input(const Input &input);
  /// The result has the type of the last operand, or is bool for a comparison.
  Id apply(Code code, std::vector<Id> operands);
  Id cast(Scalar type, Id value) { return emit({Code::cast, type, {value}}); }
  Id get(Id variable) { return emit({Code::get, f_[variable].type, {variable}}); }
  void set(Id variable, Id value) { emit({Code::set, f_[variable].type, {variable, value}}); }

  /// Runs `fill` inside a new block of an `owner` operation, or inside one that was set aside.
  template <class Fill> Draft block(Code owner, const Fill &fill) { return resume({{}, owner, new_serial()}, fill); }
  template <class Fill> Draft resume(Draft draft, const Fill &fill) {
    open(std::move(draft));
    try {
      fill();
    } catch (...) {
      close();
      throw;
    }
    return close();
  }

  /// Appends the operations of a block that turned out not to need one.
  void splice(const Draft &draft);
  /// Emits a declaration into an enclosing block, ahead of the operation that is being built there.
  Id emit_at(int depth, Op declaration);

  bool is_visible(Id id) const { return depth_of(id) >= 0; }
  /// The nesting of the block that holds it, or -1 if that block is closed.
  int depth_of(Id id) const { return depths_[serials_[id]]; }
  int depth() const { return static_cast<int>(open_.size()) - 1; }
  /// Whether the current block has ended in a break_ or continue_.
  bool has_exited() const;

  /// Given to operations that have no location of their own.
  Location where;

private:
  struct Hash {
    const Function *f;
    std::size_t operator()(Id id) const;
  };
  struct Equal {
    const Function *f;
    bool operator()(Id a, Id b) const;
  };

  int new_serial();
  void open(Draft draft);
  Draft close();
  std::optional<Id> simplify(Op &op);
  std::optional<Id> simplify_float(const Op &op);
  std::optional<Id> simplify_integer(Op &op);
  int home_depth(const Op &op) const;

  Function f_;
  Policy policy_;
  std::vector<Draft> open_;
  std::vector<int> serials_; ///< by operation
  std::vector<int> depths_;  ///< by serial
  std::unordered_set<Id, Hash, Equal> mergeable_;
  std::map<std::array<std::int64_t, 7>, std::int64_t> input_positions_;
};

/// `x + c` as (x, c), and anything else as (itself, 0).
std::pair<Id, std::int64_t> split_constant(const Function &function, Id id);

} // namespace ravel::ir
