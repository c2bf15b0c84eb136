#include "jit/lower/halves.h"

namespace ravel::jit {
namespace {

namespace Intrinsic = llvm::Intrinsic;
using llvm::Value;

constexpr std::uint32_t f32_infinity = 0x7f800000;
/// What an f32's exponent holds more than that of an equal f16.
constexpr std::uint32_t bias_gap = (127 - 15) << 23;

llvm::Type *like(const Value *model, llvm::Type *element) { return model->getType()->getWithNewType(element); }
Value *integer(const Value *model, std::uint64_t value) { return llvm::ConstantInt::get(model->getType(), value); }
Value *real(const Value *model, double value) { return llvm::ConstantFP::get(model->getType(), value); }
Value *as_bits(Builder &b, Value *x) { return b.CreateBitCast(x, like(x, b.getInt32Ty())); }
Value *as_f32(Builder &b, Value *x) { return b.CreateBitCast(x, like(x, b.getFloatTy())); }

/// Drops that many low bits, to the nearest and to even on a tie.
Value *shift_rounding(Builder &b, Value *bits, int count) {
  Value *bias = b.CreateAdd(b.CreateAnd(b.CreateLShr(bits, count), 1), integer(bits, (1U << (count - 1)) - 1));
  return b.CreateLShr(b.CreateAdd(bits, bias), count);
}

Value *f16_to_f32_by_hand(Builder &b, Value *bits) {
  Value *size = b.CreateAnd(bits, 0x7fff);
  Value *normal = b.CreateAdd(b.CreateShl(size, 13), integer(bits, bias_gap));
  Value *count = b.CreateSIToFP(size, like(bits, b.getFloatTy()));
  Value *subnormal = as_bits(b, b.CreateFMul(count, real(count, 0x1p-24)));
  Value *finite = b.CreateSelect(b.CreateICmpSLT(size, integer(bits, 0x400)), subnormal, normal);
  Value *any = b.CreateSelect(b.CreateICmpSLT(size, integer(bits, 0x7c00)), finite, b.CreateOr(normal, f32_infinity));
  return as_f32(b, b.CreateOr(any, b.CreateShl(b.CreateAnd(bits, 0x8000), 16)));
}

Value *f32_to_f16_by_hand(Builder &b, Value *x) {
  Value *bits = as_bits(b, x);
  Value *size = b.CreateAnd(bits, 0x7fffffff);
  Value *normal = b.CreateBinaryIntrinsic(
      Intrinsic::umin, shift_rounding(b, b.CreateSub(size, integer(bits, bias_gap)), 13), integer(bits, 0x7c00));
  // Behind a half, the last digit of an f32 is worth the smallest f16, so the addition does the rounding.
  Value *subnormal = b.CreateAnd(as_bits(b, b.CreateFAdd(as_f32(b, size), real(x, 0.5))), 0x7ff);
  Value *number = b.CreateSelect(b.CreateICmpSLT(size, integer(bits, bias_gap + (1 << 23))), subnormal, normal);
  Value *nan = b.CreateOr(b.CreateAnd(b.CreateLShr(size, 13), 0x3ff), 0x7e00);
  return b.CreateOr(b.CreateSelect(b.CreateFCmpUNO(x, x), nan, number), b.CreateAnd(b.CreateLShr(bits, 16), 0x8000));
}

Value *f32_to_bf16(Builder &b, Value *x) {
  Value *bits = as_bits(b, x);
  return b.CreateSelect(b.CreateFCmpUNO(x, x), b.CreateOr(b.CreateLShr(bits, 16), 0x40), shift_rounding(b, bits, 16));
}

/// Where `rounded` is inexact, the odd one of the two f32 around the exact value. No tie between halves is odd.
Value *made_odd(Builder &b, Value *rounded, Value *is_inexact, Value *is_too_large) {
  Value *bits = as_bits(b, rounded);
  Value *truncated = b.CreateAdd(bits, b.CreateSExt(is_too_large, bits->getType()));
  return as_f32(b, b.CreateSelect(is_inexact, b.CreateOr(truncated, 1), bits));
}

/// An f32 that rounds to the same half as `x`.
Value *on_the_way_to(Builder &b, Scalar half, Scalar from, Value *x) {
  llvm::Type *f32 = like(x, b.getFloatTy());
  if (from == Scalar::f32)
    return x;
  if (from == Scalar::f64) {
    Value *rounded = b.CreateFPTrunc(x, f32);
    Value *back = b.CreateFPExt(rounded, x->getType());
    return made_odd(
        b, rounded, b.CreateFCmpONE(back, x),
        b.CreateFCmpOGT(b.CreateUnaryIntrinsic(Intrinsic::fabs, back), b.CreateUnaryIntrinsic(Intrinsic::fabs, x)));
  }
  const bool has_sign = is_signed(from);
  Value *rounded = has_sign ? b.CreateSIToFP(x, f32) : b.CreateUIToFP(x, f32);
  if (size_of(from) <= 2 || half == Scalar::f16) // exact, or far past the largest f16
    return rounded;
  Value *back =
      b.CreateIntrinsic(has_sign ? Intrinsic::fptosi_sat : Intrinsic::fptoui_sat, {x->getType(), f32}, {rounded});
  const auto size = [&](Value *v) { return has_sign ? b.CreateBinaryIntrinsic(Intrinsic::abs, v, b.getFalse()) : v; };
  return made_odd(b, rounded, b.CreateICmpNE(back, x), b.CreateICmpUGT(size(back), size(x)));
}

/// Everything here depends on each step being rounded as written.
class WithoutFastMath {
public:
  explicit WithoutFastMath(Builder &b) : guard_(b) { b.clearFastMathFlags(); }

private:
  Builder::FastMathFlagGuard guard_;
};

} // namespace

Value *half_to_f32(Builder &b, const TargetHooks &hooks, Scalar half, Value *bits) {
  const WithoutFastMath exact(b);
  if (half == Scalar::f16 && hooks.converts_f16())
    return b.CreateFPExt(b.CreateBitCast(bits, like(bits, b.getHalfTy())), like(bits, b.getFloatTy()));
  Value *wide = b.CreateZExt(bits, like(bits, b.getInt32Ty()));
  return half == Scalar::f16 ? f16_to_f32_by_hand(b, wide) : as_f32(b, b.CreateShl(wide, 16));
}

Value *round_to_half(Builder &b, const TargetHooks &hooks, Scalar half, Scalar from, Value *x) {
  const WithoutFastMath exact(b);
  Value *single = on_the_way_to(b, half, from, x);
  llvm::Type *bits = like(x, b.getInt16Ty());
  if (half == Scalar::f16 && hooks.converts_f16())
    return b.CreateBitCast(b.CreateFPTrunc(single, like(x, b.getHalfTy())), bits);
  return b.CreateTrunc(half == Scalar::f16 ? f32_to_f16_by_hand(b, single) : f32_to_bf16(b, single), bits);
}

// The product is exact in f32, so Knuth's two-sum finds what the addition lost. A product of two bf16 may leave the
// range: too small, it cannot bring the sum to a tie; too large, it leaves a sum that is exact or infinite.
Value *fma_of_halves(Builder &b, llvm::ArrayRef<Value *> x) {
  const WithoutFastMath exact(b);
  Value *product = b.CreateFMul(x[0], x[1]);
  Value *sum = b.CreateIntrinsic(Intrinsic::fma, {product->getType()}, x);
  Value *kept = b.CreateFSub(sum, product);
  Value *lost = b.CreateFSub(product, b.CreateFSub(sum, kept));
  lost = b.CreateFAdd(lost, b.CreateFSub(x[2], kept));
  Value *signs = b.CreateXor(as_bits(b, sum), as_bits(b, lost));
  return made_odd(b, sum, b.CreateFCmpONE(lost, real(lost, 0)), b.CreateIsNeg(signs));
}

} // namespace ravel::jit
