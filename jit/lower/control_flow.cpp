// Branches, loops and masks.

#include "jit/lower/lowering.h"

#include <llvm/IR/MDBuilder.h>
#include <llvm/Support/SaveAndRestore.h>

#include <algorithm>

namespace ravel::jit {
namespace {

constexpr std::size_t most_harmless_operations = 32;

} // namespace

void Lowering::emit_block(const Block &block) {
  const llvm::SaveAndRestore outer_mask(mask_);
  const AccessGroups groups(f_, block, lanes_);
  llvm::BasicBlock *end = nullptr;
  for (std::size_t i = 0; i < block.size(); ++i) {
    const Op &op = f_[block[i]];
    if (i % longest_block == longest_block - 1)
      continue_at(new_block());
    if (op.is_access())
      emit_access(block[i], op, groups);
    else
      emit(block[i], op);
    if (i + 1 == block.size() || loops_.empty() || !loops_.back().active || !f_.exits(op))
      continue;
    // Some lanes may have left. No value outlives its block, so it is safe to skip the rest if all have.
    mask_ = both(mask_, load(loops_.back().active));
    if (!is_harmless(std::span(block).subspan(i + 1))) {
      end = end ? end : new_block();
      llvm::BasicBlock *rest = new_block();
      b_.CreateCondBr(any(mask_), rest, end);
      b_.SetInsertPoint(rest);
    }
  }
  if (end)
    continue_at(end);
}

bool Lowering::is_harmless(std::span<const Id> ops) const {
  return ops.size() <= most_harmless_operations && std::ranges::all_of(ops, [&](Id id) {
           const Op &op = f_[id];
           if (op.code == Code::if_)
             return is_harmless(op.blocks[0]) && is_harmless(op.blocks[1]);
           const bool is_slow = op.code == Code::rem || (op.code == Code::div && is_integer(op.type));
           return (op.nature() == Nature::pure && !is_slow) || op.nature() == Nature::exit ||
                  op.nature() == Nature::parameter || op.code == Code::variable || op.code == Code::get ||
                  op.code == Code::set || op.code == Code::yield;
         });
}

void Lowering::guarded(llvm::Value *condition, bool harmless, Emit body) {
  if (!condition)
    return body();
  const bool is_mask = condition->getType()->isVectorTy();
  const llvm::SaveAndRestore inner_mask(mask_, is_mask ? condition : mask_);
  if (is_mask && harmless)
    return body();
  llvm::BasicBlock *inside = new_block();
  llvm::BasicBlock *after = new_block();
  b_.CreateCondBr(any(condition), inside, after);
  b_.SetInsertPoint(inside);
  body();
  continue_at(after);
}

void Lowering::emit_if(const Op &op) {
  if (!is_uniform(op.operands[0])) {
    llvm::Value *condition = vector(op.operands[0]);
    for (const int side : {0, 1})
      if (const Block &block = op.blocks[side]; !block.empty())
        guarded(both(mask_, side == 0 ? condition : b_.CreateNot(condition)), is_harmless(block),
                [&] { emit_block(block); });
    return;
  }
  const std::array sides{new_block(), new_block()};
  llvm::BasicBlock *after = new_block();
  b_.CreateCondBr(scalar(op.operands[0]), sides[0], sides[1]);
  for (const int side : {0, 1}) {
    b_.SetInsertPoint(sides[side]);
    emit_block(op.blocks[side]);
    b_.CreateBr(after);
  }
  b_.SetInsertPoint(after);
}

void Lowering::emit_loop(const Op &op) {
  const llvm::SaveAndRestore outer_mask(mask_);
  OpenLoop loop{&op, new_block(), new_block()};
  if (lanes_ && lanes_->diverges(op)) {
    loop.alive = local(type_of(Scalar::boolean, width()));
    loop.active = local(type_of(Scalar::boolean, width()));
    b_.CreateStore(current_mask(), loop.alive);
  }
  const Id index = op.code == Code::for_ ? op.blocks[0].front() : no_op;
  llvm::AllocaInst *counter = nullptr;
  if (index != no_op) {
    counter = local(type_of(Scalar::i64, is_varying(index) ? width() : 1));
    b_.CreateStore(value(op.operands[0], is_varying(index)), counter);
  }

  llvm::BasicBlock *head = new_block();
  continue_at(head);
  llvm::Value *goes_on = nullptr;
  if (counter) {
    values_[index] = load(counter);
    const bool per_lane = is_varying(index) || !is_uniform(op.operands[1]);
    goes_on = b_.CreateICmpSLT(value(index, per_lane), value(op.operands[1], per_lane));
  }
  if (loop.alive) {
    const bool is_scalar = goes_on && !goes_on->getType()->isVectorTy();
    mask_ = both(load(loop.alive), is_scalar ? nullptr : goes_on);
    b_.CreateStore(mask_, loop.alive);
    b_.CreateStore(mask_, loop.active);
    goes_on = both(any(mask_), is_scalar ? goes_on : nullptr);
  }
  llvm::BasicBlock *body = new_block();
  b_.CreateCondBr(goes_on ? goes_on : b_.getTrue(), body, loop.exit);

  b_.SetInsertPoint(body);
  poll_interrupt();
  loops_.push_back(loop);
  emit_block(op.blocks[0]);
  loops_.pop_back();
  continue_at(loop.next);
  if (counter)
    b_.CreateStore(b_.CreateAdd(values_[index], llvm::ConstantInt::get(counter->getAllocatedType(), 1)), counter);
  b_.CreateBr(head);
  b_.SetInsertPoint(loop.exit);
}

void Lowering::emit_exit(const Op &op) {
  const std::span left = std::span(loops_).last(op.value + 1);
  if (!left.front().active) {
    b_.CreateBr(op.code == Code::break_ ? left.front().exit : left.front().next);
    b_.SetInsertPoint(new_block());
    return;
  }
  llvm::Value *staying = b_.CreateNot(current_mask());
  for (const OpenLoop &loop : left) {
    b_.CreateStore(b_.CreateAnd(load(loop.active), staying), loop.active);
    if (loop.alive && (op.code == Code::break_ || &loop != &left.front()))
      b_.CreateStore(b_.CreateAnd(load(loop.alive), staying), loop.alive);
  }
}

void Lowering::poll_interrupt() {
  if (!hooks_.polls_interrupt())
    return;
  constexpr auto relaxed = llvm::AtomicOrdering::Monotonic;
  llvm::Value *address = word_at(interrupt_word, b_.getInt64(0));
  // Volatile, so that it stays inside the loop.
  llvm::LoadInst *flag = b_.CreateAlignedLoad(b_.getInt8Ty(), address, llvm::Align(1), true);
  llvm::BasicBlock *stops = new_block();
  llvm::BasicBlock *goes_on = new_block();
  b_.CreateCondBr(b_.CreateIsNotNull(flag), stops, goes_on,
                  llvm::MDBuilder(b_.getContext()).createUnlikelyBranchWeights());
  b_.SetInsertPoint(stops);
  b_.CreateAtomicCmpXchg(word_at(failure_word, b_.getInt64(0)), b_.getInt64(0), b_.getInt64(Failure::interrupted),
                         llvm::Align(8), relaxed, relaxed);
  b_.CreateBr(after_failure_);
  b_.SetInsertPoint(goes_on);
}

void Lowering::emit_iteration(const Op &loop) {
  poll_interrupt();
  llvm::BasicBlock *end = new_block();
  OpenLoop open{&loop, end, end};
  if (lanes_ && lanes_->diverges(loop)) {
    open.active = local(type_of(Scalar::boolean, width()));
    b_.CreateStore(current_mask(), open.active);
  }
  loops_.push_back(open);
  emit_block(loop.blocks[0]);
  loops_.pop_back();
  continue_at(open.next);
}

void Lowering::emit_lane_loop(const Op &loop, llvm::Value *begin, llvm::Value *end, Emit after_each) {
  const auto step = [&](llvm::Value *first, bool is_masked) {
    const llvm::SaveAndRestore outer_mask(mask_);
    if (is_masked) {
      // Counted in lanes as narrow as the data usually is, so that the comparison is one instruction.
      const Scalar narrow = width() * 4 <= register_bytes(program_.target) ? Scalar::i32 : Scalar::i8;
      llvm::Value *left =
          b_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, b_.CreateSub(end, first), b_.getInt64(width()));
      mask_ =
          b_.CreateICmpSLT(lane_numbers(narrow), b_.CreateVectorSplat(width(), b_.CreateTrunc(left, type_of(narrow))));
    }
    values_[loop.blocks[0][loop.value - 1]] = first;
    emit_iteration(loop);
    after_each();
    return b_.CreateAdd(first, b_.getInt64(width()));
  };
  // A body with loops of its own hardly notices a mask, and one copy of it compiles twice as fast.
  if (width() == 1 || f_.contains(loop, Code::for_) || f_.contains(loop, Code::loop)) {
    count(begin, end, [&](llvm::Value *first) { return step(first, width() > 1); });
    return;
  }
  llvm::Value *whole = b_.CreateAnd(end, -std::int64_t{width()});
  llvm::Value *tail = count(begin, whole, [&](llvm::Value *first) { return step(first, false); });
  guarded(b_.CreateICmpSLT(tail, end), false, [&] { step(tail, true); });
}

