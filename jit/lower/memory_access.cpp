// Reads, writes and atomic updates of the arguments' data.

#include "jit/lower/lowering.h"
#include "jit/lower/wide_access.h"

#include <llvm/Analysis/VectorUtils.h>

#include <algorithm>

namespace ravel::jit {
namespace {

std::optional<llvm::AtomicRMWInst::BinOp> native_atomic(Code code, Scalar type) {
  using Native = llvm::AtomicRMWInst;
  if (is_float(type))
    return code == Code::add ? std::optional(Native::FAdd) : std::nullopt;
  switch (code) {
  case Code::add: return Native::Add;
  case Code::bit_and: return Native::And;
  case Code::bit_or: return Native::Or;
  case Code::bit_xor: return Native::Xor;
  case Code::min: return is_signed(type) ? Native::Min : Native::UMin;
  case Code::max: return is_signed(type) ? Native::Max : Native::UMax;
  default: return std::nullopt;
  }
}

} // namespace

void Lowering::emit_access(Id id, const Op &op, const AccessGroups &groups) {
  if (op.code == Code::atomic)
    return emit_atomic(op);
  const std::vector<Id> *group = groups.group_of(id);
  if (!group)
    return op.code == Code::write ? emit_write(op) : emit_read(id, op);
  if (id != (op.code == Code::write ? group->back() : group->front()) || emit_group(*group))
    return;
  for (const Id member : *group)
    op.code == Code::write ? emit_write(f_[member]) : emit_read(member, f_[member]);
}

void Lowering::emit_read(Id id, const Op &op) {
  const bool is_scalar = is_uniform(op.operands[0]) && is_uniform(op.operands[1]);
  llvm::Type *type = memory_type(op.type, is_scalar ? 1 : width());
  llvm::Value *idle = llvm::Constant::getNullValue(type);
  llvm::Instruction *loaded = nullptr;
  if (!is_scalar && !is_contiguous(op, *lanes_)) {
    loaded = b_.CreateMaskedGather(type, address(op, true), alignment(op.type), mask_, idle);
  } else if (!is_scalar && mask_) {
    loaded = b_.CreateMaskedLoad(type, address(op, false), alignment(op.type), mask_, idle);
  } else {
    loaded = b_.CreateAlignedLoad(type, address(op, false), alignment(op.type));
    if (op.code == Code::read_fixed)
      loaded->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(b_.getContext(), {}));
  }
  values_[id] = from_memory(loaded, op.type);
}

void Lowering::emit_write(const Op &op) {
  const bool is_scalar = std::ranges::all_of(op.operands, [&](Id operand) { return is_uniform(operand); });
  llvm::Value *stored = to_memory(value(op.operands[2], !is_scalar), op.type);
  if (!is_scalar && !is_contiguous(op, *lanes_))
    b_.CreateMaskedScatter(stored, address(op, true), alignment(op.type), mask_);
  else if (!is_scalar && mask_)
    b_.CreateMaskedStore(stored, address(op, false), alignment(op.type), mask_);
  else
    b_.CreateAlignedStore(stored, address(op, false), alignment(op.type));
}

/// False, with nothing emitted, if gathers or scatters are the better way.
bool Lowering::emit_group(const std::vector<Id> &members) {
  const Op &first = f_[members.front()];
  const int size = size_of(first.type);
  const int per_register = std::min(width(), register_bytes(program_.target) / size);
  const auto field_of = [&](Id member) { return (f_[member].value - first.value) / size; };
  std::vector<std::int64_t> fields;
  fields.reserve(members.size());
  for (const Id member : members)
    fields.push_back(field_of(member));
  std::ranges::sort(fields);
  fields.erase(std::unique(fields.begin(), fields.end()), fields.end());
  const auto position_of = [&](Id member) {
    return std::ranges::lower_bound(fields, field_of(member)) - fields.begin();
  };

  llvm::IntegerType *element = b_.getIntNTy(8 * size);
  llvm::Type *whole = llvm::FixedVectorType::get(element, width());
  std::vector<std::vector<llvm::Value *>> loaded(fields.size());
  for (int lane = 0; lane < width(); lane += per_register) {
    const auto slice = [&](llvm::Value *all) {
      return per_register == width() ? all
                                     : b_.CreateShuffleVector(all, llvm::createSequentialMask(lane, per_register, 0));
    };
    std::vector<std::int64_t> offsets(per_register);
    for (int i = 0; i < per_register; ++i)
      offsets[i] = lanes_->offsets(first.operands[1])[lane + i] / size;
    WideAccess access(b_, element, address(first, false), fields, std::move(offsets), mask_ ? slice(mask_) : nullptr);
    if (lane == 0 && !access.is_worthwhile())
      return false;
    std::vector<llvm::Value *> values =
        first.code == Code::write ? std::vector<llvm::Value *>(fields.size()) : access.load();
    if (first.code == Code::write) {
      for (const Id member : members)
        values[position_of(member)] =
            slice(b_.CreateBitCast(to_memory(vector(f_[member].operands[2]), f_[member].type), whole));
      access.store(values);
    }
    for (std::size_t field = 0; field < fields.size(); ++field)
      loaded[field].push_back(values[field]);
  }
  for (const Id member : members)
    if (const Op &op = f_[member]; op.code != Code::write) {
      const std::vector<llvm::Value *> &parts = loaded[position_of(member)];
      llvm::Value *bits = parts.size() == 1 ? parts.front() : llvm::concatenateVectors(b_, parts);
      values_[member] = from_memory(b_.CreateBitCast(bits, memory_type(op.type, width())), op.type);
    }
  return true;
}

