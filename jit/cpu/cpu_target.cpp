#include "jit/cpu/cpu.h"
#include "jit/cpu/large_code.h"
#include "jit/lower/codegen.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Host.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace ravel::jit {
namespace {

llvm::Value *parameter(Builder &b, int position) { return b.GetInsertBlock()->getParent()->getArg(position); }

class CpuHooks final : public TargetHooks {
public:
  CpuHooks(Target target, const Machine &machine, bool polls_interrupt)
      : register_bytes_(register_bytes(target)),
        has_f16c_(target.isa == Isa::native ? machine.features.find("+f16c") != std::string::npos
                                            : register_bytes_ > 16),
        polls_interrupt_(polls_interrupt) {}

  llvm::Function *declare_task(llvm::Module &module, int number) const override {
    Builder b(module.getContext());
    auto *type =
        llvm::FunctionType::get(b.getVoidTy(), {b.getPtrTy(), b.getInt64Ty(), b.getInt64Ty(), b.getInt64Ty()}, false);
    llvm::Function *task = llvm::Function::Create(type, llvm::Function::ExternalLinkage, task_name(number), module);
    // Some processors' defaults split 512-bit vectors, which would also break calls to the vector math library.
    for (const char *attribute : {"prefer-vector-width", "min-legal-vector-width"})
      task->addFnAttr(attribute, std::to_string(8 * register_bytes_));
    task->addFnAttr("probe-stack", "inline-asm");
    // Otherwise a spilled vector may straddle two pages, and the loop around it takes twice as long.
    task->addFnAttr(llvm::Attribute::getWithStackAlignment(b.getContext(), llvm::Align(register_bytes_)));
    return task;
  }

  llvm::Value *word_address(Builder &b, int index) const override {
    return b.CreateConstGEP1_64(b.getInt64Ty(), parameter(b, 0), index);
  }
  unsigned address_space() const override { return 0; }
  llvm::SyncScope::ID atomic_scope(llvm::LLVMContext & /*context*/) const override { return llvm::SyncScope::System; }

  llvm::Value *math(Builder &b, std::string_view name, llvm::ArrayRef<llvm::Value *> operands) const override {
    if (name == "fmod") // exact, so libm's serves
      return b.CreateFRem(operands[0], operands[1]);
    return by_registers(b, operands, [&](llvm::ArrayRef<llvm::Value *> arguments) {
      auto *whole = llvm::cast<llvm::FixedVectorType>(arguments[0]->getType());
      const char isa = register_bytes_ == 64 ? 'e' : register_bytes_ == 32 ? 'd' : 'b';
      const llvm::FunctionCallee function = b.GetInsertBlock()->getModule()->getOrInsertFunction(
          fmt::format("_ZGV{}N{}{}_{}{}", isa, whole->getNumElements(), std::string(arguments.size(), 'v'), name,
                      whole->getElementType()->isFloatTy() ? "f" : ""),
          llvm::FunctionType::get(whole, std::vector<llvm::Type *>(arguments.size(), whole), false));
      llvm::CallInst *call = b.CreateCall(function, arguments);
      call->setDoesNotAccessMemory();
      call->setDoesNotThrow();
      return call;
    });
  }

  /// AVX-512's estimate has 14 bits, subnormals included, so one step of Newton's method is enough for f32.
  llvm::Value *reciprocal_root(Builder &b, llvm::Value *x) const override {
    if (register_bytes_ < 64 || !x->getType()->getScalarType()->isFloatTy())
      return TargetHooks::reciprocal_root(b, x);
    return by_registers(b, x, [&](llvm::ArrayRef<llvm::Value *> whole) {
      const auto number = [&](double value) { return llvm::ConstantFP::get(whole[0]->getType(), value); };
      llvm::Value *guess =
          b.CreateIntrinsic(llvm::Intrinsic::x86_avx512_rsqrt14_ps_512, {whole[0], number(0), b.getInt16(0xffff)});
      llvm::Value *error = b.CreateFMA(b.CreateFNeg(b.CreateFMul(whole[0], guess)), guess, number(1));
      // The guess for 0 and infinity is exact, and its error NaN.
      return b.CreateSelect(b.CreateFCmpORD(error, error), b.CreateFMA(b.CreateFMul(guess, number(0.5)), error, guess),
                            guess);
    });
  }

