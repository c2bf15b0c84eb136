// Checks, and the record of the first that fails.

#include "jit/lower/lowering.h"

#include <llvm/IR/MDBuilder.h>

#include <algorithm>

namespace ravel::jit {
namespace {

/// `second` is zero for a check of one operand.
llvm::Value *failure_of(Builder &b, const Op &check, Scalar operand_type, llvm::Value *first, llvm::Value *second) {
  if (check.code != Code::check_fit)
    return check.code == Code::check_index    ? b.CreateICmpUGE(first, second)
           : check.code == Code::check_length ? b.CreateICmpNE(first, second)
                                              : b.CreateICmpEQ(first, second);
  const auto type = static_cast<Scalar>(check.value);
  const Wide low = std::max(lowest(type), lowest(operand_type));
  const Wide high = std::min(highest(type), highest(operand_type));
  const auto number = [&](Wide value) {
    return llvm::ConstantInt::get(first->getType(), static_cast<std::uint64_t>(value));
  };
  return b.CreateICmpUGT(b.CreateSub(first, number(low)), number(high - low));
}

/// By how much an index grows from each lane to the next, if that is one small number and the extent is uniform.
std::optional<std::int64_t> step_of_index(const Op &check, const Lanes *lanes) {
  const Id index = check.operands[0];
  if (check.code != Code::check_index || !lanes || lanes->spread(index) != Spread::linear ||
      !lanes->is_uniform(check.operands[1]))
    return std::nullopt;
  const std::vector<std::int64_t> &offsets = lanes->offsets(index);
  const std::int64_t step = offsets[1];
  if (step != static_cast<std::int32_t>(step))
    return std::nullopt;
  for (int lane = 0; lane < lanes->width(); ++lane)
    if (offsets[lane] != lane * step)
      return std::nullopt;
  return step;
}

} // namespace

void Lowering::emit_check(Id id, const Op &op) {
  llvm::MDBuilder weights(b_.getContext());
  llvm::BasicBlock *passed = new_block();
  const std::optional<std::int64_t> step = step_of_index(op, lanes_);
  const auto index_in = [&](llvm::Value *lane) {
    return b_.CreateAdd(scalar(op.operands[0]), b_.CreateMul(lane, b_.getInt64(*step)));
  };
  // If the first and the last lane are in range, so are those between.
  if (step && lanes_in_loop_) {
    llvm::Value *highest = b_.CreateBinaryIntrinsic(llvm::Intrinsic::umax, scalar(op.operands[0]),
                                                    index_in(b_.CreateSub(lanes_in_loop_, b_.getInt64(1))));
    llvm::BasicBlock *in_doubt = new_block();
    b_.CreateCondBr(b_.CreateICmpULT(highest, scalar(op.operands[1])), passed, in_doubt,
                    weights.createLikelyBranchWeights());
    b_.SetInsertPoint(in_doubt);
  }
  const bool per_lane = !std::ranges::all_of(op.operands, [&](Id operand) { return is_uniform(operand); });
  const auto operand = [&](std::size_t i) {
    return works_on_halves(id) ? low_half(op.operands[i]) : value(op.operands[i], per_lane);
  };
  llvm::Value *fails = nullptr;
  if (step == 1) {
    fails = lanes_out_of_range(scalar(op.operands[0]), scalar(op.operands[1]));
  } else {
    llvm::Value *first = operand(0);
    llvm::Value *second = op.operands.size() > 1 ? operand(1) : llvm::Constant::getNullValue(first->getType());
    fails = failure_of(b_, op, f_[op.operands[0]].type, first, second);
  }
  if (per_lane)
    fails = both(mask_, fails);
  llvm::BasicBlock *failed = new_block();
  b_.CreateCondBr(any(fails), failed, passed, weights.createUnlikelyBranchWeights());

  b_.SetInsertPoint(failed);
  hooks_.keep_apart(b_);
  const auto detail = [&](std::size_t i) -> llvm::Value * {
    if (i >= op.operands.size() || op.code == Code::assertion || op.code == Code::check_divisor)
      return b_.getInt64(0);
    if (is_uniform(op.operands[i]))
      return b_.CreateZExt(scalar(op.operands[i]), b_.getInt64Ty());
    llvm::Value *lane =
        b_.CreateZExt(b_.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, mask_bits(fails), b_.getTrue()), b_.getInt64Ty());
    return step ? index_in(lane) : b_.CreateZExt(b_.CreateExtractElement(operand(i), lane), b_.getInt64Ty());
  };
  leave_with_failure({b_.getInt64(id + std::uint64_t{1}), detail(0), detail(1)});

