#pragma once

#include <llvm/IR/LegacyPassManager.h>

namespace ravel::jit {

/// Takes LLVM's passes for NVPTX without those whose work Ravel has done, or the driver will do. What stays selects
/// instructions well and removes copies and jumps, in about the time that no optimization at all would take.
class PtxPasses final : public llvm::legacy::PassManagerBase {
public:
  explicit PtxPasses(llvm::legacy::PassManager &kept) : kept_(kept) {}

  void add(llvm::Pass *pass) override;

private:
  llvm::legacy::PassManager &kept_;
};

} // namespace ravel::jit
