// Values and variables.

#include "jit/lower/lowering.h"

namespace ravel::jit {
namespace {

/// With more inputs than this, holding them all in registers would only spill them, so each use loads its own.
constexpr std::size_t most_held_inputs = 48;

bool holds_words(const Program &program, const LaunchValues *values) {
  return program.function.inputs.size() + (values ? values->size() : 0) <= most_held_inputs;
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
      values_[id] = held(id);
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
      values_[id] = held(id);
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
    return op.role == Role::threads  ? emit_thread(op)
           : hooks_.group_size() > 1 ? emit_row(id, op)
                                     : emit_inner_parallel(id, op);
  case Code::barrier: return emit_barrier();
  case Code::shuffle:
  case Code::ballot: values_[id] = warp_operation(op); return;
  case Code::guarded: values_[id] = is_varying(id) ? vector(op.operands[0]) : narrowest(op.operands[0]); return;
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
  const bool is_narrow = works_on_halves(id);
  for (const Id operand : op.operands)
    operands.push_back(is_narrow ? narrowest(operand) : value(operand, is_varying(id)));
  if (is_narrow || (op.code == Code::cast && fits(id))) {
    values_[id] = arithmetic(b_, hooks_, op.code, fits(id) ? Scalar::i32 : op.type,
                             is_narrow ? Scalar::i32 : f_[op.operands[0]].type, operands);
    return;
  }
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

llvm::Value *Lowering::scalar(Id id) {
  llvm::Value *value = held(id);
  return f_[id].type == Scalar::i64 && value->getType()->isIntegerTy(32) ? b_.CreateSExt(value, b_.getInt64Ty())
                                                                         : value;
}

llvm::Value *Lowering::held(Id id) {
  const Op &op = f_[id];
  const Scalar type = fits(id) ? Scalar::i32 : op.type;
  if (op.code == Code::constant)
    return constant_of(b_.getContext(), op.type, op.value);
  if (op.code == Code::input && !values_[id])
    return word(program_.first_input() + static_cast<int>(op.value), type);
  if (const LaunchValues *given = hooks_.launch_values(); given && given->is_computed(id) && !values_[id])
    return word(program_.word_count() + *given->position(id), type);
  return values_[id];
}

Scalar Lowering::counter_type(const Op &loop) const {
  return hooks_.narrow_values() && hooks_.narrow_values()->counts_in_halves(loop) ? Scalar::i32 : Scalar::i64;
}

llvm::Value *Lowering::extent_of(const Op &loop, std::int64_t axis) {
  return counter_type(loop) == Scalar::i32 ? low_half(loop.operands[axis]) : scalar(loop.operands[axis]);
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
