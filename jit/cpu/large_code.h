#pragma once

#include "jit/program.h"

namespace llvm {
class Module;
}

namespace ravel::jit {

/// Keeps a huge kernel from taking hours to compile, and from overflowing the stack of the thread that runs it.
class LargeCodeGuard {
public:
  explicit LargeCodeGuard(const Program &program) : program_(program) {}

  /// Before LLVM's passes run. This must outlive them.
  void watch(llvm::Module &module);
  /// After them. It throws if a task needs too much stack.
  void finish() const;

private:
  const Program &program_;
  std::size_t most_blocks_ = 0;
  std::uint64_t excessive_stack_ = 0;
  bool has_failed_ = false;
};

} // namespace ravel::jit
