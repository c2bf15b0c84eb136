// The polynomials are minimax fits, each within 0.2 ulp of its function before any rounding.

#include "jit/cuda/single_precision.h"

#include <cmath>
#include <numbers>

namespace ravel::jit {
namespace {

namespace Intrinsic = llvm::Intrinsic;
using llvm::Value;

constexpr int fraction_bits = 23;
/// Adding it leaves a whole number in the low bits.
constexpr float rounder = 0x1.8p23f;

class Formulas {
public:
  explicit Formulas(Builder &b) : b_(b), as_written_(b) { b.clearFastMathFlags(); }

  /// 2^n * exp(r), with the power in two halves so that it may be subnormal or overflow. All times 2^scale.
  Value *exp(Value *x, int scale = 0) {

    constexpr float ln2_high = 0x1.62e4p-1f;
    x = b_.CreateMaximum(b_.CreateMinimum(x, real(90)), real(-105));
    Value *rounded = fma(x, real(std::numbers::log2e), real(rounder));
    Value *n = b_.CreateFSub(rounded, real(rounder));
    Value *r = fma(n, real(ln2_high - std::numbers::ln2), fma(n, real(-ln2_high), x));
    Value *near_one = polynomial(r, {0.00138146, 0.00836871564, 0.041668389, 0.166665211, 0.49999994, 1, 1});
    // The two biased exponents, whose sum is n + 254. The rounder's own bits are shifted out.
    Value *both = b_.CreateAdd(bits(rounded), b_.getInt32(2 * 127 + scale));
    Value *half = b_.CreateLShr(both, 1);
    const auto power = [&](Value *exponent) { return from_bits(b_.CreateShl(exponent, fraction_bits)); };
    return b_.CreateFMul(b_.CreateFMul(near_one, power(half)), power(b_.CreateSub(both, half)));
  }

  /// n * ln 2 + log(1 + f), with 1 + f from 2/3 to 4/3.
  Value *log(Value *x) {
    Value *is_subnormal = b_.CreateFCmpOLT(x, real(0x1p-126));
    Value *normal = bits(b_.CreateSelect(is_subnormal, b_.CreateFMul(x, real(0x1p23)), x));
    Value *exponent = b_.CreateAnd(b_.CreateSub(normal, bits(real(2.0 / 3))), ~0U << fraction_bits);
    Value *f = b_.CreateFSub(from_bits(b_.CreateSub(normal, exponent)), real(1));
    Value *n = fma(b_.CreateSIToFP(exponent, b_.getFloatTy()), real(0x1p-23),
                   b_.CreateSelect(is_subnormal, real(-23), real(0)));
    Value *rest = polynomial(f, {-0.129488334, 0.140047625, -0.121671855, 0.140011594, -0.16682303, 0.20010747,
                                 -0.249997169, 0.333332092, -0.5});
    Value *result = fma(n, real(std::numbers::ln2), fma(b_.CreateFMul(rest, f), f, f));
    result = b_.CreateSelect(b_.CreateFCmpOLT(x, real(INFINITY)), result, x);
    result = b_.CreateSelect(b_.CreateFCmpOLT(x, real(0)), real(NAN), result);
    return b_.CreateSelect(b_.CreateFCmpOEQ(x, real(0)), real(-INFINITY), result);
  }

  /// From 1 on it is 1 - 2^p(x), where the power is so small that the error of the GPU's own exp2 hardly counts.
  Value *erf(Value *x) {
    Value *small = polynomial(b_.CreateFMul(x, x), {7.85385782e-05, -0.000801019254, 0.00518832775, -0.026853811,
                                                    0.112835854, -0.37612626, 0.128379166});
    Value *size = b_.CreateUnaryIntrinsic(Intrinsic::fabs, x);
    Value *capped = b_.CreateMinNum(size, real(4));
    Value *power = polynomial(capped, {-2.03908185e-05, 0.000508307887, -0.00543125672, 0.034661483, -0.153717861,
                                       -0.916051209, -1.62836576});
    Value *large = b_.CreateFSub(real(1), b_.CreateUnaryIntrinsic(Intrinsic::exp2, b_.CreateFMul(power, capped)));
    return b_.CreateSelect(b_.CreateFCmpOGE(size, real(1)), b_.CreateCopySign(large, x), fma(small, x, x));
  }

  Value *cosh(Value *x) {
    Value *half = exp(b_.CreateUnaryIntrinsic(Intrinsic::fabs, x), -1);
    return fma(b_.CreateFDiv(real(1), half), real(0.25), half);
  }

  Value *sine(Value *x, bool is_cosine) {
    auto [r, quarters] = reduce(b_.CreateUnaryIntrinsic(Intrinsic::fabs, x));
    quarters = b_.CreateAdd(quarters, b_.getInt32(is_cosine ? 1 : 0));
    Value *square = b_.CreateFMul(r, r);
    Value *odd = fma(b_.CreateFMul(polynomial(square, {-0.000195108383, 0.00833213143, -0.166666538}), square), r, r);
    Value *even = polynomial(square, {2.43822506e-05, -0.00138866785, 0.0416666195, -0.5, 1});
    Value *size = b_.CreateSelect(b_.CreateIsNull(b_.CreateAnd(quarters, 1)), odd, even);
    Value *sign = b_.CreateShl(quarters, 30);
    return from_bits(b_.CreateXor(bits(size), b_.CreateAnd(is_cosine ? sign : b_.CreateXor(sign, bits(x)), 1U << 31)));
  }

private:
  /// What is left of an angle that is not negative, and how many quarter turns were taken from it, modulo 4.
  struct Angle {
    Value *rest;
    Value *quarters;
  };

