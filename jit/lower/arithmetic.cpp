#include "jit/lower/arithmetic.h"

#include "jit/lower/halves.h"
#include "lib/diagnostics.h"

#include <llvm/IR/Module.h>

namespace ravel::jit {
namespace {

namespace Intrinsic = llvm::Intrinsic;
using Operands = llvm::ArrayRef<llvm::Value *>;

[[noreturn]] void cannot_lower(Code code, Scalar type) {
  fail(Fault::internal, "cannot lower '" + std::string(info(code).name) + "' on " + std::string(name_of(type)));
}

llvm::Value *extreme_number(Builder &b, const TargetHooks &hooks, bool is_max, llvm::Value *x, llvm::Value *y) {
  if (!b.GetInsertBlock()->getModule()->getTargetTriple().isX86())
    return b.CreateBinaryIntrinsic(is_max ? Intrinsic::maximumnum : Intrinsic::minimumnum, x, y);
  // With AVX-512, LLVM 22 lets those two give a NaN operand back if it knows that the other is a number.
  return hooks.extreme(b, is_max, b.CreateSelect(b.CreateFCmpUNO(x, x), y, x),
                       b.CreateSelect(b.CreateFCmpUNO(y, y), x, y));
}

llvm::Value *on_floats(Builder &b, const TargetHooks &hooks, Code code, Scalar type, Operands x) {
  const auto intrinsic = [&](Intrinsic::ID id) { return b.CreateIntrinsic(id, {x[0]->getType()}, x); };
  switch (code) {
  case Code::add: return b.CreateFAdd(x[0], x[1]);
  case Code::sub: return b.CreateFSub(x[0], x[1]);
  case Code::mul: return b.CreateFMul(x[0], x[1]);
  case Code::div: return b.CreateFDiv(x[0], x[1]);
  case Code::rem: return hooks.math(b, "fmod", x); // a GPU's frem is not exact
  case Code::neg: return b.CreateFNeg(x[0]);
  case Code::min:
  case Code::max: return hooks.extreme(b, code == Code::max, x[0], x[1]);
  case Code::fmin:
  case Code::fmax: return extreme_number(b, hooks, code == Code::fmax, x[0], x[1]);
  case Code::copysign: return intrinsic(Intrinsic::copysign);
  case Code::abs: return intrinsic(Intrinsic::fabs);
  case Code::sqrt: return intrinsic(Intrinsic::sqrt);
  case Code::floor: return intrinsic(Intrinsic::floor);
  case Code::ceil: return intrinsic(Intrinsic::ceil);
  case Code::trunc: return intrinsic(Intrinsic::trunc);
  case Code::round: return intrinsic(Intrinsic::roundeven);
  case Code::fma: return intrinsic(Intrinsic::fma);
  case Code::eq: return b.CreateFCmpOEQ(x[0], x[1]);
  case Code::ne: return b.CreateFCmpUNE(x[0], x[1]);
  case Code::lt: return b.CreateFCmpOLT(x[0], x[1]);
  case Code::le: return b.CreateFCmpOLE(x[0], x[1]);
  default: cannot_lower(code, type);
  }
}

llvm::Value *on_halves(Builder &b, const TargetHooks &hooks, Code code, Scalar type, Operands x) {
  constexpr std::uint64_t sign = 0x8000;
  switch (code) {
  case Code::neg: return b.CreateXor(x[0], sign);
  case Code::abs: return b.CreateAnd(x[0], sign - 1);
  case Code::copysign: return b.CreateOr(b.CreateAnd(x[0], sign - 1), b.CreateAnd(x[1], sign));
  default: break;
  }
  llvm::SmallVector<llvm::Value *, 3> wide;
  for (llvm::Value *operand : x)
    wide.push_back(half_to_f32(b, hooks, type, operand));
  llvm::Value *result = code == Code::fma ? fma_of_halves(b, wide) : on_floats(b, hooks, code, Scalar::f32, wide);
  return result->getType()->isFPOrFPVectorTy() ? round_to_half(b, hooks, type, Scalar::f32, result) : result;
}

/// The processor traps on x / 0 and on the minimum over -1, and idle lanes may hold either.
llvm::Value *divide(Builder &b, Code code, bool has_sign, llvm::Value *a, llvm::Value *divisor) {
  const auto number = [&](std::int64_t value) { return llvm::ConstantInt::getSigned(a->getType(), value); };
  llvm::Value *traps = b.CreateICmpEQ(divisor, number(0));
  if (!has_sign) {
    llvm::Value *safe = b.CreateSelect(traps, number(1), divisor);
    return code == Code::div ? b.CreateUDiv(a, safe) : b.CreateURem(a, safe);
  }
  llvm::Value *negates = b.CreateICmpEQ(divisor, number(-1));
  llvm::Value *safe = b.CreateSelect(b.CreateOr(traps, negates), number(1), divisor);
  return code == Code::div ? b.CreateSelect(negates, b.CreateNeg(a), b.CreateSDiv(a, safe)) : b.CreateSRem(a, safe);
}

llvm::Value *shift(Builder &b, Code code, Scalar type, llvm::Value *a, llvm::Value *count) {
  llvm::Value *last = llvm::ConstantInt::get(a->getType(), bits_of(type) - 1);
  llvm::Value *is_past = b.CreateICmpUGT(count, last);
  if (code == Code::shr && is_signed(type))
    return b.CreateAShr(a, b.CreateSelect(is_past, last, count));
  count = b.CreateAnd(count, last);
  return b.CreateSelect(is_past, llvm::Constant::getNullValue(a->getType()),
                        code == Code::shl ? b.CreateShl(a, count) : b.CreateLShr(a, count));
}

llvm::Value *on_integers(Builder &b, Code code, Scalar type, Operands x) {
  const bool has_sign = is_signed(type);
  switch (code) {
  case Code::add: return b.CreateAdd(x[0], x[1]);
  case Code::sub: return b.CreateSub(x[0], x[1]);
  case Code::mul: return b.CreateMul(x[0], x[1]);
  case Code::div:
  case Code::rem: return divide(b, code, has_sign, x[0], x[1]);
  case Code::bit_and: return b.CreateAnd(x[0], x[1]);
  case Code::bit_or: return b.CreateOr(x[0], x[1]);
  case Code::bit_xor: return b.CreateXor(x[0], x[1]);
  case Code::shl:
  case Code::shr: return shift(b, code, type, x[0], x[1]);
  case Code::min: return b.CreateBinaryIntrinsic(has_sign ? Intrinsic::smin : Intrinsic::umin, x[0], x[1]);
  case Code::max: return b.CreateBinaryIntrinsic(has_sign ? Intrinsic::smax : Intrinsic::umax, x[0], x[1]);
  case Code::neg: return b.CreateNeg(x[0]);
  case Code::popcount: return b.CreateUnaryIntrinsic(Intrinsic::ctpop, x[0]);
  case Code::abs: return b.CreateBinaryIntrinsic(Intrinsic::abs, x[0], b.getFalse());
  case Code::eq: return b.CreateICmpEQ(x[0], x[1]);
  case Code::ne: return b.CreateICmpNE(x[0], x[1]);
  case Code::lt: return has_sign ? b.CreateICmpSLT(x[0], x[1]) : b.CreateICmpULT(x[0], x[1]);
  case Code::le: return has_sign ? b.CreateICmpSLE(x[0], x[1]) : b.CreateICmpULE(x[0], x[1]);
  default: cannot_lower(code, type);
  }
}

llvm::Value *saturate(Builder &b, Scalar to, llvm::Type *type, llvm::Value *x) {
  if (!type->isVectorTy())
    return b.CreateIntrinsic(is_signed(to) ? Intrinsic::fptosi_sat : Intrinsic::fptoui_sat, {type, x->getType()}, {x});
  // LLVM would do that a lane at a time. Both limits are powers of two or zero, and so exact.
  const auto real = [&](Wide value) { return llvm::ConstantFP::get(x->getType(), static_cast<double>(value)); };
  const auto whole = [&](Wide value) {
    return llvm::ConstantInt::get(type, static_cast<std::uint64_t>(value), is_signed(to));
  };
  llvm::Value *result = is_signed(to) ? b.CreateFPToSI(x, type) : b.CreateFPToUI(x, type);
  result = b.CreateSelect(b.CreateFCmpOGT(x, real(lowest(to))), result, whole(lowest(to)));
  result = b.CreateSelect(b.CreateFCmpOGE(x, real(highest(to) + 1)), whole(highest(to)), result);
  return is_signed(to) ? b.CreateSelect(b.CreateFCmpORD(x, x), result, whole(0)) : result;
}

llvm::Value *convert(Builder &b, const TargetHooks &hooks, Scalar to, Scalar from, llvm::Value *x) {
  if (is_half(from))
    return convert(b, hooks, to, Scalar::f32, half_to_f32(b, hooks, from, x));
  if (is_half(to))
    return round_to_half(b, hooks, to, from, x);
  llvm::Type *type = x->getType()->getWithNewType(register_type(b.getContext(), to));
  llvm::Value *zero = llvm::Constant::getNullValue(x->getType());
  if (to == Scalar::boolean)
    return is_float(from) ? b.CreateFCmpUNE(x, zero) : b.CreateICmpNE(x, zero);
  if (is_float(from) && is_float(to))
    return b.CreateFPCast(x, type);
  if (is_float(from))
    return saturate(b, to, type, x);
  if (is_float(to))
    return is_signed(from) ? b.CreateSIToFP(x, type) : b.CreateUIToFP(x, type);
  return b.CreateIntCast(x, type, is_signed(from));
}

} // namespace

llvm::Type *register_type(llvm::LLVMContext &context, Scalar type, int width) {
  llvm::Type *scalar = type == Scalar::f32 ? llvm::Type::getFloatTy(context)
                       : type == Scalar::f64
                           ? llvm::Type::getDoubleTy(context)
                           : llvm::Type::getIntNTy(context, type == Scalar::boolean ? 1 : bits_of(type));
  return width == 1 ? scalar : llvm::FixedVectorType::get(scalar, width);
}

llvm::Constant *constant_of(llvm::LLVMContext &context, Scalar type, std::int64_t word) {
  llvm::Type *scalar = register_type(context, type);
  const llvm::APInt bits = llvm::APInt(64, word).trunc(scalar->getScalarSizeInBits());
  if (scalar->isFloatingPointTy())
    return llvm::ConstantFP::get(context, llvm::APFloat(scalar->getFltSemantics(), bits));
  return llvm::ConstantInt::get(context, bits);
}

llvm::Value *arithmetic(Builder &b, const TargetHooks &hooks, Code code, Scalar type, Scalar operand_type, Operands x) {
  if (code == Code::select)
    return b.CreateSelect(x[0], x[1], x[2]);
  if (code == Code::bit_cast)
    return b.CreateBitCast(x[0], x[0]->getType()->getWithNewType(register_type(b.getContext(), type)));
  if (code == Code::cast)
    return convert(b, hooks, type, operand_type, x[0]);
  if (is_half(operand_type))
    return on_halves(b, hooks, code, operand_type, x);
  return is_float(operand_type) ? on_floats(b, hooks, code, operand_type, x) : on_integers(b, code, operand_type, x);
}

} // namespace ravel::jit
