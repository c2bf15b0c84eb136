#pragma once

// All that the lowering needs to know about a target.

#include "jit/program.h"

#include <llvm/IR/IRBuilder.h>

namespace ravel::jit {

using Builder = llvm::IRBuilder<>;

class TargetHooks {
public:
  virtual ~TargetHooks() = default;

  virtual llvm::Function *declare_task(llvm::Module &module, const std::string &name) const = 0;
  /// The address of one of the task's words.
  virtual llvm::Value *word_address(Builder &b, int index) const = 0;
  /// Of the arguments' data, the frame, the failure record and partial results.
  virtual unsigned address_space() const = 0;
  virtual llvm::SyncScope::ID atomic_scope(llvm::LLVMContext &context) const = 0;

  /// A function of C's math library, without its type suffix, on scalars or vectors of any length.
  virtual llvm::Value *math(Builder &b, std::string_view name, llvm::ArrayRef<llvm::Value *> operands) const = 0;

  /// The units [first, last) that this thread runs, in steps of `step`, or one after another if that is null.
  struct Share {
    llvm::Value *first;
    llvm::Value *last;
    llvm::Value *step;
  };
  /// With `ordered`, lower threads get lower units.
  virtual Share share(Builder &b, llvm::Value *count, bool ordered) const = 0;

  /// Threads form groups that fold their partial results into one: warps on a GPU. The position is an i32.
  virtual int group_size() const = 0;
  virtual llvm::Value *position_in_group(Builder &b) const = 0;
  virtual llvm::Value *group_number(Builder &b) const = 0;
  /// The value of the thread whose position differs in the bit `distance`. The whole group must call it.
  virtual llvm::Value *exchange(Builder &b, llvm::Value *value, int distance) const = 0;

  /// Whether an access must not claim more alignment than packed structs have.
  virtual bool allows_packed_data() const = 0;
  virtual bool atomic_add_flushes_subnormals() const = 0;
  /// Whether there are instructions that convert between f16 and f32.
  virtual bool converts_f16() const { return true; }
  /// The flag that loops poll, or null.
  virtual const std::atomic<bool> *interrupt() const { return nullptr; }
};

} // namespace ravel::jit
