#include "jit/lower/ptx_passes.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Pass.h>
#include <llvm/PassInfo.h>

namespace ravel::jit {
namespace {

// clang-format off
constexpr llvm::StringRef left_out[] = {
    // Optimizations of the IR
    "sroa", "infer-address-spaces", "separate-const-offset-from-gep", "speculative-execution", "slsr", "early-cse",
    "nary-reassociate", "canon-freeze", "loop-reduce", "mergeicmps", "expand-memcmp", "consthoist",
    "replace-with-veclib", "partially-inline-libcalls", "load-store-vectorizer", "nvptx-tag-invariant-loads",
    "nvptx-ir-peephole", "codegenprepare", "tbaa", "scoped-noalias-aa", "basic-aa",
    // Optimizations of machine code
    "early-tailduplication", "opt-phis", "stack-coloring", "early-machinelicm", "machine-cse", "machine-sink",
    "peephole-opt", "machine-scheduler", "stack-slot-coloring", "nvptx-peephole", "block-placement",
    // For what Ravel never generates, and a second check
    "gc-lowering", "shadow-stack-gc-lowering", "post-inline-ee-instrument", "lowerinvoke", "objc-arc-contract",
    "callbrprepare", "safe-stack", "expand-reductions", "nvptx-lower-aggr-copies", "nvptx-atomic-lower",
    "fixup-statepoint-caller-saved", "fentry-insert", "xray-instrumentation", "machine-sanmd", "stack-frame-layout",
    "removeredundantdebugvalues", "livedebugvalues", "verify"};
// clang-format on

} // namespace

void PtxPasses::add(llvm::Pass *pass) {
  std::unique_ptr<llvm::Pass> owner(pass);
  const llvm::PassInfo *known = llvm::Pass::lookupPassInfo(pass->getPassID());
  if (!known || !llvm::is_contained(left_out, known->getPassArgument()))
    kept_.add(owner.release());
}

} // namespace ravel::jit