  Angle reduce(Value *x) {
    Value *rounded = fma(x, real(2 / std::numbers::pi), real(rounder));
    Angle small{x, bits(rounded)};
    Value *n = b_.CreateFSub(rounded, real(rounder));
    for (const double part : {0x1.921fb6p0, -0x1.777a5cp-25, -0x1.ee59dap-50})
      small.rest = fma(n, real(-part), small.rest);

    llvm::BasicBlock *before = b_.GetInsertBlock();
    auto *far = llvm::BasicBlock::Create(b_.getContext(), "", before->getParent());
    auto *after = llvm::BasicBlock::Create(b_.getContext(), "", before->getParent(), before->getNextNode());
    b_.CreateCondBr(b_.CreateFCmpOGE(x, real(0x1p15)), far, after);
    b_.SetInsertPoint(far);
    const Angle large = reduce_large(x);
    b_.CreateBr(after);
    b_.SetInsertPoint(after);
    const auto either = [&](Value *Angle::*member) {
      llvm::PHINode *phi = b_.CreatePHI((small.*member)->getType(), 2);
      phi->addIncoming(small.*member, before);
      phi->addIncoming(large.*member, far);
      return phi;
    };
    return {either(&Angle::rest), either(&Angle::quarters)};
  }

  /// Multiplies the significand by the 96 bits of 2 / pi that matter at this exponent, into 2.62 fixed point.
  Angle reduce_large(Value *x) {
    constexpr std::uint64_t two_over_pi[] = {0, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
                                             0xfe5163abdebbc561};
    const auto wide = [&](Value *value) { return b_.CreateZExt(value, b_.getInt64Ty()); };
    Value *skipped = b_.CreateSub(b_.CreateLShr(bits(x), fraction_bits), b_.getInt32(127 + fraction_bits + 2 - 64));
    const auto word = [&](int i) {
      const auto from = [&](int first, Value *otherwise) {
        return b_.CreateSelect(b_.CreateICmpUGE(skipped, b_.getInt32(64 * first)), b_.getInt64(two_over_pi[first + i]),
                               otherwise);
      };
      return from(2, from(1, b_.getInt64(two_over_pi[i])));
    };
    const auto window = [&](int i) {
      return b_.CreateIntrinsic(Intrinsic::fshl, {b_.getInt64Ty()}, {word(i), word(i + 1), wide(skipped)});
    };
    Value *significand = wide(b_.CreateOr(b_.CreateAnd(bits(x), (1U << fraction_bits) - 1), 1U << fraction_bits));
    Value *low = b_.CreateLShr(b_.CreateMul(significand, b_.CreateLShr(window(1), 32)), 32);
    Value *turns = b_.CreateAdd(b_.CreateMul(significand, window(0)), low);
    constexpr std::uint64_t pi = 0x6487ed5110b4611a; // times 2^61
    const auto wider = [&](Value *value) { return b_.CreateSExt(value, b_.getInt128Ty()); };
    Value *angle = b_.CreateLShr(b_.CreateMul(wider(b_.CreateShl(turns, 2)), wider(b_.getInt64(pi))), 64);
    Value *rest =
        b_.CreateFMul(b_.CreateSIToFP(b_.CreateTrunc(angle, b_.getInt64Ty()), b_.getFloatTy()), real(0x1p-62));
    Value *quarters = b_.CreateLShr(b_.CreateAdd(turns, b_.getInt64(std::uint64_t{1} << 61)), 62);
    // Infinity times 0 gives the NaN that it should.
    return {fma(x, real(0), rest), b_.CreateTrunc(quarters, b_.getInt32Ty())};
  }

  Value *real(double value) { return llvm::ConstantFP::get(b_.getFloatTy(), value); }
  Value *bits(Value *x) { return b_.CreateBitCast(x, b_.getInt32Ty()); }
  Value *from_bits(Value *x) { return b_.CreateBitCast(x, b_.getFloatTy()); }
  Value *fma(Value *x, Value *y, Value *z) { return b_.CreateFMA(x, y, z); }

  /// The highest power comes first.
  Value *polynomial(Value *x, std::initializer_list<double> coefficients) {
    Value *sum = nullptr;
    for (const double each : coefficients)
      sum = sum ? fma(sum, x, real(each)) : real(each);
    return sum;
  }

  Builder &b_;
  Builder::FastMathFlagGuard as_written_;
};

} // namespace

Value *single_precision(Builder &b, std::string_view name, Value *x) {
  Formulas formulas(b);
  if (name == "sin" || name == "cos")
    return formulas.sine(x, name == "cos");
  return name == "cosh"  ? formulas.cosh(x)
         : name == "exp" ? formulas.exp(x)
         : name == "log" ? formulas.log(x)
         : name == "erf" ? formulas.erf(x)
                         : nullptr;
}

} // namespace ravel::jit
