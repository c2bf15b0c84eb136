// The threads of an explicit grid. On the CPU they are vector lanes, and `split_at_barriers` has left no barrier.
// On a GPU a thread that fails a check ends, which releases those that wait for it; they notice, and end too.

#include "jit/lower/lowering.h"

namespace ravel::jit {

void Lowering::emit_thread(const Op &threads) {
  for (int axis = 0; axis < threads.value; ++axis)
    values_[threads.blocks[0][threads.value - 1 - axis]] = hooks_.blocks()->thread_index(b_, axis);
  emit_iteration(threads);
  // Where the grid is too large for the GPU a block goes on to another, which clears the shared memory.
  if (f_.shared_bytes > 0)
    emit_barrier();
}

void Lowering::emit_barrier() {
  if (llvm::Value *all_came = hooks_.blocks()->barrier(b_, program_.schedule.can_fail))
    go_on_if(all_came);
}

llvm::Value *Lowering::warp_operation(const Op &op) {
  if (const BlockHooks *gpu = hooks_.blocks()) {
    llvm::Value *members = scalar(op.operands.back());
    if (program_.schedule.can_fail)
      go_on_if(b_.CreateICmpEQ(gpu->ballot(b_, b_.getTrue(), members), members));
    if (op.code == Code::ballot)
      return gpu->ballot(b_, scalar(op.operands[0]), members);
    return gpu->shuffle(b_, scalar(op.operands[0]), b_.CreateTrunc(scalar(op.operands[1]), b_.getInt32Ty()), members);
  }
  llvm::Value *all = vector(op.operands[0]);
  if (op.code == Code::ballot)
    return mask_bits(both(mask_, all));
  llvm::AllocaInst *table = local(memory_type(op.type, warp_size));
  b_.CreateStore(to_memory(all, op.type), table);
  llvm::Value *lanes = b_.CreateAnd(vector(op.operands[1]), warp_size - 1); // idle ones hold anything
  llvm::Value *sources = b_.CreateGEP(memory_type(op.type, 1), table, lanes);
  return from_memory(b_.CreateMaskedGather(table->getAllocatedType(), sources, llvm::Align(size_of(op.type))), op.type);
}

llvm::Value *Lowering::shared_memory() {
  if (!shared_memory_ && hooks_.blocks()) {
    shared_memory_ = hooks_.blocks()->shared_memory(*function_.getParent(), f_.shared_bytes);
  } else if (!shared_memory_) {
    llvm::AllocaInst *bytes = local(llvm::ArrayType::get(b_.getInt8Ty(), f_.shared_bytes));
    bytes->setAlignment(llvm::Align(64));
    shared_memory_ = bytes;
  }
  return shared_memory_;
}

} // namespace ravel::jit
