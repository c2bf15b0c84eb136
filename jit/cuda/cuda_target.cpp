#include "jit/cuda/architectures.h"
#include "jit/cuda/cuda.h"
#include "jit/cuda/line_info.h"
#include "jit/cuda/math_library.h"
#include "jit/cuda/single_precision.h"
#include "jit/lower/codegen.h"

#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>

#include <fmt/format.h>

namespace ravel::jit {
namespace {

namespace Intrinsic = llvm::Intrinsic;

constexpr unsigned global_memory = 1;
constexpr unsigned block_memory = 3;
constexpr unsigned parameter_memory = 101;

llvm::Value *call_library(Builder &b, std::string_view name, llvm::ArrayRef<llvm::Value *> operands) {
  llvm::Type *type = operands[0]->getType();
  const std::string mangled =
      fmt::format("_Z{}{}{}", name.size(), name, std::string(operands.size(), type->isFloatTy() ? 'f' : 'd'));
  return b.CreateCall(b.GetInsertBlock()->getModule()->getOrInsertFunction(
                          mangled, llvm::FunctionType::get(type, std::vector(operands.size(), type), false)),
                      operands);
}

llvm::Value *special_register(Builder &b, Intrinsic::ID which, llvm::Type *type) {
  return b.CreateZExt(b.CreateIntrinsic(which, {}), type);
}

/// Only an explicit grid is launched with 2^32 threads or more, so 32 bits do for this.
llvm::Value *thread_number(Builder &b) {
  const auto read = [&](Intrinsic::ID which) { return b.CreateIntrinsic(which, {}); };
  llvm::Value *first =
      b.CreateMul(read(Intrinsic::nvvm_read_ptx_sreg_ctaid_x), read(Intrinsic::nvvm_read_ptx_sreg_ntid_x));
  return b.CreateAdd(first, read(Intrinsic::nvvm_read_ptx_sreg_tid_x));
}

/// The address of one. Its address space tells LLVM at once that no store can change it.
llvm::Value *parameter_word(Builder &b, unsigned parameter, int index) {
  llvm::Value *words =
      b.CreateAddrSpaceCast(b.GetInsertBlock()->getParent()->getArg(parameter), b.getPtrTy(parameter_memory));
  return b.CreateConstGEP1_64(b.getInt64Ty(), words, index);
}

llvm::Value *header_word(Builder &b, HeaderWord which, llvm::Type *type) {
  return b.CreateAlignedLoad(type, parameter_word(b, 0, which), llvm::Align(8));
}

/// A shuffle moves 32 bits.
llvm::Value *shuffle_words(Builder &b, Intrinsic::ID kind, llvm::Value *value, llvm::Value *lane,
                           llvm::Value *members) {
  const auto move = [&](llvm::Value *bits) {
    llvm::Value *word = b.CreateZExtOrTrunc(bits, b.getInt32Ty());
    return b.CreateZExtOrTrunc(b.CreateIntrinsic(kind, {members, word, lane, b.getInt32(warp_size - 1)}),
                               bits->getType());
  };
  const unsigned bits = value->getType()->getScalarSizeInBits();
  if (bits < 64)
    return b.CreateBitCast(move(b.CreateBitCast(value, b.getIntNTy(bits))), value->getType());
  llvm::Value *own = b.CreateBitCast(value, llvm::FixedVectorType::get(b.getInt32Ty(), 2));
  llvm::Value *other = llvm::PoisonValue::get(own->getType());
  for (const std::uint64_t half : {0, 1})
    other = b.CreateInsertElement(other, move(b.CreateExtractElement(own, half)), half);
  return b.CreateBitCast(other, value->getType());
}

class CudaBlocks final : public BlockHooks {
public:
  void bound_threads(llvm::Function &task, int most) const override {
    task.removeFnAttr("nvvm.maxntid");
    if (most > 0)
      task.addFnAttr("nvvm.maxntid", std::to_string(most));
  }

