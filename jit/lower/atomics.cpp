// Updates of places that other iterations may reach too.

#include "jit/lower/lowering.h"

namespace ravel::jit {
namespace {

constexpr auto relaxed = llvm::AtomicOrdering::Monotonic;

std::optional<llvm::AtomicRMWInst::BinOp> native_atomic(Code code, Scalar type) {
  using Native = llvm::AtomicRMWInst;
  if (is_float(type))
    return code == Code::add && !is_half(type) ? std::optional(Native::FAdd) : std::nullopt;
  switch (code) {
  case Code::add: return Native::Add;
  case Code::bit_and: return Native::And;
  case Code::bit_or: return Native::Or;
  case Code::bit_xor: return Native::Xor;
  case Code::min: return is_signed(type) ? Native::Min : Native::UMin;
  case Code::max: return is_signed(type) ? Native::Max : Native::UMax;
  case Code::set: return Native::Xchg;
  default: return std::nullopt;
  }
}

} // namespace

void Lowering::emit_atomic(Id id, const Op &op) {
  if (!hooks_.may_run_alone() || f_.is_shared(op.path) || op.fetches) {
    const bool runs_whole_block = !hooks_.blocks();
    values_[id] = update_each_lane(op, runs_whole_block && f_.is_shared(op.path));
    return;
  }
  llvm::Value *is_alone = word(alone_word, Scalar::boolean);
  guarded(is_alone, false, [&] { update_each_lane(op, true); });
  guarded(b_.CreateNot(is_alone), false, [&] { update_each_lane(op, false); });
}

llvm::Value *Lowering::update_each_lane(const Op &op, bool is_alone) {
  std::vector<llvm::Value *> operands;
  for (const Id operand : std::span(op.operands).subspan(2))
    operands.push_back(value(operand, width() > 1));
  llvm::Value *addresses = address(op, width() > 1);
  if (width() == 1)
    return emit_scalar_atomic(op, addresses, operands, is_alone);
  // A plain update of a spare place costs an idle lane less than a branch would.
  if (is_alone && mask_) {
    llvm::AllocaInst *spare = local(b_.getInt64Ty());
    b_.CreateStore(b_.getInt64(0), spare);
    addresses = b_.CreateSelect(mask_, addresses, b_.CreateVectorSplat(width(), spare));
  }
  const auto table_of = [&](llvm::Value *vector) {
    llvm::AllocaInst *table = local(vector->getType());
    b_.CreateStore(vector, table);
    return table;
  };
  const auto slot = [&](llvm::AllocaInst *table, llvm::Value *lane) {
    return b_.CreateGEP(table->getAllocatedType()->getScalarType(), table, lane);
  };
  std::vector tables{table_of(addresses)};
  for (llvm::Value *operand : operands)
    tables.push_back(table_of(to_memory(operand, op.type)));
  llvm::AllocaInst *old = op.fetches ? table_of(llvm::Constant::getNullValue(memory_type(op.type, width()))) : nullptr;
  const auto update = [&](llvm::Value *lane) {
    llvm::Value *bits =
        mask_ && !is_alone ? b_.CreateLShr(b_.CreateZExt(mask_bits(mask_), b_.getInt64Ty()), lane) : nullptr;
    guarded(bits ? b_.CreateTrunc(bits, b_.getInt1Ty()) : nullptr, false, [&] {
      for (std::size_t i = 0; i < operands.size(); ++i)
        operands[i] = from_memory(b_.CreateLoad(memory_type(op.type, 1), slot(tables[i + 1], lane)), op.type);
      llvm::Value *fetched =
          emit_scalar_atomic(op, b_.CreateLoad(b_.getPtrTy(), slot(tables[0], lane)), operands, is_alone);
      if (old)
        b_.CreateStore(to_memory(fetched, op.type), slot(old, lane));
    });
  };
  const int at_once = is_alone ? std::min(width(), 4) : 1;
  count(b_.getInt64(0), b_.getInt64(width()), [&](llvm::Value *first) {
    for (int lane = 0; lane < at_once; ++lane)
      update(b_.CreateAdd(first, b_.getInt64(lane)));
    return b_.CreateAdd(first, b_.getInt64(at_once));
  });
  return old ? from_memory(load(old), op.type) : nullptr;
}

llvm::Value *Lowering::emit_scalar_atomic(const Op &op, llvm::Value *address, llvm::ArrayRef<llvm::Value *> operands,
                                          bool is_alone) {
  // x86 is atomic at any alignment, and LLVM would call a library if it were told the truth about packed data.
  const llvm::Align natural(size_of(op.type));
  const llvm::SyncScope::ID scope = hooks_.atomic_scope(b_.getContext());
  const auto bits_in = [&](llvm::Value *value) {
    return b_.CreateBitCast(to_memory(value, op.type), b_.getIntNTy(bits_of(op.type)));
  };
  const Code combine = op.combine == Code::sub ? Code::add : op.combine;
  llvm::Value *operand =
      op.combine == Code::sub ? arithmetic(b_, hooks_, Code::neg, op.type, op.type, operands) : operands.back();
  const auto change = [&](llvm::Value *old) {
    return combine == Code::set ? operand
           : combine == Code::select
               ? b_.CreateSelect(b_.CreateICmpEQ(bits_in(old), bits_in(operands[0])), operand, old)
               : arithmetic(b_, hooks_, combine, op.type, op.type, {old, operand});
  };
  if (is_alone) {
    llvm::Value *old = from_memory(b_.CreateAlignedLoad(memory_type(op.type, 1), address, natural), op.type);
    b_.CreateAlignedStore(to_memory(change(old), op.type), address, natural);
    return old;
  }
  if (combine == Code::select) {
    llvm::Value *swap =
        b_.CreateAtomicCmpXchg(address, bits_in(operands[0]), bits_in(operand), natural, relaxed, relaxed, scope);
    return from_memory(b_.CreateBitCast(b_.CreateExtractValue(swap, 0), memory_type(op.type, 1)), op.type);
  }
  const std::optional<llvm::AtomicRMWInst::BinOp> native = native_atomic(combine, op.type);
  if (!native)
    return update_by_swapping(op, address, change);
  const auto natively = [&] {
    return from_memory(b_.CreateAtomicRMW(*native, address, to_memory(operand, op.type), natural, relaxed, scope),
                       op.type);
  };
  if (op.type != Scalar::f32 || !hooks_.atomic_add_flushes_subnormals() || f_.is_shared(op.path))
    return natively();
  // Beside an operand this large a subnormal is lost in rounding anyway, and no sum is subnormal.
  llvm::Value *is_exact = b_.CreateFCmpUGE(b_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, operand),
                                           llvm::ConstantFP::get(operand->getType(), 0x1p-100));
  llvm::AllocaInst *old = local(operand->getType());
  guarded(b_.CreateNot(is_exact), false, [&] { b_.CreateStore(update_by_swapping(op, address, change), old); });
  guarded(is_exact, false, [&] { b_.CreateStore(natively(), old); });
  return load(old);
}

