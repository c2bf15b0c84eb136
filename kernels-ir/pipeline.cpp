#include "kernels-ir/pipeline.h"

#include "kernels-ir/analysis/agreement.h"
#include "kernels-ir/passes/for_gpu.h"

#include <ravel/detail/function_ref.h>

namespace ravel::ir {
namespace {

struct Pass {
  std::string_view name;
  FunctionRef<Function(const Function &)> run;
  bool is_needed = true;
};

Function run_passes(const Function &first, std::initializer_list<Pass> passes) {
  std::optional<Function> latest;
  for (const Pass &pass : passes) {
    if (!pass.is_needed)
      continue;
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
  Function prepared =
      run_passes(tidied, {
                             {"flatten-branches", &flatten_branches},
                             {"forward-variables", &forward_variables},
                             {"find-inputs", &find_inputs},
                             {"drop-evident-checks", &drop_evident_checks},
                             {"drop-unused", &drop_unused}, // last, so that only data that is used is moved
                         });
  prepared.walk([&](Id, const Op &op) {
    if (op.role == Role::threads)
      Agreement::check(prepared, op);
  });
  return prepared;
}

Function specialize(const Function &prepared, const Assumptions &assumptions, const Placement &placement, Target target,
                    const Options &options) {
  const bool has_grid = std::ranges::count(prepared.ops, Role::threads, &Op::role) > 0;
  const bool has_for = std::ranges::count(prepared.ops, Code::for_, &Op::code) > 0;
  const bool has_several_axes =
      std::ranges::any_of(prepared.ops, [](const Op &op) { return op.code == Code::parallel && op.value > 1; });
  const bool keep_rows = !target.is_gpu() && options.vectorize != Vectorize::never;
  return run_passes(
      prepared, {
                    {"assume", [&](const Function &f) { return assume(f, assumptions); }},
                    {"find-reductions", &find_reductions, keep_rows && has_for},
                    {"serialize-inner-loops",
                     [&](const Function &f) {
                       return serialize_inner_loops(f, target.is_gpu() ? has_rows_to_share(f) : keep_rows,
                                                    options.floats);
                     }},
                    {"split-at-barriers", &split_at_barriers, has_grid && !target.is_gpu()},
                    {"interleave-rows", &interleave_rows, keep_rows && has_several_axes && placement.same_as.empty()},
                    {"apply-layouts", [&](const Function &f) { return apply_layouts(f, placement); }},
                    // After hoisting, which knows that a read is in range only while it depends on its loop's index.
                    {"unroll-short-loops", &unroll_short_loops},
                    {"sink-reads", &sink_reads},
                    {"drop-unused", &drop_unused},
                });
}

Function tune_for_gpu(const Function &specialized) {
  return run_passes(specialized, {
                                     {"regroup-addresses", &regroup_addresses},
                                     {"drop-unused", &drop_unused}, // so that bodies are judged by their real size
                                     {"take-several-steps", &take_several_steps},
                                 });
}

} // namespace ravel::ir
