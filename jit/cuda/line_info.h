#pragma once

#include "jit/lower/hooks.h"

#include <llvm/IR/DIBuilder.h>

namespace ravel::jit {

/// Whether RAVEL_LINE_INFO asks for code that tells profilers and sanitizers its source lines.
bool wants_line_info();

/// The source lines of one module.
class LineInfo {
public:
  explicit LineInfo(llvm::Module &module);

  /// Gives a place to what `b` emits from now on.
  void locate(Builder &b, const Location &where);
  void finish() { builder_.finalize(); }

private:
  llvm::DIBuilder builder_;
};

} // namespace ravel::jit
