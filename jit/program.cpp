#include "jit/program.h"

#include "kernels-ir/analysis/cost.h"
#include "lib/diagnostics.h"

#include <fmt/format.h>

#include <algorithm>

namespace ravel::jit {
namespace {

void describe_blocks(const Function &function, const Op &threads, LoopShape &shape) {
  if (const Op &size = function[threads.operands[0]];
      size.code == Code::input && function.inputs[size.value].source == Input::Source::block_size) {
    shape.chosen_size = static_cast<int>(size.value);
    return;
  }
  shape.most_threads = function.most_threads(threads);
}

} // namespace

Program::Program(Function specialized, std::vector<Type> argument_types, Target for_target, const Options &with)
    : function(std::move(specialized)), types(std::move(argument_types)), target(for_target), options(with),
      schedule(function) {
  function.walk([&](Id id, const Op &op) {
    if (op.code != Code::parallel)
      return;
    LoopShape &shape = loops[id];
    shape.partial_words = partial_size(function, op);
    shape.ordered = std::ranges::any_of(op.reductions(), [&](Id each) { return !function[each].commutative; });
    if (op.role == Role::blocks)
      describe_blocks(function, function.threads_of(op), shape);
    if (target.is_gpu() || function.contains(op, Code::parallel))
      return;
    WidthChoice choice = choose_width(function, op, register_bytes(target), options.vectorize);
    shape.width = choice.width;
    shape.obstacles = std::move(choice.obstacles);
    const IterationCost cost = iteration_cost(function, op);
    shape.cost = cost.is_fixed ? std::optional(cost.total) : std::nullopt;
    shape.atomic_share = cost.of_atomics / std::max(cost.total, 1.0);
  });
}

Error Program::explain(const Failure &failure) const {
  if (failure.check == Failure::interrupted)
    return interruption(function.name);
  const Op &check = function[static_cast<Id>(failure.check - 1)];
  Diagnostic d;
  if (check.code == Code::check_index) {
    d = {.fault = Fault::out_of_range,
         .reason = fmt::format("index {} is out of range for the extent {}", failure.value, failure.limit),
         .index = failure.value,
         .extent = failure.limit};
  } else if (check.code == Code::check_length) {
    d = {.fault = Fault::unequal_length,
         .reason = fmt::format("has {} items, but is assigned {}", failure.value, failure.limit),
         .advice = "a kernel changes items, never lengths",
         .extent = failure.value};
  } else if (check.code == Code::check_fit) {
    d = {.fault = Fault::type,
         .reason =
             fmt::format("the number {} does not fit in {}", widen(function[check.operands[0]].type, failure.value),
                         name_of(static_cast<Scalar>(check.value))),
         .advice = "cast it to wrap it, or cast the other operand to a type that holds it"};
  } else if (check.code == Code::check_divisor) {
    d = {.fault = Fault::division_by_zero, .reason = "an integer is divided by zero"};
  } else {
    const std::string &message = function.messages[check.value];
    d = {.fault = Fault::assertion, .reason = message.empty() ? "the condition is false" : message};
  }
  if (check.path.node) {
    d.argument = function.argument_number(check.path);
    d.path = function.text_of(check.path);
  }
  return attribute({located(std::move(d), check.where)}, function.name, function.parameters, types);
}

std::string task_name(int task) { return fmt::format("ravel_task_{}", task); }

Error interruption(const std::string &kernel) {
  return Error({{.fault = Fault::interrupted, .reason = "it was interrupted"}}, kernel);
}

Error attribute(std::vector<Diagnostic> diagnostics, const std::string &kernel, std::span<const std::string> parameters,
                std::span<const Type> types) {
  for (Diagnostic &d : diagnostics)
    if (d.argument > 0) {
      d.argument_name = parameters[d.argument - 1];
      d.argument_type = types[d.argument - 1].text();
    }
  return Error(std::move(diagnostics), kernel);
}

int register_bytes(Target target) {
  if (target.is_gpu())
    return 0;
  static const Isa best = __builtin_cpu_supports("x86-64-v4")   ? Isa::avx512
                          : __builtin_cpu_supports("x86-64-v3") ? Isa::avx2
                                                                : Isa::sse;
  const Isa isa = target.isa == Isa::native ? best : target.isa;
  return isa == Isa::avx512 ? 64 : isa == Isa::avx2 ? 32 : 16;
}

} // namespace ravel::jit
