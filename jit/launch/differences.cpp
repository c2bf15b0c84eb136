#include "jit/launch/differences.h"

#include "kernels-ir/ir/fold.h"

#include <fmt/format.h>

#include <algorithm>

namespace ravel::jit {
namespace {

std::string difference(const Passing &was, const Passing &is) {
  const Type type = is.layout->type;
  if (was.layout->type != type)
    return fmt::format("is {}, and was {}", type.text(), was.layout->type.text());
  if (was.on_device != is.on_device)
    return is.on_device ? "is on the GPU, and was on the host" : "is on the host, and was on the GPU";
  if (was.layout != is.layout)
    return "has another layout";
  const auto value = [&](const Passing &each) {
    return each.constant ? "the constant " + number_text(type.scalar(), *each.constant) : "a run-time value";
  };
  if (was.constant != is.constant)
    return fmt::format("is {}, and was {}", value(is), value(was));
  if (was.read_only != is.read_only)
    return is.read_only ? "is const, and was not" : "is no longer const";
  return {};
}

} // namespace

std::string target_text(Target target) {
  if (target.is_gpu())
    return fmt::format("CUDA sm_{}", target.sm);
  const int bytes = register_bytes(target);
  return fmt::format("{} CPU with {}", target.isa == Isa::native ? "this" : "any",
                     bytes == 64   ? "AVX-512"
                     : bytes == 32 ? "AVX2"
                                   : "SSE4.2");
}

std::vector<std::string> argument_differences(std::span<const std::string> parameters, std::span<const Passing> before,
                                              std::span<const Passing> now) {
  std::vector<std::string> phrases;
  for (std::size_t i = 0; i < now.size(); ++i)
    if (const std::string phrase = difference(before[i], now[i]); !phrase.empty())
      phrases.push_back(fmt::format("'{}' {}", parameters[i], phrase));
  return phrases;
}

std::string capture_difference(const Function &before, const Function &now, std::string_view verb) {
  const auto [was, is] = std::ranges::mismatch(
      before.ops, now.ops, [](const Op &a, const Op &b) { return a.code == b.code && a.value == b.value; });
  if (was == before.ops.end() || is == now.ops.end())
    return fmt::format("something that its body captures {}", verb);
  const bool are_numbers = was->code == Code::constant && is->code == Code::constant;
  return fmt::format("a captured value that is used at {}:{} {}{}", is->where.file, is->where.line, verb,
                     are_numbers ? fmt::format(" (from {} to {})", number_text(was->type, was->value),
                                               number_text(is->type, is->value))
                                 : "");
}

std::vector<std::string> assumption_differences(const Function &function, const Assumptions &before,
                                                const Assumptions &now) {
  std::vector<std::string> phrases;
  function.walk([&](Id id, const Op &op) {
    const auto note = [&](std::string_view noun, std::string_view change) {
      std::string phrase = fmt::format("the {}{} at line {} {}", noun,
                                       op.path.node ? " of " + function.text_of(op.path) : "", op.where.line, change);
      if (std::ranges::find(phrases, phrase) == phrases.end())
        phrases.push_back(std::move(phrase));
    };
    if (const bool passes = now.passing_checks.contains(id); passes != before.passing_checks.contains(id))
      note("check", passes ? "is now certain to pass" : "is no longer certain to pass");
    if (const bool shared = now.shared_updates.contains(id); shared != before.shared_updates.contains(id))
      note("update", shared ? "must now be atomic" : "need no longer be atomic");
  });
  return phrases;
}

} // namespace ravel::jit
