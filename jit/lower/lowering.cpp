// Values, variables and checks.

#include "jit/lower/lowering.h"

#include <llvm/IR/MDBuilder.h>

#include <algorithm>

namespace ravel::jit {
namespace {

/// With more inputs than this, holding them all in registers would only spill them, so each use loads its own.
constexpr std::size_t most_held_inputs = 48;

bool holds_words(const Program &program, const LaunchValues *values) {
  return program.function.inputs.size() + (values ? values->size() : 0) <= most_held_inputs;
}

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

} // namespace

Lowering::Lowering(const Program &program, const TargetHooks &hooks, llvm::Function &function)
    : program_(program), f_(program.function), hooks_(hooks), function_(function), b_(function.getContext()),
      values_(f_.ops.size()) {
  b_.SetInsertPoint(new_block());
  if (program.options.floats == Floats::fast_math) {
    // Not the flags that assume away NaN and infinity: those make a wrong guess undefined, even in an index.
    llvm::FastMathFlags flags = llvm::FastMathFlags::getFast();
    flags.setNoNaNs(false);
    flags.setNoInfs(false);
    b_.setFastMathFlags(flags);
  }
}

void Lowering::emit(Id id, const Op &op) {
  if (op.can_fail())
    return emit_check(id, op);
  if (const LaunchValues *given = hooks_.launch_values(); given && given->is_computed(id)) {
    if (given->position(id) && holds_words(program_, given))
      values_[id] = scalar(id);
    return;
  }
  switch (op.code) {
  case Code::constant:
  case Code::index:
  case Code::operand:
  case Code::reduction:
  case Code::yield: return;
  case Code::input:
    if (holds_words(program_, hooks_.launch_values()))
      values_[id] = scalar(id);
    return;
  case Code::variable: {
    llvm::AllocaInst *variable = local(type_of(op.type, is_varying(id) ? width() : 1));
    b_.CreateStore(llvm::Constant::getNullValue(variable->getAllocatedType()), variable);
    values_[id] = variable;
    declared_under_[id] = mask_;
    return;
  }
  case Code::get: values_[id] = load(llvm::cast<llvm::AllocaInst>(values_[op.operands[0]])); return;
  case Code::set: {
    const Id variable = op.operands[0];
    llvm::Value *stored = value(op.operands[1], is_varying(variable));
    if (is_varying(variable) && declared_under_[variable] != mask_ && !lanes_->may_change_idle_lanes(id))
      blend(llvm::cast<llvm::AllocaInst>(values_[variable]), stored);
    else
      b_.CreateStore(stored, values_[variable]);
    return;
  }
  case Code::if_: return emit_if(op);
  case Code::for_:
  case Code::loop: return emit_loop(op);
  case Code::scope: return emit_iteration(op);
  case Code::parallel:
    return op.role == Role::threads ? emit_thread(op)
           : hooks_.blocks()        ? emit_row(id, op)
                                    : emit_inner_parallel(id, op);
  case Code::barrier: return emit_barrier();
  case Code::shuffle:
  case Code::ballot: values_[id] = warp_operation(op); return;
  case Code::guarded: values_[id] = value(op.operands[0], is_varying(id)); return;
  case Code::break_:
  case Code::continue_: return emit_exit(op);
  case Code::contribute: {
    std::vector<llvm::Value *> leaves;
    for (const Id leaf : std::span(op.operands).subspan(1))
      leaves.push_back(value(leaf, width() > 1));
    return accumulate(accumulators_.at(op.operands[0]), leaves, mask_);
  }
  default: break;
  }

  llvm::SmallVector<llvm::Value *, 3> operands;
  for (const Id operand : op.operands)
    operands.push_back(value(operand, is_varying(id)));
  if (op.code != Code::elementary) {
    values_[id] = arithmetic(b_, hooks_, op.code, op.type, f_[op.operands.back()].type, operands);
    return;
  }
  if (!op.calls_library()) {
    values_[id] = hooks_.reciprocal_root(b_, operands[0]);
    return;
  }
  // What idle lanes hold could send the library down a slow path.
  for (llvm::Value *&operand : operands)
    if (mask_ && is_varying(id))
      operand = b_.CreateSelect(mask_, operand, llvm::ConstantFP::get(operand->getType(), 0.5));
  values_[id] = hooks_.math(b_, elementary_names[op.value], operands);
}

llvm::Value *Lowering::ends_are_in_range(const Op &check) {
  const Id index = check.operands[0];
  if (check.code != Code::check_index || !lanes_ || lanes_->spread(index) != Spread::linear ||
      !is_uniform(check.operands[1]) || !lanes_in_loop_)
    return nullptr;
  const std::vector<std::int64_t> &offsets = lanes_->offsets(index);
  const std::int64_t step = offsets[1];
  if (step != static_cast<std::int32_t>(step))
    return nullptr;
  for (int lane = 0; lane < width(); ++lane)
    if (offsets[lane] != lane * step)
      return nullptr;
  llvm::Value *last =
      b_.CreateAdd(scalar(index), b_.CreateMul(b_.CreateSub(lanes_in_loop_, b_.getInt64(1)), b_.getInt64(step)));
  return b_.CreateICmpULT(b_.CreateBinaryIntrinsic(llvm::Intrinsic::umax, scalar(index), last),
                          scalar(check.operands[1]));
}

void Lowering::emit_check(Id id, const Op &op) {
  llvm::BasicBlock *passed = new_block();
  if (llvm::Value *is_clear = ends_are_in_range(op)) {
    llvm::BasicBlock *in_doubt = new_block();
    b_.CreateCondBr(is_clear, passed, in_doubt, llvm::MDBuilder(b_.getContext()).createLikelyBranchWeights());
    b_.SetInsertPoint(in_doubt);
  }
  const bool per_lane = !std::ranges::all_of(op.operands, [&](Id operand) { return is_uniform(operand); });
  llvm::Value *first = value(op.operands.front(), per_lane);
  llvm::Value *second =
      op.operands.size() > 1 ? value(op.operands[1], per_lane) : llvm::Constant::getNullValue(first->getType());
  llvm::Value *fails = failure_of(b_, op, f_[op.operands.front()].type, first, second);
  if (per_lane)
    fails = both(mask_, fails);
  llvm::BasicBlock *failed = new_block();
  b_.CreateCondBr(any(fails), failed, passed, llvm::MDBuilder(b_.getContext()).createUnlikelyBranchWeights());

  b_.SetInsertPoint(failed);
  llvm::Value *record = word_at(failure_word, b_.getInt64(0));
  llvm::Value *claim = b_.CreateAtomicCmpXchg(record, b_.getInt64(0), b_.getInt64(id + std::uint64_t{1}),
                                              llvm::Align(8), llvm::AtomicOrdering::Monotonic,
                                              llvm::AtomicOrdering::Monotonic, hooks_.atomic_scope(b_.getContext()));
  if (op.operands.size() > 1 || op.code == Code::check_fit)
    guarded(b_.CreateExtractValue(claim, 1), false, [&] {
      llvm::Value *lane =
          per_lane ? b_.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, mask_bits(fails), b_.getTrue()) : nullptr;
      for (const auto &[position, detail] : {std::pair(1, first), std::pair(2, second)})
        store_word(b_.CreateConstGEP1_64(b_.getInt64Ty(), record, position),
                   lane ? b_.CreateExtractElement(detail, lane) : detail, Scalar::i64);
    });
  if (has_failed_)
    b_.CreateStore(b_.getTrue(), has_failed_);
  b_.CreateBr(after_failure_);