void Lowering::emit_atomic(const Op &op) {
  if (width() == 1)
    return emit_scalar_atomic(op, address(op, false), scalar(op.operands[2]));
  llvm::Value *addresses = address(op, true);
  llvm::Value *operands = vector(op.operands[2]);
  count(b_.getInt64(0), b_.getInt64(width()), [&](llvm::Value *lane) {
    llvm::Value *bits = mask_ ? b_.CreateLShr(b_.CreateZExt(mask_bits(mask_), b_.getInt64Ty()), lane) : nullptr;
    guarded(bits ? b_.CreateTrunc(bits, b_.getInt1Ty()) : nullptr, false, [&] {
      emit_scalar_atomic(op, b_.CreateExtractElement(addresses, lane), b_.CreateExtractElement(operands, lane));
    });
    return b_.CreateAdd(lane, b_.getInt64(1));
  });
}

void Lowering::emit_scalar_atomic(const Op &op, llvm::Value *address, llvm::Value *operand) {
  // x86 is atomic at any alignment, and LLVM would call a library if it were told the truth about packed data.
  const llvm::Align natural(size_of(op.type));
  const llvm::SyncScope::ID scope = hooks_.atomic_scope(b_.getContext());
  constexpr auto relaxed = llvm::AtomicOrdering::Monotonic;
  Code combine = op.combine;
  if (combine == Code::sub) {
    operand = arithmetic(b_, hooks_, Code::neg, op.type, op.type, operand);
    combine = Code::add;
  }
  const auto by_swapping = [&] {
    llvm::Type *bits = b_.getIntNTy(bits_of(op.type));
    llvm::LoadInst *seen = b_.CreateAlignedLoad(bits, address, natural);
    seen->setAtomic(relaxed, scope);
    llvm::BasicBlock *retry = new_block();
    continue_at(retry);
    llvm::PHINode *old = b_.CreatePHI(bits, 2);
    old->addIncoming(seen, seen->getParent());
    llvm::Value *changed =
        arithmetic(b_, hooks_, combine, op.type, op.type, {b_.CreateBitCast(old, operand->getType()), operand});
    llvm::Value *swap =
        b_.CreateAtomicCmpXchg(address, old, b_.CreateBitCast(changed, bits), natural, relaxed, relaxed, scope);
    old->addIncoming(b_.CreateExtractValue(swap, 0), b_.GetInsertBlock());
    llvm::BasicBlock *done = new_block();
    b_.CreateCondBr(b_.CreateExtractValue(swap, 1), done, retry);
    b_.SetInsertPoint(done);
  };
  const std::optional<llvm::AtomicRMWInst::BinOp> native = native_atomic(combine, op.type);
  if (!native)
    return by_swapping();
  llvm::Value *is_exact = nullptr;
  if (op.type == Scalar::f32 && hooks_.atomic_add_flushes_subnormals()) {
    // Beside an operand this large a subnormal is lost in rounding anyway, and no sum is subnormal.
    is_exact = b_.CreateFCmpUGE(b_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, operand),
                                llvm::ConstantFP::get(operand->getType(), 0x1p-100));
    guarded(b_.CreateNot(is_exact), false, by_swapping);
  }
  guarded(is_exact, false,
          [&] { b_.CreateAtomicRMW(*native, address, to_memory(operand, op.type), natural, relaxed, scope); });
}

llvm::Value *Lowering::address(const Op &op, bool for_each_lane) {
  llvm::Value *base = value(op.operands[0], for_each_lane && !is_uniform(op.operands[0]));
  llvm::Value *pointer = b_.CreateIntToPtr(base, base->getType()->getWithNewType(b_.getPtrTy(hooks_.address_space())));
  pointer = b_.CreatePtrAdd(pointer, value(op.operands[1], for_each_lane));
  return op.value == 0 ? pointer : b_.CreatePtrAdd(pointer, b_.getInt64(op.value));
}

llvm::Align Lowering::alignment(Scalar type) const {
  return llvm::Align(hooks_.allows_packed_data() ? 1 : size_of(type));
}

llvm::Value *Lowering::to_memory(llvm::Value *value, Scalar type) {
  return type == Scalar::boolean ? b_.CreateZExt(value, value->getType()->getWithNewBitWidth(8)) : value;
}

llvm::Value *Lowering::from_memory(llvm::Value *value, Scalar type) {
  return type == Scalar::boolean ? b_.CreateIsNotNull(value) : value;
}

} // namespace ravel::jit