llvm::Value *Lowering::update_by_swapping(const Op &op, llvm::Value *address,
                                          llvm::function_ref<llvm::Value *(llvm::Value *)> change) {
  const llvm::Align natural(size_of(op.type));
  const llvm::SyncScope::ID scope = hooks_.atomic_scope(b_.getContext());
  llvm::Type *bits = b_.getIntNTy(bits_of(op.type));
  llvm::LoadInst *first = b_.CreateAlignedLoad(bits, address, natural);
  first->setAtomic(relaxed, scope);
  llvm::BasicBlock *retry = new_block();
  continue_at(retry);
  llvm::PHINode *seen = b_.CreatePHI(bits, 2);
  seen->addIncoming(first, first->getParent());
  llvm::Value *old = from_memory(b_.CreateBitCast(seen, memory_type(op.type, 1)), op.type);
  llvm::Value *changed = b_.CreateBitCast(to_memory(change(old), op.type), bits);
  llvm::Value *swap = b_.CreateAtomicCmpXchg(address, seen, changed, natural, relaxed, relaxed, scope);
  seen->addIncoming(b_.CreateExtractValue(swap, 0), b_.GetInsertBlock());
  llvm::BasicBlock *done = new_block();
  b_.CreateCondBr(b_.CreateExtractValue(swap, 1), done, retry);
  b_.SetInsertPoint(done);
  return old;
}

} // namespace ravel::jit
