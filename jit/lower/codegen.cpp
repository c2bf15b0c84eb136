#include "jit/lower/codegen.h"

#include "jit/lower/lowering.h"
#include "lib/diagnostics.h"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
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
  });
  const llvm::Triple triple(machine.triple);
  std::string problem;
  const llvm::Target *target = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (!target)
    fail(Fault::internal, problem);
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(triple, machine.cpu, machine.features, {},
                                                                          llvm::Reloc::PIC_, llvm::CodeModel::Small,
                                                                          llvm::CodeGenOptLevel::Default));
}

/// A target machine is slow to make and serves one thread at a time, so idle ones are kept.
class BorrowedMachine {
public:
  explicit BorrowedMachine(const Machine &machine) {
    {
      const std::lock_guard lock(pool().mutex);
      idle_ = pool().idle.extract(machine);
    }
    if (!idle_) {
      Machines fresh;
      idle_ = fresh.extract(fresh.emplace(machine, create_target_machine(machine)));
    }
  }

  ~BorrowedMachine() {
    const std::lock_guard lock(pool().mutex);
    pool().idle.insert(std::move(idle_));
  }

  llvm::TargetMachine *operator->() const { return idle_.mapped().get(); }

private:
  using Machines = std::multimap<Machine, std::unique_ptr<llvm::TargetMachine>>;
  struct Pool {
    std::mutex mutex;
    Machines idle;
  };

  static Pool &pool() {
    static auto *const pool = new Pool;
    return *pool;
  }

  Machines::node_type idle_;
};

} // namespace

std::string generate(const Program &program, const TargetHooks &hooks, const Machine &machine, Output output,
                     llvm::function_ref<void(llvm::Module &)> complete) {
  const BorrowedMachine target(machine);
  llvm::LLVMContext context;
  llvm::Module module("ravel", context);
  module.setTargetTriple(target->getTargetTriple());
  module.setDataLayout(target->createDataLayout());
  lower(program, hooks, module);
  if (complete)
    complete(module);
  for (llvm::Function &function : module)
    if (!function.isDeclaration() && output == Output::llvm_ir) { // so that the text stands by itself
      function.addFnAttr("target-cpu", machine.cpu);
      function.addFnAttr("target-features", machine.features);
    }

  llvm::SmallString<0> text;
  llvm::raw_svector_ostream stream(text);
  // LLVM would abort the process on a malformed module.
  if (llvm::verifyModule(module, &stream))
    fail(Fault::internal, "the generated LLVM IR is malformed: " + std::string(text));

  // Ravel's own passes have vectorized, hoisted and unrolled already.
  llvm::legacy::PassManager passes;
  passes.add(llvm::createTargetTransformInfoWrapperPass(target->getTargetIRAnalysis()));
  passes.add(llvm::createPromoteMemoryToRegisterPass());
  passes.add(llvm::createEarlyCSEPass());
  passes.add(llvm::createCFGSimplificationPass());
  const auto file_type =
      output == Output::object ? llvm::CodeGenFileType::ObjectFile : llvm::CodeGenFileType::AssemblyFile;
  if (output != Output::llvm_ir && target->addPassesToEmitFile(passes, stream, nullptr, file_type))
    fail(Fault::internal, "LLVM cannot emit code for " + machine.triple);
  passes.run(module);
  if (output == Output::llvm_ir)
    module.print(stream, nullptr);
  return std::string(text);
}

} // namespace ravel::jit