  Share share_of_block(Builder &b, llvm::Value *count) const override {
    return {special_register(b, Intrinsic::nvvm_read_ptx_sreg_ctaid_x, count->getType()), count,
            special_register(b, Intrinsic::nvvm_read_ptx_sreg_nctaid_x, count->getType())};
  }

  Share share_of_thread(Builder &b, llvm::Value *count, bool has_rows) const override {
    llvm::Value *thread = thread_number(b);
    llvm::Type *type = count->getType();
    llvm::Value *first = header_word(b, first_unit_word, type);
    if (!has_rows)
      return {b.CreateAdd(first, b.CreateZExt(thread, type)), count, nullptr, true};
    llvm::Value *spread = header_word(b, spread_word, b.getInt32Ty());
    llvm::Value *number = b.CreateLShr(thread, spread);
    llvm::Value *has_unit = b.CreateICmpEQ(b.CreateShl(number, spread), thread);
    return {b.CreateAdd(first, b.CreateZExt(number, type)),
            b.CreateSelect(has_unit, count, llvm::ConstantInt::get(type, 0)), nullptr, true};
  }

  llvm::Value *row_word_address(Builder &b, RowWord which) const override { return parameter_word(b, 1, which); }

  llvm::Value *thread_index(Builder &b, int axis) const override {
    constexpr std::array registers{Intrinsic::nvvm_read_ptx_sreg_tid_x, Intrinsic::nvvm_read_ptx_sreg_tid_y,
                                   Intrinsic::nvvm_read_ptx_sreg_tid_z};
    return b.CreateIntrinsic(registers[axis], {});
  }

  llvm::Value *shared_memory(llvm::Module &module, std::int64_t bytes) const override {
    llvm::Type *type =
        llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), std::max<std::int64_t>(bytes, 1));
    return module.getOrInsertGlobal("ravel_shared", type, [&] {
      auto *memory =
          new llvm::GlobalVariable(module, type, false, llvm::GlobalValue::InternalLinkage, llvm::UndefValue::get(type),
                                   "ravel_shared", nullptr, llvm::GlobalValue::NotThreadLocal, block_memory);
      memory->setAlignment(llvm::Align(16));
      return memory;
    });
  }

  llvm::Value *barrier(Builder &b, bool counts) const override {
    if (!counts) {
      b.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_sync_aligned_all, {b.getInt32(0)});
      return nullptr;
    }
    llvm::Value *threads = b.getInt32(1);
    for (const Intrinsic::ID size : {Intrinsic::nvvm_read_ptx_sreg_ntid_x, Intrinsic::nvvm_read_ptx_sreg_ntid_y,
                                     Intrinsic::nvvm_read_ptx_sreg_ntid_z})
      threads = b.CreateMul(b.CreateIntrinsic(size, {}), threads);
    return b.CreateICmpEQ(
        b.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_red_popc_aligned_all, {b.getInt32(0), b.getTrue()}), threads);
  }

  llvm::Value *shuffle(Builder &b, llvm::Value *value, llvm::Value *lane, llvm::Value *members) const override {
    return shuffle_words(b, Intrinsic::nvvm_shfl_sync_idx_i32, value, lane, members);
  }

  llvm::Value *exchange(Builder &b, llvm::Value *value, llvm::Value *distance) const override {
    return shuffle_words(b, Intrinsic::nvvm_shfl_sync_bfly_i32, value, distance, b.getInt32(~0U));
  }

  llvm::Value *ballot(Builder &b, llvm::Value *condition, llvm::Value *members) const override {
    return b.CreateIntrinsic(Intrinsic::nvvm_vote_ballot_sync, {members, condition});
  }

  void order_warp(Builder &b) const override { b.CreateIntrinsic(Intrinsic::nvvm_bar_warp_sync, {b.getInt32(~0U)}); }
};

