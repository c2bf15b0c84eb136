#include "jit/cpu/large_code.h"

#include "lib/diagnostics.h"

#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include <fmt/format.h>

namespace ravel::jit {
namespace {

/// Allocating registers is quadratic in the blocks that variables live through, and takes about ten seconds here.
/// Without optimization they stay in memory.
constexpr std::size_t most_optimized_blocks = 4096;
/// Half of what oneTBB gives a thread.
constexpr std::uint64_t most_stack_bytes = 2 << 20;

constexpr const char *advice = "use loops in place of repeated code, or split the kernel";

void expect_to_fit(std::uint64_t stack_bytes) {
  if (stack_bytes > most_stack_bytes)
    fail(Fault::too_large,
         fmt::format("its code needs {} bytes of stack, and the limit is {}", stack_bytes, most_stack_bytes), advice);
}

std::uint64_t bytes_of_locals(const llvm::Function &task) {
  std::uint64_t bytes = 0;
  for (const llvm::Instruction &instruction : task.getEntryBlock())
    if (const auto *local = llvm::dyn_cast<llvm::AllocaInst>(&instruction))
      bytes += task.getDataLayout().getTypeAllocSize(local->getAllocatedType());
  return bytes;
}

} // namespace

void LargeCodeGuard::watch(llvm::Module &module) {
  for (llvm::Function &task : module) {
    if (task.isDeclaration())
      continue;
    task.addFnAttr("warn-stack-size", std::to_string(most_stack_bytes));
    most_blocks_ = std::max(most_blocks_, task.size());
    if (task.size() > most_optimized_blocks) {
      expect_to_fit(bytes_of_locals(task)); // now, since compiling it would take long
      task.addFnAttr(llvm::Attribute::OptimizeNone);
      task.addFnAttr(llvm::Attribute::NoInline); // which the verifier wants beside it
    }
  }
  const auto hear = [](const llvm::DiagnosticInfo *heard, void *context) {
    auto &self = *static_cast<LargeCodeGuard *>(context);
    if (const auto *stack = llvm::dyn_cast<llvm::DiagnosticInfoStackSize>(heard))
      self.excessive_stack_ = stack->getStackSize();
    else if (heard->getSeverity() == llvm::DS_Error)
      self.has_failed_ = true;
  };
  module.getContext().setDiagnosticHandlerCallBack(hear, this);
}

void LargeCodeGuard::finish() const {
  if (has_failed_)
    fail(Fault::internal, "LLVM reported an error in the generated code");
  expect_to_fit(excessive_stack_);
  if (most_blocks_ > most_optimized_blocks)
    warn(fmt::format("kernel '{}' is not optimized, since its code has {} basic blocks and the limit is {}; {}",
                     program_.function.name, most_blocks_, most_optimized_blocks, advice));
}

} // namespace ravel::jit
