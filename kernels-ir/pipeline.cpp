#include "kernels-ir/pipeline.h"

#include <ravel/detail/function_ref.h>

namespace ravel::ir {
namespace {

struct Pass {
  std::string_view name;
  FunctionRef<Function(const Function &)> run;
};

Function run_passes(const Function &first, std::initializer_list<Pass> passes) {
  std::optional<Function> latest;
  for (const Pass &pass : passes) {
    latest = pass.run(latest ? *latest : first);
    verify(*latest, pass.name);
  }
  return std::move(*latest);
}

} // namespace

Function tidy(const Function &traced) {
  verify(traced, "tracing");
  return run_passes(traced, {{"drop-unused", &drop_unused}, {"order-canonically", &order_canonically}});
}

Function prepare(const Function &tidied) {
  return run_passes(tidied, {
                                {"forward-variables", &forward_variables},
                                {"find-inputs", &find_inputs},
                                {"drop-evident-checks", &drop_evident_checks},
                                {"drop-unused", &drop_unused}, // last, so that only data that is used is moved
                            });
}

Function specialize(const Function &prepared, const Assumptions &assumptions, const Placement &placement, Target target,
                    const Options &options) {
  const bool keep_rows = !target.is_gpu() && options.vectorize != Vectorize::never;
  return run_passes(
      prepared, {
                    {"assume", [&](const Function &f) { return assume(f, assumptions); }},
                    {"serialize-inner-loops", [&](const Function &f) { return serialize_inner_loops(f, keep_rows); }},
                    {"apply-layouts", [&](const Function &f) { return apply_layouts(f, placement); }},
                    // After hoisting, which knows that a read is in range only while it depends on its loop's index.
                    {"unroll-short-loops", &unroll_short_loops},
                    {"sink-reads", &sink_reads},
                    {"drop-unused", &drop_unused},
                });
}

} // namespace ravel::ir
