// Neighbouring lanes that read neighbouring bits share a few bytes, so each of those is loaded once.

#include "jit/lower/lowering.h"

namespace ravel::jit {

llvm::Value *Lowering::read_bytes_of_bits(const Op &op) {
  llvm::Value *first_bit = scalar(f_[op.operands[1]].operands[0]);
  llvm::Value *first_byte = b_.CreateAdd(b_.CreateAShr(first_bit, 3), b_.getInt64(op.value));
  llvm::Value *address = b_.CreatePtrAdd(b_.CreateIntToPtr(scalar(op.operands[0]), b_.getPtrTy()), first_byte);
  llvm::Value *skipped = b_.CreateAnd(first_bit, 7);

  // A byte that no active lane needs may lie outside the bitmap, so a local is read in its place.
  const int count = (width() + 7) / 8 + 1;
  llvm::Type *bits = b_.getIntNTy(8 * count);
  llvm::Value *needed =
      b_.CreateShl(b_.CreateZExt(mask_bits(current_mask()), bits), b_.CreateZExtOrTrunc(skipped, bits));
  llvm::AllocaInst *spare = local(b_.getInt8Ty());
  b_.CreateStore(b_.getInt8(0), spare);
  llvm::Value *bytes = llvm::Constant::getNullValue(type_of(Scalar::u8, 16));
  for (int byte = 0; byte < count; ++byte) {
    llvm::Value *is_needed = b_.CreateIsNotNull(b_.CreateTrunc(b_.CreateLShr(needed, 8 * byte), b_.getInt8Ty()));
    llvm::Value *place = b_.CreateSelect(is_needed, b_.CreatePtrAdd(address, b_.getInt64(byte)), spare);
    bytes = b_.CreateInsertElement(bytes, b_.CreateLoad(b_.getInt8Ty(), place), byte);
  }

  const auto spread = [&](int further) {
    std::vector<int> sources(width());
    for (int lane = 0; lane < width(); ++lane)
      sources[lane] = lane / 8 + further;
    return b_.CreateShuffleVector(bytes, sources);
  };
  llvm::Value *places = b_.CreateAdd(b_.CreateAnd(lane_numbers(Scalar::u8), 7),
                                     b_.CreateVectorSplat(width(), b_.CreateTrunc(skipped, b_.getInt8Ty())));
  llvm::Value *is_in_next = b_.CreateICmpSGT(places, llvm::ConstantInt::get(places->getType(), 7));
  llvm::Value *own = spread(0);
  return b_.CreateSelect(is_in_next, spread(1), own);
}

} // namespace ravel::jit