llvm::Value *Lowering::count(llvm::Value *begin, llvm::Value *end,
                             llvm::function_ref<llvm::Value *(llvm::Value *)> body) {
  llvm::BasicBlock *before = b_.GetInsertBlock();
  llvm::BasicBlock *inside = new_block();
  llvm::BasicBlock *after = new_block();
  b_.CreateCondBr(b_.CreateICmpSLT(begin, end), inside, after);
  b_.SetInsertPoint(inside);
  llvm::PHINode *counter = b_.CreatePHI(b_.getInt64Ty(), 2);
  llvm::Value *next = body(counter);
  llvm::BasicBlock *latch = b_.GetInsertBlock();
  b_.CreateCondBr(b_.CreateICmpSLT(next, end), inside, after);
  b_.SetInsertPoint(after);
  llvm::PHINode *last = b_.CreatePHI(b_.getInt64Ty(), 2);
  for (llvm::PHINode *phi : {counter, last}) {
    phi->addIncoming(begin, before);
    phi->addIncoming(next, latch);
  }
  return last;
}

llvm::Value *Lowering::current_mask() {
  return mask_ ? mask_ : llvm::ConstantInt::getTrue(type_of(Scalar::boolean, width()));
}

llvm::Value *Lowering::mask_bits(llvm::Value *mask) { return b_.CreateBitCast(mask, b_.getIntNTy(width())); }

llvm::Value *Lowering::any(llvm::Value *mask) {
  return mask->getType()->isVectorTy() ? b_.CreateIsNotNull(mask_bits(mask)) : mask;
}

llvm::BasicBlock *Lowering::new_block() { return llvm::BasicBlock::Create(b_.getContext(), "", &function_); }

void Lowering::continue_at(llvm::BasicBlock *block) {
  b_.CreateBr(block);
  block->moveAfter(b_.GetInsertBlock());
  b_.SetInsertPoint(block);
}

} // namespace ravel::jit
