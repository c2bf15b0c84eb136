#include "jit/cuda/math_library.h"

#include "lib/diagnostics.h"

#include <llvm/Bitcode/BitcodeReader.h>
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

void inline_math_library(llvm::Module &module) {
  std::vector<std::string> wanted;
  for (const llvm::Function &function : module)
    if (function.isDeclaration() && !function.isIntrinsic())
      wanted.push_back(function.getName().str());
  if (wanted.empty())
    return;

  const llvm::StringRef bitcode(ravel_libclc_begin, ravel_libclc_end - ravel_libclc_begin);
  auto library = llvm::getLazyBitcodeModule({bitcode, "libclc"}, module.getContext());
  if (!library)
    detail::fail(Fault::internal, "cannot read the GPU's math library: " + llvm::toString(library.takeError()));
  (*library)->setTargetTriple(module.getTargetTriple());
  (*library)->setDataLayout(module.getDataLayout());
  if (llvm::Linker::linkModules(module, std::move(*library), llvm::Linker::LinkOnlyNeeded))
    detail::fail(Fault::internal, "cannot link the GPU's math library");

  for (const std::string &name : wanted) {
    llvm::Function *function = module.getFunction(name);
    while (!function->use_empty()) {
      llvm::InlineFunctionInfo details;
      if (!llvm::InlineFunction(*llvm::cast<llvm::CallBase>(function->user_back()), details).isSuccess())
        detail::fail(Fault::internal, "the GPU's math library has no " + name);
    }
    function->eraseFromParent();
  }
}

} // namespace ravel::jit