  /// The instructions give their second operand if one is NaN or both are zero, so both orders together tell all.
  llvm::Value *extreme(Builder &b, bool is_max, llvm::Value *x, llvm::Value *y) const override {
    const llvm::IRBuilderBase::FastMathFlagGuard flags(b);
    b.clearFastMathFlags();
    const unsigned size = x->getType()->getScalarSizeInBits();
    const auto bits_of_choice = [&](llvm::Value *first, llvm::Value *second) {
      llvm::Value *wins = is_max ? b.CreateFCmpOGT(first, second) : b.CreateFCmpOLT(first, second);
      return b.CreateBitCast(b.CreateSelect(wins, first, second), x->getType()->getWithNewType(b.getIntNTy(size)));
    };
    llvm::Value *one = bits_of_choice(x, y);
    llvm::Value *other = bits_of_choice(y, x);
    llvm::Value *bits = b.CreateOr(one, other);
    // The greater is negative only if both are. LLVM does not find the one instruction for that.
    llvm::Value *sign = llvm::ConstantInt::get(one->getType(), llvm::APInt::getSignMask(size));
    if (is_max && one->getType()->getPrimitiveSizeInBits() >= 512 && register_bytes_ == 64)
      bits = by_registers(b, {one, other, sign}, [&](llvm::ArrayRef<llvm::Value *> whole) {
        constexpr int and_where_third_else_or = 0xd4;
        return b.CreateIntrinsic(size == 32 ? llvm::Intrinsic::x86_avx512_pternlog_d_512
                                            : llvm::Intrinsic::x86_avx512_pternlog_q_512,
                                 {whole[0], whole[1], whole[2], b.getInt32(and_where_third_else_or)});
      });
    else if (is_max)
      bits = b.CreateOr(b.CreateAnd(one, other), b.CreateSExt(b.CreateFCmpUNO(x, y), one->getType()));
    return b.CreateBitCast(bits, x->getType());
  }

  Share share(Builder &b, llvm::Value * /*count*/, bool /*ordered*/) const override {
    return {parameter(b, 1), parameter(b, 2), nullptr};
  }

  int group_size() const override { return 1; }
  llvm::Value *position_in_group(Builder &b) const override { return b.getInt32(0); }
  llvm::Value *group_number(Builder &b) const override { return parameter(b, 3); }

  bool allows_packed_data() const override { return true; }
  bool atomic_add_flushes_subnormals() const override { return false; }
  bool converts_f16() const override { return has_f16c_; }
  bool polls_interrupt() const override { return polls_interrupt_; }

private:
  /// Scalars and short vectors are padded to a register, so that one implementation gives every result.
  llvm::Value *by_registers(Builder &b, llvm::ArrayRef<llvm::Value *> operands,
                            llvm::function_ref<llvm::Value *(llvm::ArrayRef<llvm::Value *>)> apply) const {
    const int per_register = 8 * register_bytes_ / static_cast<int>(operands[0]->getType()->getScalarSizeInBits());
    const auto *vector = llvm::dyn_cast<llvm::FixedVectorType>(operands[0]->getType());
    const int lanes = vector ? static_cast<int>(vector->getNumElements()) : 1;
    llvm::SmallVector<llvm::Value *> results;
    for (int first = 0; first < lanes; first += per_register) {
      llvm::SmallVector<int> taken;
      for (int i = 0; i < per_register; ++i)
        taken.push_back((first + i) % lanes);
      llvm::SmallVector<llvm::Value *> arguments;
      for (llvm::Value *operand : operands)
        arguments.push_back(vector ? b.CreateShuffleVector(operand, taken)
                                   : b.CreateVectorSplat(per_register, operand));
      results.push_back(apply(arguments));
    }
    if (!vector)
      return b.CreateExtractElement(results.front(), std::uint64_t{0});
    return results.size() > 1 ? llvm::concatenateVectors(b, results)
                              : b.CreateShuffleVector(results.front(), llvm::createSequentialMask(0, lanes, 0));
  }

  int register_bytes_;
  bool has_f16c_;
  bool polls_interrupt_;
};

Machine machine_for(Isa isa) {
  constexpr const char *triple = "x86_64-unknown-linux-gnu";
  if (isa != Isa::native)
    return {triple, isa == Isa::avx512 ? "x86-64-v4" : isa == Isa::avx2 ? "x86-64-v3" : "x86-64-v2", ""};
  static const auto *const host = [] {
    std::vector<std::string> features;
    for (const auto &feature : llvm::sys::getHostCPUFeatures())
      features.push_back((feature.second ? "+" : "-") + feature.first().str());
    return new Machine{triple, llvm::sys::getHostCPUName().str(), fmt::format("{}", fmt::join(features, ","))};
  }();
  return *host;
}

} // namespace

std::string generate_for_cpu(const Program &program, Output output) {
  const Machine machine = machine_for(program.target.isa);
  // Text is for reading, and polls would only distract.
  const CpuHooks hooks(program.target, machine, output == Output::object && program.options.interrupt);
  LargeCodeGuard guard(program);
  std::string code = generate(program, hooks, machine, output, [&](llvm::Module &module) { guard.watch(module); });
  guard.finish();
  return code;
}

Compilation object_for(const Program &program) {
  if (program.schedule.tasks.empty())
    return {};
  return find_or_generate(program, machine_for(program.target.isa),
                          [&] { return generate_for_cpu(program, Output::object); });
}

} // namespace ravel::jit
