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
  std::optional<Code> works_on{}; ///< it is left out for a function with no such operation
};

bool has(const Function &function, Code code) { return std::ranges::count(function.ops, code, &Op::code) > 0; }

Function run_passes(const Function &first, std::initializer_list<Pass> passes) {
  std::optional<Function> latest;
  for (const Pass &pass : passes) {
    const Function &function = latest ? *latest : first;
    if (!pass.is_needed || (pass.works_on && !has(function, *pass.works_on)))
      continue;
    latest = pass.run(function);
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
                             {"flatten-branches", &flatten_branches, true, Code::if_},
                             {"forward-variables", &forward_variables, true, Code::variable},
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
  const bool has_several_loops = std::ranges::count(prepared.ops, Code::parallel, &Op::code) > 1;
  const bool has_several_axes =
      std::ranges::any_of(prepared.ops, [](const Op &op) { return op.code == Code::parallel && op.value > 1; });
  const bool keep_rows = !target.is_gpu() && options.vectorize != Vectorize::never;
  return run_passes(
      prepared, {
                    {"assume", [&](const Function &f) { return assume(f, assumptions); }},
                    {"find-reductions", &find_reductions, keep_rows, Code::for_},
                    {"serialize-inner-loops",
                     [&](const Function &f) {
                       return serialize_inner_loops(f, target.is_gpu() ? has_rows_to_share(f) : keep_rows,
                                                    options.floats);
                     },
                     has_several_loops || has(prepared, Code::for_)},
                    {"split-at-barriers", &split_at_barriers, has_grid && !target.is_gpu()},
                    {"interleave-rows", &interleave_rows, keep_rows && has_several_axes && placement.same_as.empty()},
                    {"apply-layouts", [&](const Function &f) { return apply_layouts(f, placement); }},
                    // After hoisting, which knows that a read is in range only while it depends on its loop's index.
                    {"unroll-short-loops", &unroll_short_loops, true, Code::for_},
                    {"sink-reads", &sink_reads, true, Code::read_fixed},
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
