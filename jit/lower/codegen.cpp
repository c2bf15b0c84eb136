#include "jit/lower/codegen.h"

#include "jit/lower/lowering.h"
#include "jit/lower/ptx_passes.h"
#include "lib/diagnostics.h"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/OptBisect.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Scalar.h>
#include <llvm/Transforms/Utils.h>

#include <mutex>

namespace ravel::jit {
namespace {

std::unique_ptr<llvm::TargetMachine> create_target_machine(const Machine &machine) {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    // An address from a 32-bit index is one instruction, as it is in the machine code.
    llvm::cl::getRegisteredOptions().lookup("nvptx-mad-wide-opt")->addOccurrence(0, "", "true");
  });
  const llvm::Triple triple(machine.triple);
  std::string problem;
  const llvm::Target *target = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (!target)
    fail(Fault::internal, problem);
  const auto level = triple.isNVPTX() ? llvm::CodeGenOptLevel::Less : llvm::CodeGenOptLevel::Default;
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, machine.cpu, machine.features, {}, llvm::Reloc::PIC_, llvm::CodeModel::Small, level));
}

/// Keeps the time to compile short, and linear in the size of a program, by skipping passes.
class PassChoice final : public llvm::OptPassGate {
public:
  explicit PassChoice(const Program &program) {
    // Quadratic in the accesses of a block, and of no use to a processor that reorders instructions itself.
    skipped_.push_back("post-RA-sched");
    // Quadratic too, but worth its time in other code, where it saves registers.
    if (has_many_accesses(program.function))
      skipped_.push_back("machine-scheduler");
    // These would join the pieces of a long block again, or are quadratic in its length themselves.
    if (has_long_blocks(program))
      skipped_.append({"simplifycfg", "codegenprepare", "machine-sink", "machine-combiner"});
    // These take up to a third of the time, to save arithmetic on addresses that many lanes share anyway.
    if (has_long_blocks(program) || !has_narrow_innermost_loop(program, program.function.body))
      skipped_.append({"Canonicalize Freeze Instructions in Loops", "Loop Strength Reduction"});
  }

  bool isEnabled() const override { return true; }

  bool shouldRunPass(llvm::StringRef pass, llvm::StringRef /*unit*/) const override {
    return !llvm::is_contained(skipped_, pass);
  }

private:
  static bool has_many_accesses(const Function &function) {
    const auto is_crowded = [&](const Block &block) {
      return llvm::count_if(block, [&](Id id) { return function[id].is_access(); }) > most_scheduled_accesses;
    };
    return is_crowded(function.body) ||
           llvm::any_of(function.ops, [&](const Op &op) { return llvm::any_of(op.blocks, is_crowded); });
  }

  static bool has_narrow_innermost_loop(const Program &program, const Block &block) {
    return llvm::any_of(block, [&](Id id) {
      const Op &op = program.function[id];
      if (op.code == Code::parallel && program.loops.at(id).width >= many_lanes)
        return false;
      return (op.repeats() && !holds_loop(program.function, op)) ||
             llvm::any_of(op.blocks, [&](const Block &inner) { return has_narrow_innermost_loop(program, inner); });
    });
  }

  static constexpr int many_lanes = 16;
  static constexpr int most_scheduled_accesses = 96;

  llvm::SmallVector<llvm::StringRef, 8> skipped_;
};

