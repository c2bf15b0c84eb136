// Branches, loops and masks.

#include "jit/lower/lowering.h"
#include "kernels-ir/analysis/cost.h"
#include "kernels-ir/passes/for_gpu.h"

#include <llvm/Support/SaveAndRestore.h>

#include <algorithm>

namespace ravel::jit {
namespace {

constexpr std::size_t most_harmless_operations = 32;
constexpr std::size_t most_repeated_operations = 16;

} // namespace

void Lowering::emit_block(const Block &block) {
  const llvm::SaveAndRestore outer_mask(mask_);
  const AccessGroups groups = group_accesses(block);
  llvm::BasicBlock *end = nullptr;
  for (std::size_t i = 0; i < block.size(); ++i) {
    const Op &op = f_[block[i]];
    if (i % longest_block == longest_block - 1)
      continue_at(new_block());
    hooks_.locate(b_, op.where);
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
  const bool is_narrow = index != no_op && fits(op.operands[0]) && fits(op.operands[1]);
  const auto bound = [&](Id id, bool per_lane) { return is_narrow ? low_half(id) : value(id, per_lane); };
  if (index != no_op) {
    llvm::Value *begin = bound(op.operands[0], is_varying(index));
    b_.CreateStore(begin, counter = local(begin->getType()));
  }

  llvm::BasicBlock *head = new_block();
  continue_at(head);
  // A core takes fewer branches in a cycle than it passes.
  const bool is_tiny = !hooks_.unrolls_loops() && !lanes_ && counter &&
                       op.blocks[0].size() <= most_repeated_operations && !holds_loop(f_, op);
  for (int copy = 0, copies = is_tiny ? 4 : 1; copy < copies; ++copy) {
    llvm::Value *goes_on = nullptr;
    if (counter) {
      values_[index] = load(counter);
      const bool per_lane = is_varying(index) || !is_uniform(op.operands[1]);
      goes_on = b_.CreateICmpSLT(bound(index, per_lane), bound(op.operands[1], per_lane));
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
    continue_at(std::exchange(loop.next, copy + 1 < copies ? new_block() : nullptr));
    if (counter)
      b_.CreateStore(b_.CreateAdd(values_[index], llvm::ConstantInt::get(counter->getAllocatedType(), 1)), counter);
  }
  llvm::Instruction *back = b_.CreateBr(head);
  if (takes_leftovers(op))
    forbid_unrolling(*back);
  b_.SetInsertPoint(loop.exit);
}

void Lowering::forbid_unrolling(llvm::Instruction &back_edge) {
  llvm::LLVMContext &context = back_edge.getContext();
  llvm::MDNode *wish = llvm::MDNode::get(context, llvm::MDString::get(context, "llvm.loop.unroll.disable"));
  llvm::MDNode *loop = llvm::MDNode::getDistinct(context, {nullptr, wish});
  loop->replaceOperandWith(0, loop);
  back_edge.setMetadata(llvm::LLVMContext::MD_loop, loop);
}

void Lowering::forbid_unrolling(llvm::Value *end_of_count) {
  forbid_unrolling(*llvm::cast<llvm::PHINode>(end_of_count)->getIncomingBlock(1)->getTerminator());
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
  // It is masked if it has a `limit`.
  const auto step = [&](llvm::Value *first, llvm::Value *limit) {
    const llvm::SaveAndRestore outer_mask(mask_);
    const llvm::SaveAndRestore<llvm::Value *> outer_lanes(lanes_in_loop_, b_.getInt64(width()));
    if (limit) {
      lanes_in_loop_ =
          b_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, b_.CreateSub(limit, first), b_.getInt64(width()));
      mask_ = first_lanes(lanes_in_loop_);
    }
    values_[loop.blocks[0][loop.value - 1]] = first;
    emit_iteration(loop);
    prefetch_for(loop);
    after_each();
    return b_.CreateAdd(first, like(first, width()));
  };
  // A body with loops of its own hardly notices a mask, and one copy of it compiles twice as fast.
  // So does a row's with calls of the math library.
  if (width() == 1 || holds_loop(f_, loop) || (is_in_row_ && calls_library(f_, loop))) {
    count(begin, end, [&](llvm::Value *first) { return step(first, width() > 1 ? end : nullptr); });
    return;
  }
  const auto whole_steps = [&](llvm::Value *first) {
    llvm::Value *last = b_.CreateSub(end, b_.getInt64(width() - 1));
    return count(first, last, [&](llvm::Value *next) { return step(next, nullptr); });
  };
  if (llvm::Value *head = lanes_before_alignment(loop, begin, end)) {
    // One copy of the masked step serves both ends.
    llvm::Value *aligned = b_.CreateAdd(begin, head);
    count(begin, end, [&](llvm::Value *first) {
      llvm::AllocaInst *next = local(b_.getInt64Ty());
      b_.CreateStore(first, next);
      llvm::Value *is_head = b_.CreateICmpSLT(first, aligned);
      guarded(b_.CreateNot(is_head), false, [&] { b_.CreateStore(whole_steps(first), next); });
      llvm::Value *limit = b_.CreateSelect(is_head, aligned, end);
      guarded(b_.CreateICmpSLT(load(next), limit), false, [&] { step(load(next), limit); });
      return limit;
    });
    return;
  }
  const bool always_has_tail = is_in_row_ && can_run_idle(loop);
  end = b_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, end, begin);
  llvm::Value *tail = whole_steps(begin);
  guarded(always_has_tail ? nullptr : b_.CreateICmpSLT(tail, end), false, [&] { step(tail, end); });
}

bool Lowering::can_run_idle(const Op &loop) const {
  const Block &body = loop.blocks[0];
  const auto goes_backwards = [&](const Op &access) {
    const Id offset = access.operands[1];
    return lanes_->spread(offset) == Spread::linear &&
           lanes_->offsets(offset).back() == (1 - width()) * size_of(access.type);
  };
  return body.size() <= most_harmless_operations && std::ranges::all_of(body, [&](Id id) {
           const Op &op = f_[id];
           // An empty std::vector has no address, and even an idle access of an unmapped page is slow.
           if (op.is_access())
             return op.code != Code::atomic && f_[op.operands[0]].code == Code::input &&
                    (form_of(op, lanes_) == AccessForm::contiguous || goes_backwards(op));
           return op.code == Code::contribute ? f_[op.operands[0]].commutative : is_harmless({&id, 1});
         });
}

llvm::Value *Lowering::count(llvm::Value *begin, llvm::Value *end,
                             llvm::function_ref<llvm::Value *(llvm::Value *)> body) {
  llvm::BasicBlock *before = b_.GetInsertBlock();
  llvm::BasicBlock *inside = new_block();
  llvm::BasicBlock *after = new_block();
  b_.CreateCondBr(b_.CreateICmpSLT(begin, end), inside, after);
  b_.SetInsertPoint(inside);
  llvm::PHINode *counter = b_.CreatePHI(begin->getType(), 2);
  llvm::Value *next = body(counter);
  llvm::BasicBlock *latch = b_.GetInsertBlock();
  b_.CreateCondBr(b_.CreateICmpSLT(next, end), inside, after);
  b_.SetInsertPoint(after);
  llvm::PHINode *last = b_.CreatePHI(begin->getType(), 2);
  for (llvm::PHINode *phi : {counter, last}) {
    phi->addIncoming(begin, before);
    phi->addIncoming(next, latch);
  }
  return last;
}

llvm::Value *Lowering::current_mask() {
  return mask_ ? mask_ : llvm::ConstantInt::getTrue(type_of(Scalar::boolean, width()));
}

llvm::Value *Lowering::first_lanes(llvm::Value *number) {
  // Counted in lanes as narrow as the data usually is, so that the comparison is one instruction.
  const Scalar narrow = width() * 4 <= register_bytes(program_.target) ? Scalar::i32 : Scalar::i8;
  return b_.CreateICmpSLT(lane_numbers(narrow), b_.CreateVectorSplat(width(), b_.CreateTrunc(number, type_of(narrow))));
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