class CudaHooks final : public TargetHooks {
public:
  CudaHooks(const GpuProgram &program, Indices indices)
      : program_(program), narrow_(indices == Indices::narrow ? &program.narrow : nullptr) {}

  llvm::Function *declare_task(llvm::Module &module, int number) const override {
    if (wants_line_info() && !lines_)
      lines_.emplace(module);
    Builder b(module.getContext());
    std::vector sizes{program_.spills_inputs() ? program_.first_input() + 1 : program_.all_words()};
    if (has_rows(program_.function, program_.schedule.tasks[number]))
      sizes.push_back(row_words);
    auto *type = llvm::FunctionType::get(b.getVoidTy(), std::vector<llvm::Type *>(sizes.size(), b.getPtrTy()), false);
    llvm::Function *task = llvm::Function::Create(type, llvm::Function::ExternalLinkage, task_name(number), module);
    task->setCallingConv(llvm::CallingConv::PTX_Kernel);
    task->addFnAttr("nvvm.maxntid", std::to_string(block_size));
    for (unsigned i = 0; i < sizes.size(); ++i) {
      task->addParamAttr(
          i, llvm::Attribute::getWithByValType(b.getContext(), llvm::ArrayType::get(b.getInt64Ty(), sizes[i])));
      task->addParamAttr(i, llvm::Attribute::getWithAlignment(b.getContext(), llvm::Align(8)));
    }
    return task;
  }

  llvm::Value *word_address(Builder &b, int index) const override {
    const int first = program_.first_input();
    if (index < first || !program_.spills_inputs())
      return parameter_word(b, 0, index);
    llvm::Value *rest = b.CreateAlignedLoad(b.getPtrTy(global_memory), parameter_word(b, 0, first), llvm::Align(8));
    return b.CreateConstGEP1_64(b.getInt64Ty(), rest, index - first);
  }

  unsigned address_space() const override { return global_memory; }
  llvm::SyncScope::ID atomic_scope(llvm::LLVMContext &context) const override {
    return context.getOrInsertSyncScopeID("device");
  }

  /// libclc's f32 exp2 and fmod flush subnormals, so those are reached by scaling.
  llvm::Value *math(Builder &b, std::string_view name, llvm::ArrayRef<llvm::Value *> x) const override {
    const auto number = [&](double value) { return llvm::ConstantFP::get(x[0]->getType(), value); };
    if (name == "pow") // libclc overflows on huge exponents, which all give what 2^64 gives
      return call_library(b, name, {x[0], b.CreateMaximum(b.CreateMinimum(x[1], number(0x1p64)), number(-0x1p64))});
    if (!x[0]->getType()->isFloatTy()) {
      constexpr std::string_view lose_the_sign_of_zero[] = {"expm1", "sin", "tan", "asin", "atan", "erf"};
      llvm::Value *result = call_library(b, name, x);
      return llvm::is_contained(lose_the_sign_of_zero, name)
                 ? b.CreateSelect(b.CreateFCmpOEQ(x[0], number(0)), x[0], result)
                 : result;
    }
    if (llvm::Value *own = single_precision(b, name, x[0]))
      return own;
    if (name == "exp2") {
      llvm::Value *is_tiny = b.CreateFCmpOLT(x[0], number(-126));
      // Adding 32 is exact there, and the one product rounds to the subnormal.
      llvm::Value *raised = call_library(b, name, b.CreateSelect(is_tiny, b.CreateFAdd(x[0], number(32)), x[0]));
      return b.CreateSelect(is_tiny, b.CreateFMul(raised, number(0x1p-32)), raised);
    }
    if (name != "fmod")
      return call_library(b, name, x);
    llvm::Value *is_tiny = b.CreateFCmpOLT(b.CreateUnaryIntrinsic(Intrinsic::fabs, x[1]), number(0x1p-126));
    const auto scaled = [&](llvm::Value *value, double by) {
      return b.CreateFMul(value, b.CreateSelect(is_tiny, number(by), number(1)));
    };
    llvm::Value *divisor = scaled(x[1], 0x1p24);
    return scaled(call_library(b, name, {scaled(call_library(b, name, {x[0], divisor}), 0x1p24), divisor}), 0x1p-24);
  }