/// LLVM's passes for one machine and one kind of output. They serve one thread at a time.
class Pipeline {
public:
  Pipeline(const Machine &machine, Output output) : target_(create_target_machine(machine)), output_(output) {
    // LLVM's printer of x86 text remembers its section, and would leave that line out the next time.
    is_spent_ = output == Output::assembly && machine.triple.starts_with("x86");
    // Ravel's own passes have vectorized, hoisted and unrolled already.
    passes_.add(llvm::createTargetTransformInfoWrapperPass(target_->getTargetIRAnalysis()));
    passes_.add(llvm::createPromoteMemoryToRegisterPass());
    passes_.add(llvm::createEarlyCSEPass());
    passes_.add(llvm::createCFGSimplificationPass());

    const bool is_ptx = target_->getTargetTriple().isNVPTX();
    if (is_ptx) // so that a thread reads only the words that its own branch needs
      passes_.add(llvm::createSinkingPass());
    llvm::legacy::PassManagerBase &back_end =
        is_ptx ? static_cast<llvm::legacy::PassManagerBase &>(ptx_passes_) : passes_;
    const auto file_type =
        output == Output::object ? llvm::CodeGenFileType::ObjectFile : llvm::CodeGenFileType::AssemblyFile;
    if (output != Output::llvm_ir && target_->addPassesToEmitFile(back_end, stream_, nullptr, file_type))
      fail(Fault::internal, "LLVM cannot emit code for " + machine.triple);
  }

  const llvm::TargetMachine &target() const { return *target_; }

  /// Whether it must not run again.
  bool is_spent() const { return is_spent_; }

  std::string run(llvm::Module &module) {
    text_.clear();
    // LLVM would abort the process on a malformed module.
    if (llvm::verifyModule(module, &stream_))
      fail(Fault::internal, "the generated LLVM IR is malformed: " + std::string(text_));
    // NVPTX's printer would go on pointing to a module's shared memory and source files.
    is_spent_ |= !module.debug_compile_units().empty() ||
                 llvm::any_of(module.globals(), [](const llvm::GlobalVariable &each) { return !each.isConstant(); });
    passes_.run(module);
    if (output_ == Output::llvm_ir)
      module.print(stream_, nullptr);
    return std::string(text_);
  }

private:
  std::unique_ptr<llvm::TargetMachine> target_;
  Output output_;
  bool is_spent_ = false;
  llvm::SmallString<0> text_;
  llvm::raw_svector_ostream stream_{text_};
  llvm::legacy::PassManager passes_;
  PtxPasses ptx_passes_{passes_};
};

/// Setting a pipeline up takes a third as long as a small kernel does, so idle ones are kept.
class BorrowedPipeline {
public:
  BorrowedPipeline(const Machine &machine, Output output) {
    {
      const std::lock_guard lock(pool().mutex);
      borrowed_ = pool().idle.extract({machine, output});
    }
    if (!borrowed_) {
      Pipelines fresh;
      borrowed_ = fresh.extract(fresh.emplace(std::pair(machine, output), std::make_unique<Pipeline>(machine, output)));
    }
  }

  ~BorrowedPipeline() {
    if (borrowed_.mapped()->is_spent())
      return;
    const std::lock_guard lock(pool().mutex);
    pool().idle.insert(std::move(borrowed_));
  }

  Pipeline *operator->() const { return borrowed_.mapped().get(); }

private:
  using Pipelines = std::multimap<std::pair<Machine, Output>, std::unique_ptr<Pipeline>>;
  struct Pool {
    std::mutex mutex;
    Pipelines idle;
  };

  static Pool &pool() {
    static auto *const pool = new Pool;
    return *pool;
  }

  Pipelines::node_type borrowed_;
};

} // namespace

std::string generate(const Program &program, const TargetHooks &hooks, const Machine &machine, Output output,
                     llvm::function_ref<void(llvm::Module &)> complete) {
  const BorrowedPipeline pipeline(machine, output);
  PassChoice gate(program);
  llvm::LLVMContext context;
  context.setOptPassGate(gate);
  context.setDiscardValueNames(true);
  llvm::Module module("ravel", context);
  module.setTargetTriple(pipeline->target().getTargetTriple());
  module.setDataLayout(pipeline->target().createDataLayout());
  lower(program, hooks, module);
  if (complete)
    complete(module);
  for (llvm::Function &function : module)
    if (!function.isDeclaration() && output == Output::llvm_ir) { // so that the text stands by itself
      function.addFnAttr("target-cpu", machine.cpu);
      function.addFnAttr("target-features", machine.features);
    }
  return pipeline->run(module);
}

} // namespace ravel::jit
