// Reads and writes of the arguments' data.

#include "jit/lower/lowering.h"
#include "jit/lower/wide_access.h"

#include <llvm/Analysis/VectorUtils.h>

namespace ravel::jit {

void Lowering::emit_access(Id id, const Op &op, const AccessGroups &groups) {
  if (op.code == Code::atomic)
    return emit_atomic(id, op);
  const std::vector<Id> *group = groups.group_of(id);
  if (!group)
    return op.code == Code::write ? emit_write(op) : emit_read(id, op);
  if (id != (op.code == Code::write ? group->back() : group->front()) || emit_group(*group))
    return;
  for (const Id member : *group)
    op.code == Code::write ? emit_write(f_[member]) : emit_read(member, f_[member]);
}

void Lowering::emit_read(Id id, const Op &op) {
  if (lanes_ && is_read_of_bits(f_, op, *lanes_)) {
    values_[id] = read_bytes_of_bits(op);
    return;
  }
  const AccessForm form = form_of(op, lanes_);
  const bool is_scalar = form == AccessForm::uniform;
  llvm::Type *type = memory_type(fits(id) ? Scalar::i32 : op.type, is_scalar ? 1 : width());
  llvm::Value *idle = llvm::Constant::getNullValue(type);
  llvm::Instruction *loaded = nullptr;

  if (form == AccessForm::scattered && !mask_ && !is_in_row_) {
    // Separate loads overlap their cache misses better than a gather does, but their code is too long for short rows.
    llvm::Value *addresses = address(op, true);
    llvm::Value *all = idle;
    for (int lane = 0; lane < width(); ++lane) {
      llvm::Value *own =
          b_.CreateAlignedLoad(type->getScalarType(), b_.CreateExtractElement(addresses, lane), alignment(op.type));
      all = b_.CreateInsertElement(all, own, lane);
    }
    values_[id] = from_memory(all, op.type);
    return;
  }
  if (form == AccessForm::scattered) {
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
  const AccessForm form = form_of(op, lanes_);
  const bool is_scalar = form == AccessForm::uniform;
  llvm::Value *stored = to_memory(value(op.operands[2], !is_scalar), op.type);
  if (form == AccessForm::scattered)
    b_.CreateMaskedScatter(stored, address(op, true), alignment(op.type), mask_);
  else if (!is_scalar && mask_)
    b_.CreateMaskedStore(stored, address(op, false), alignment(op.type), mask_);
  else if (!is_scalar)
    store_vector(op, stored, address(op, false));
  else
    b_.CreateAlignedStore(stored, address(op, false), alignment(op.type));
}

/// False, with nothing emitted, if gathers or scatters are the better way.
bool Lowering::emit_group(const std::vector<Id> &members) {
  if (!lanes_) {
    emit_merged(members);
    return true;
  }
  const auto plan_from = [&](int lane) {
    return WidePlan(f_, members, *lanes_, register_bytes(program_.target), lane);
  };
  const WidePlan plan = plan_from(0);
  if (!plan.is_worthwhile())
    return false;
  const Op &first = f_[members.front()];
  const int per_register = static_cast<int>(plan.lanes.size());

  llvm::IntegerType *element = b_.getIntNTy(bits_of(first.type));
  llvm::Type *whole = llvm::FixedVectorType::get(element, width());
  std::vector<std::vector<llvm::Value *>> loaded(plan.fields.size());
  for (int lane = 0; lane < width(); lane += per_register) {
    const auto slice = [&](llvm::Value *all) {
      return per_register == width() ? all
                                     : b_.CreateShuffleVector(all, llvm::createSequentialMask(lane, per_register, 0));
    };
    WideAccess access(b_, element, plan.is_indexed ? slice(address(first, true)) : address(first, false),
                      lane == 0 ? plan : plan_from(lane), mask_ ? slice(mask_) : nullptr);
    std::vector<llvm::Value *> values =
        first.code == Code::write ? std::vector<llvm::Value *>(plan.fields.size()) : access.load();
    if (first.code == Code::write) {
      for (std::size_t i = 0; i < members.size(); ++i) {
        const Op &op = f_[members[i]];
        values[plan.field_of_member[i]] = slice(b_.CreateBitCast(to_memory(vector(op.operands[2]), op.type), whole));
      }
      access.store(values, [&](llvm::Value *all, llvm::Value *at) { store_vector(first, all, at); });
    }
    for (std::size_t field = 0; field < values.size(); ++field)
      loaded[field].push_back(values[field]);
  }
  for (std::size_t i = 0; i < members.size() && first.code != Code::write; ++i) {
    const Scalar type = f_[members[i]].type;
    const std::vector<llvm::Value *> &parts = loaded[plan.field_of_member[i]];
    llvm::Value *bits = parts.size() == 1 ? parts.front() : llvm::concatenateVectors(b_, parts);
    values_[members[i]] = from_memory(b_.CreateBitCast(bits, memory_type(type, width())), type);
  }
  return true;
}

llvm::Value *Lowering::address(const Op &op, bool for_each_lane) {
  llvm::Value *base = value(op.operands[0], for_each_lane && !is_uniform(op.operands[0]));
  llvm::Value *pointer =
      f_.is_shared(op.path)
          ? b_.CreatePtrAdd(shared_memory(), base)
          : b_.CreateIntToPtr(base, base->getType()->getWithNewType(b_.getPtrTy(hooks_.address_space())));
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
