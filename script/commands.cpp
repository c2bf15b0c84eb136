// The colon commands. The library does their work; this only hands it the call.

#include "kernels-ir/language/commands.h"
#include "script/interpreter.h"

#include <ravel/inspect.h>

#include <fmt/format.h>

namespace ravel::script {
namespace {

std::string help() {
  std::string text =
      "Define with type, fn and kernel, bind with let and var, and call. An expression by itself shows its value.\n\n";
  for (const language::Command &command : language::commands)
    text += fmt::format("  {:<16}{}\n", fmt::format(":{} {}", command.name, command.operand), command.help);
  return text + R"(
For example:
  kernel scale(a, k) { parallel i in 0..len(a) { a[i] *= k } }
  let a = array(f32, [1, 2, 3])
  scale(a, 2)
  :explain scale(a, 2)
)";
}

} // namespace

Interpreter::Flow Interpreter::command(const Statement &command) {
  const std::string &name = command.text;
  const Expression *operand = command.parts.empty() ? nullptr : &command.parts.front();
  if (name == "quit")
    return Flow::quits;
  if (name == "help") {
    write(help());
  } else if (name == "vars") {
    write(listing());
  } else if (name == "type") {
    const Type type = type_in(*operand);
    // A record that has a name is spelled out.
    write(type.kind() == Kind::record ? Type::record({type.fields().begin(), type.fields().end()}).text()
                                      : type.text());
  } else if (name == "layout") {
    write(draw_layout(pack(evaluate(*operand)), spelling(*operand)));
  } else if (name == "device") {
    if (operand)
      choose_device(evaluate(*operand).text);
    if (!operand || options_.display_width)
      write(device().name());
  } else if (name == "load") {
    if (!operand)
      fail(Fault::argument_count, ":load takes the name of a file");
    run_file(evaluate(*operand).text);
    return has_quit_ ? Flow::quits : Flow::goes_on;
  } else {
    inspect(command);
  }
  return Flow::goes_on;
}

void Interpreter::inspect(const Statement &command) {
  const std::string &name = command.text;
  const bool has_flag = !command.names.empty();
  const Expression &call = command.parts.front();
  KernelCall prepared = at(call.at, [&] { return prepare_call(call); });
  const Kernel &kernel = prepared.kernel;
  const std::vector<Argument> arguments = prepared.arguments();
  const auto stage = [&](Target target, Stage which) { return kernel.specialize_for(target, arguments).text(which); };
  BenchmarkOptions timing;
  timing.progress = options_.progress;

  from_call(call, [&] {
    if (name == "check") {
      kernel.check(device().target(), arguments);
      write(fmt::format("kernel '{}' accepts these arguments", kernel.name()));
    } else if (name == "ir") {
      write(stage(device().target(), has_flag ? Stage::leaf_ir : Stage::ir));
    } else if (name == "llvm") {
      write(stage(device().target(), Stage::llvm));
    } else if (name == "asm") {
      write(stage(Target::cpu(), Stage::assembly));
    } else if (name == "ptx") {
      constexpr int without_gpu = 90;
      write(stage(options_.sm != 0    ? Target::cuda(options_.sm)
                  : device().is_gpu() ? device().target()
                                      : Target::cuda(without_gpu),
                  Stage::ptx));
    } else if (name == "explain") {
      write(kernel.specialize_for(device().target(), arguments).explain());
    } else if (name == "time") {
      const Profile timed = profile(kernel, device(), arguments);
      write(timed.text());
      if (std::span<const std::int64_t> words = timed.result.leaves(); timed.result.has_value())
        show(from_words(timed.result.type(), words));
    } else if (name == "bench") {
      write(benchmark(kernel, device(), arguments, timing).text());
    } else {
      const Sweep swept = sweep(kernel, device(), arguments, timing);
      write(has_flag ? swept.json() : swept.chart());
    }
  });
}

std::string Interpreter::listing() const {
  std::string text;
  for (const auto &[name, type] : definitions_->types)
    text += fmt::format("type {}\n", name);
  for (const auto &[name, function] : definitions_->functions) {
    std::string parameters;
    for (const language::Name &parameter : function.syntax->names)
      parameters += (parameters.empty() ? "" : ", ") + parameter.text;
    text += fmt::format("{} {}({})\n", function.is_kernel() ? "kernel" : "fn", name, parameters);
  }
  for (const auto &[name, variable] : scopes_.front())
    text += fmt::format("{} {}: {}\n", variable.is_mutable ? "var" : "let", name, variable.value->type.text());
  return text.empty() ? "nothing is defined yet" : text;
}

} // namespace ravel::script
