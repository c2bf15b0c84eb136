#include "jit/cuda/math_library.h"

#include "lib/diagnostics.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Transforms/Utils/Cloning.h>

// The build cuts libclc down to the functions that Ravel offers, each with its helpers inlined. See NOTICE.
asm(".pushsection .rodata\n"
    ".balign 8\n"
    "ravel_libclc_begin: .incbin \"" RAVEL_LIBCLC_FILE "\"\n"
    "ravel_libclc_end:\n"
    ".popsection");
extern "C" __attribute__((visibility("hidden"))) const char ravel_libclc_begin[], ravel_libclc_end[];

namespace ravel::jit {
namespace {

/// libclc reads its tables before it sets NaN aside, at whatever index the NaN converted to.
void clamp_table_indices(llvm::Function &function) {
  for (llvm::Instruction &instruction : llvm::instructions(function)) {
    auto *address = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction);
    const auto *table = address ? llvm::dyn_cast<llvm::GlobalVariable>(address->getPointerOperand()) : nullptr;
    if (!table || address->getNumIndices() != 1)
      continue;
    const llvm::DataLayout &layout = function.getDataLayout();
    const std::uint64_t length =
        layout.getTypeAllocSize(table->getValueType()) / layout.getTypeAllocSize(address->getSourceElementType());
    llvm::IRBuilder<> b(address);
    llvm::Value *index = b.CreateFreeze(address->getOperand(1));
    address->setOperand(
        1, b.CreateBinaryIntrinsic(llvm::Intrinsic::umin, index, llvm::ConstantInt::get(index->getType(), length - 1)));
  }
}

} // namespace

void inline_math_library(llvm::Module &module) {
  std::vector<std::string> wanted;
  for (const llvm::Function &function : module)
    if (function.isDeclaration() && !function.isIntrinsic())
      wanted.push_back(function.getName().str());
  if (wanted.empty())
    return;

  const llvm::StringRef bitcode(ravel_libclc_begin, ravel_libclc_end - ravel_libclc_begin);
  if (bitcode.empty())
    detail::fail(Fault::unsupported,
                 llvm::demangle(wanted.front()) +
                     " needs libclc on a GPU, and this build of Ravel leaves it out (RAVEL_GPU_MATH=OFF)");
  auto library = llvm::getLazyBitcodeModule({bitcode, "libclc"}, module.getContext());
  if (!library)
    detail::fail(Fault::internal, "cannot read the GPU's math library: " + llvm::toString(library.takeError()));
  (*library)->setTargetTriple(module.getTargetTriple());
  (*library)->setDataLayout(module.getDataLayout());
  if (llvm::Linker::linkModules(module, std::move(*library), llvm::Linker::LinkOnlyNeeded))
    detail::fail(Fault::internal, "cannot link the GPU's math library");

  for (const std::string &name : wanted) {
    llvm::Function *function = module.getFunction(name);
    clamp_table_indices(*function);
    while (!function->use_empty()) {
      llvm::InlineFunctionInfo details;
      if (!llvm::InlineFunction(*llvm::cast<llvm::CallBase>(function->user_back()), details).isSuccess())
        detail::fail(Fault::internal, "the GPU's math library has no " + name);
    }
    function->eraseFromParent();
  }
}

} // namespace ravel::jit