  b_.SetInsertPoint(passed);
  values_[id] = is_varying(op.operands[0]) ? vector(op.operands[0])
                : fits(id)                 ? low_half(op.operands[0])
                                           : held(op.operands[0]);
}

/// It compares numbers of lanes, since the indices themselves would fill up to eight registers.
llvm::Value *Lowering::lanes_out_of_range(llvm::Value *first_index, llvm::Value *extent) {
  const auto clamp = [&](llvm::Value *number, llvm::Value *low, llvm::Value *high) {
    return b_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, b_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, number, low),
                                    high);
  };
  llvm::Value *first = clamp(first_index, b_.getInt64(-width()), extent); // so that nothing overflows
  const auto lanes_below = [&](llvm::Value *index) {
    return first_lanes(clamp(b_.CreateSub(index, first), b_.getInt64(0), b_.getInt64(width())));
  };
  llvm::Value *are_negative = lanes_below(b_.getInt64(0));
  return b_.CreateOr(are_negative, b_.CreateNot(lanes_below(extent)));
}

void Lowering::leave_with_failure(const std::array<llvm::Value *, 3> &failure) {
  if (has_failed_)
    b_.CreateStore(b_.getTrue(), has_failed_);
  llvm::BasicBlock *from = b_.GetInsertBlock();
  llvm::BasicBlock *&recorder = recorders_[after_failure_];
  if (!recorder) {
    const llvm::IRBuilderBase::InsertPointGuard here(b_);
    b_.SetInsertPoint(recorder = new_block());
    std::array<llvm::Value *, 3> words{};
    for (llvm::Value *&each : words)
      each = b_.CreatePHI(b_.getInt64Ty(), 0);
    llvm::Value *record = word_at(failure_word, b_.getInt64(0));
    constexpr auto relaxed = llvm::AtomicOrdering::Monotonic;
    llvm::Value *claim = b_.CreateAtomicCmpXchg(record, b_.getInt64(0), words[0], llvm::Align(8), relaxed, relaxed,
                                                hooks_.atomic_scope(b_.getContext()));
    guarded(b_.CreateExtractValue(claim, 1), false, [&] {
      for (const int position : {1, 2})
        store_word(b_.CreateConstGEP1_64(b_.getInt64Ty(), record, position), words[position], Scalar::i64);
    });
    b_.CreateBr(after_failure_);
  }
  for (auto [phi, number] : llvm::zip(recorder->phis(), failure))
    phi.addIncoming(number, from);
  b_.CreateBr(recorder);
}

void Lowering::poll_interrupt() {
  if (!hooks_.polls_interrupt())
    return;
  // Volatile, so that it stays inside the loop.
  llvm::LoadInst *flag =
      b_.CreateAlignedLoad(b_.getInt8Ty(), word_at(interrupt_word, b_.getInt64(0)), llvm::Align(1), true);
  llvm::BasicBlock *stops = new_block();
  llvm::BasicBlock *goes_on = new_block();
  b_.CreateCondBr(b_.CreateIsNotNull(flag), stops, goes_on,
                  llvm::MDBuilder(b_.getContext()).createUnlikelyBranchWeights());
  b_.SetInsertPoint(stops);
  leave_with_failure({b_.getInt64(Failure::interrupted), b_.getInt64(0), b_.getInt64(0)});
  b_.SetInsertPoint(goes_on);
}

} // namespace ravel::jit
