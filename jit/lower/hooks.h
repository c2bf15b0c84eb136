#pragma once

// All that the lowering needs to know about a target.

#include "jit/lower/gpu_limits.h"
#include "jit/program.h"
#include "kernels-ir/analysis/launch_values.h"
#include "kernels-ir/analysis/narrow_values.h"

#include <llvm/IR/IRBuilder.h>

namespace ravel::jit {

using Builder = llvm::IRBuilder<>;

/// The units [first, last) that this thread runs, in steps of `step`, or one after another if that is null.
/// They have the type of the count that was shared out.
struct Share {
  llvm::Value *first;
  llvm::Value *last;
  llvm::Value *step;
  bool is_single = false; ///< it has at most one
};

/// Of a target whose threads form blocks themselves. `members` has a bit for each lane of the warp.
class BlockHooks {
public:
  virtual ~BlockHooks() = default;

  /// 0 leaves it open.
  virtual void bound_threads(llvm::Function &task, int most) const = 0;
  virtual Share share_of_block(Builder &b, llvm::Value *count) const = 0;
  /// Of a loop without reductions. With `has_rows`, some threads may be there only to help with those of others.
  virtual Share share_of_thread(Builder &b, llvm::Value *count, bool has_rows) const = 0;
  virtual llvm::Value *row_word_address(Builder &b, RowWord which) const = 0;
  virtual llvm::Value *thread_index(Builder &b, int axis) const = 0;
  virtual llvm::Value *shared_memory(llvm::Module &module, std::int64_t bytes) const = 0;
  /// With `counts`, it gives whether every thread of the block came, and otherwise null.
  virtual llvm::Value *barrier(Builder &b, bool counts) const = 0;
  virtual llvm::Value *shuffle(Builder &b, llvm::Value *value, llvm::Value *lane, llvm::Value *members) const = 0;
  /// The value of the lane whose number differs in the bit `distance`. The whole warp must call it.
  virtual llvm::Value *exchange(Builder &b, llvm::Value *value, llvm::Value *distance) const = 0;
  virtual llvm::Value *ballot(Builder &b, llvm::Value *condition, llvm::Value *members) const = 0;
  /// After it, each lane sees what the others wrote. The whole warp must call it.
  virtual void order_warp(Builder &b) const = 0;
};

class TargetHooks {
public:
  virtual ~TargetHooks() = default;

  virtual llvm::Function *declare_task(llvm::Module &module, int number) const = 0;
  /// The address of one of the task's words.
  virtual llvm::Value *word_address(Builder &b, int index) const = 0;
  /// Of the arguments' data, the frame, the failure record and partial results.
  virtual unsigned address_space() const = 0;
  virtual llvm::SyncScope::ID atomic_scope(llvm::LLVMContext &context) const = 0;

  /// A function of C's math library, without its type suffix, on scalars or vectors of any length.
  virtual llvm::Value *math(Builder &b, std::string_view name, llvm::ArrayRef<llvm::Value *> operands) const = 0;

  virtual llvm::Value *reciprocal_root(Builder &b, llvm::Value *x) const {
    return b.CreateFDiv(llvm::ConstantFP::get(x->getType(), 1), b.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, x));
  }
  /// The lesser or greater of two floats: NaN if either is, and with -0 below +0.
  virtual llvm::Value *extreme(Builder &b, bool is_max, llvm::Value *x, llvm::Value *y) const {
    return is_max ? b.CreateMaximum(x, y) : b.CreateMinimum(x, y);
  }

  /// With `ordered`, lower threads get lower units.
  virtual Share share(Builder &b, llvm::Value *count, bool ordered) const = 0;

  /// Threads form groups that fold their partial results into one: warps on a GPU. The position is an i32.
  virtual int group_size() const = 0;
  virtual llvm::Value *position_in_group(Builder &b) const = 0;
  virtual llvm::Value *group_number(Builder &b) const = 0;
  /// Null where one thread runs a whole block.
  virtual const BlockHooks *blocks() const { return nullptr; }

  /// Null where tasks compute those for themselves. Their words follow the program's.
  virtual const LaunchValues *launch_values() const { return nullptr; }
  /// Null where 64-bit arithmetic costs no more than 32-bit, or the launch is too large for that.
  virtual const NarrowValues *narrow_values() const { return nullptr; }
  /// Keeps the current block, which seldom runs, from being merged into the one before.
  virtual void keep_apart(Builder & /*b*/) const {}
  /// Says where in the source the next instructions come from.
  virtual void locate(Builder & /*b*/, const Location & /*where*/) const {}

  /// Whether an access must not claim more alignment than packed structs have.
  virtual bool allows_packed_data() const = 0;
  virtual bool atomic_add_flushes_subnormals() const = 0;
  /// Whether scalar accesses to neighbouring places are worth merging into one.
  virtual bool merges_accesses() const { return false; }
  /// Whether a later compiler unrolls loops, unless it is told not to.
  virtual bool unrolls_loops() const { return false; }
  /// Whether tasks get an `alone_word`.
  virtual bool may_run_alone() const { return true; }
  /// Whether there are instructions that convert between f16 and f32.
  virtual bool converts_f16() const { return true; }
  /// Whether loops watch the flag that `interrupt_word` points to.
  virtual bool polls_interrupt() const { return false; }
};

} // namespace ravel::jit