  b_.SetInsertPoint(passed);
  values_[id] = value(op.operands.front(), is_varying(op.operands.front()));
}

llvm::Value *Lowering::scalar(Id id) {
  const Op &op = f_[id];
  if (op.code == Code::constant)
    return constant_of(b_.getContext(), op.type, op.value);
  if (op.code == Code::input && !values_[id])
    return word(program_.first_input() + static_cast<int>(op.value), op.type);
  if (const LaunchValues *given = hooks_.launch_values(); given && given->is_computed(id) && !values_[id])
    return word(program_.word_count() + *given->position(id), op.type);
  return values_[id];
}

llvm::Value *Lowering::vector(Id id) {
  if (is_varying(id))
    return values_[id];
  llvm::Value *same = b_.CreateVectorSplat(width(), scalar(id));
  if (is_uniform(id))
    return same;
  const std::vector<std::int64_t> &offsets = lanes_->offsets(id);
  return b_.CreateAdd(
      same, llvm::ConstantDataVector::get(b_.getContext(), std::vector<std::uint64_t>(offsets.begin(), offsets.end())));
}

llvm::AllocaInst *Lowering::local(llvm::Type *type) {
  llvm::BasicBlock &entry = function_.getEntryBlock();
  return Builder(&entry, entry.begin()).CreateAlloca(type);
}

void Lowering::blend(llvm::AllocaInst *local, llvm::Value *value) {
  b_.CreateStore(mask_ ? b_.CreateSelect(mask_, value, load(local)) : value, local);
}

llvm::Value *Lowering::lane_numbers(Scalar type) {
  std::vector<llvm::Constant *> numbers(width());
  for (int lane = 0; lane < width(); ++lane)
    numbers[lane] = constant_of(b_.getContext(), type, lane);
  return llvm::ConstantVector::get(numbers);
}

} // namespace ravel::jit