  Share share(Builder &b, llvm::Value *count, bool ordered) const override {
    llvm::Type *type = count->getType();
    llvm::Value *one = llvm::ConstantInt::get(type, 1);
    llvm::Value *blocks = special_register(b, Intrinsic::nvvm_read_ptx_sreg_nctaid_x, type);
    llvm::Value *threads = b.CreateMul(blocks, special_register(b, Intrinsic::nvvm_read_ptx_sreg_ntid_x, type));
    llvm::Value *thread = b.CreateZExt(thread_number(b), type);
    if (!ordered)
      return {thread, count, threads};
    llvm::Value *each = b.CreateUDiv(b.CreateAdd(count, b.CreateSub(threads, one)), threads);
    llvm::Value *first = b.CreateMul(thread, each);
    return {first, b.CreateBinaryIntrinsic(Intrinsic::smin, b.CreateAdd(first, each), count), one};
  }

  int group_size() const override { return warp_size; }
  llvm::Value *position_in_group(Builder &b) const override {
    return b.CreateAnd(b.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_tid_x, {}), warp_size - 1);
  }
  llvm::Value *group_number(Builder &b) const override { return b.CreateUDiv(thread_number(b), b.getInt32(warp_size)); }

  const BlockHooks *blocks() const override { return &blocks_; }

  const LaunchValues *launch_values() const override { return &program_.values; }

  const NarrowValues *narrow_values() const override { return narrow_; }

  /// Without the passes that sink machine code, what an empty block hands on would be copied ahead of the branch to it.
  void keep_apart(Builder &b) const override { b.CreateIntrinsic(Intrinsic::sideeffect, {}); }

  void locate(Builder &b, const Location &where) const override {
    if (lines_)
      lines_->locate(b, where);
  }

  void complete(llvm::Module &module) const {
    if (lines_)
      lines_->finish();
    lines_.reset();
    inline_math_library(module);
  }

  bool allows_packed_data() const override { return false; }
  bool atomic_add_flushes_subnormals() const override { return true; }
  bool merges_accesses() const override { return true; }
  bool unrolls_loops() const override { return true; }
  bool may_run_alone() const override { return false; }

private:
  const GpuProgram &program_;
  const NarrowValues *narrow_;
  CudaBlocks blocks_;
  mutable std::optional<LineInfo> lines_;
};

Machine machine_for(Target target) {
  const Architecture architecture = architecture_for(target.sm);
  return {"nvptx64-nvidia-cuda", fmt::format("sm_{}", architecture.sm), fmt::format("+ptx{}", architecture.ptx)};
}

} // namespace

Compilation ptx_for(const GpuProgram &program, Indices indices) {
  const auto generate = [&] { return generate_for_cuda(program, indices, Output::assembly); };
  if (wants_line_info()) // the cache's key leaves places in the source out
    return {generate()};
  const std::string_view form = indices == Indices::wide           ? "wide"
                                : program.narrow.assumes_offsets() ? "narrow offsets"
                                                                   : "narrow";
  return find_or_generate(program, machine_for(program.target), generate, form);
}

std::string generate_for_cuda(const GpuProgram &program, Indices indices, Output output) {
  const Machine machine = machine_for(program.target);
  const CudaHooks hooks(program, indices);
  std::string code = generate(program, hooks, machine, output, [&](llvm::Module &module) { hooks.complete(module); });
  // NVPTX takes the architecture from the command line alone, and ignores that of a function.
  return output == Output::llvm_ir ? fmt::format("; llc -mcpu={} -mattr={}\n{}", machine.cpu, machine.features, code)
                                   : code;
}

} // namespace ravel::jit
