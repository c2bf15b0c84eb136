// The report on a specialization, and its parts about the arguments.

#include "jit/inspect/explanation.h"
#include "jit/launch/differences.h"
#include "kernels-ir/ir/fold.h"
#include "lib/diagnostics.h"

#include <ravel/kernel.h>

#include <fmt/format.h>

namespace ravel {
namespace jit {
namespace {

constexpr std::size_t most_findings_per_advice = 4;

Table baked_in(const Decisions &decisions) {
  const Program &program = *decisions.variant->program;
  const Function &f = program.function;
  Table table;
  table.add({"target", target_text(program.target)});
  for (std::size_t i = 0; i < decisions.arguments.size(); ++i)
    if (const std::optional<std::int64_t> &word = decisions.arguments[i].constant)
      table.add({"constant", f.parameters[i] + " = " + number_text(program.types[i].scalar(), *word)});
  for (const auto &[array, axis] : decisions.unit_strides)
    table.add({"unit stride", fmt::format("axis {} of {}", axis, f.text_of(array))});
  for (const auto &[leaf, owner] : decisions.same_as)
    table.add({"same memory", f.text_of(leaf) + " and " + f.text_of(owner)});
  if (program.options.floats != Floats::contracted)
    table.add({"option", program.options.floats == Floats::strict ? "strict floats" : "fast math"});
  if (!program.options.bounds_checks)
    table.add({"option", "no bounds checks"});
  return table;
}

const char *movement(Staging::Traffic traffic, bool is_gpu) {
  switch (traffic) {
  case Staging::Traffic::up: return is_gpu ? "uploaded" : "staged: copied in";
  case Staging::Traffic::both: return is_gpu ? "uploaded and downloaded" : "staged: copied in and back";
  case Staging::Traffic::down: break;
  }
  return is_gpu ? "downloaded; all of it is overwritten" : "staged: copied back";
}

Table leaves(const Decisions &decisions, Slowdowns &slowdowns) {
  const Program &program = *decisions.variant->program;
  const bool is_gpu = program.target.is_gpu();
  Table table;
  for (const auto &[leaf, use] : decisions.analysis->usage.leaves) {
    const auto twin = decisions.same_as.find(leaf);
    const auto traffic = decisions.traffic.find(twin == decisions.same_as.end() ? leaf : twin->second);
    const bool is_staged = traffic != decisions.traffic.end() && !use.only_as_input;
    table.add({program.function.text_of(leaf), leaf.node->type.text(),
               !use.written ? "read"
               : use.read   ? "read and written"
                            : "written",
               use.only_as_input ? "passed by value"
               : is_staged       ? movement(traffic->second, is_gpu)
                                 : "in place"});
    if (is_staged && !goes_by_value(program.types[leaf.argument]))
      slowdowns.add(fmt::format("'{}' is {} at each launch", program.function.parameters[leaf.argument],
                                is_gpu ? "copied between the host and the GPU" : "packed into a copy"),
                    is_gpu ? "keep it on the GPU between launches, as ravel::to does"
                           : "convert it once with ravel::to, and launch on that array");
  }
  return table;
}

Table updates(const Decisions &decisions) {
  const LaunchAnalysis &analysis = *decisions.analysis;
  const auto shared_if_all_answers_are = [&](bool answer) {
    return analysis.assumptions(std::vector<std::uint8_t>(analysis.question_count(), answer)).shared_updates;
  };
  const std::set<Id> always_shared = shared_if_all_answers_are(true);
  const std::set<Id> maybe_shared = shared_if_all_answers_are(false);
  Table table;
  for (const Access &access : analysis.survey.accesses) {
    const Op &op = analysis.function[access.id];
    if (op.code != Code::update)
      continue;
    const bool is_atomic = decisions.assumptions.shared_updates.contains(access.id);
    const char *why = access.outermost == no_op           ? "it is outside any parallel loop"
                      : op.unique                         ? "it is marked unique"
                      : always_shared.contains(access.id) ? "several iterations may reach the same place"
                      : is_atomic ? "with this call's values, its index is not known to be one-to-one"
                      : maybe_shared.contains(access.id) ? "with this call's values, its index is one-to-one"
                                                         : "each iteration has its own place";
    table.add_once({line_of(op), analysis.function.text_of(access.leaf), is_atomic ? "atomic" : "plain", why});
  }
  return table;
}

std::string section(std::string_view title, const Table &table) {
  return table.empty() ? "" : fmt::format("\n{}\n{}", title, table.text());
}

} // namespace

std::string line_of(const Op &op) {
  const std::string_view file = op.where.file;
  return fmt::format("{}:{}", file.substr(file.rfind('/') + 1), op.where.line);
}

void Slowdowns::add(const std::string &finding, const std::string &advice) {
  auto group = std::ranges::find(groups_, advice, &Group::advice);
  if (group == groups_.end())
    group = groups_.insert(group, {advice, {}});
  if (std::ranges::find(group->findings, finding) == group->findings.end())
    group->findings.push_back(finding);
}

std::string Slowdowns::text() const {
  std::string text = groups_.empty() ? "  nothing that Ravel can see\n" : "";
  for (const auto &[advice, findings] : groups_) {
    const std::size_t shown = std::min(findings.size(), most_findings_per_advice);
    for (std::size_t i = 0; i < shown; ++i)
      text += fmt::format("  {} {}\n", i == 0 ? '-' : ' ', findings[i]);
    if (shown < findings.size())
      text += fmt::format("    and {} more\n", findings.size() - shown);
    text += fmt::format("    advice: {}\n", advice);
  }
  return text;
}

} // namespace jit

std::string Specialization::explain() const {
  using namespace jit;
  const Variant &variant = *decisions_->variant;
  Slowdowns slowdowns;
  const Table used_leaves = leaves(*decisions_, slowdowns);
  LoopTables code = explain_loops(*variant.program, slowdowns);
  if (code.checks.empty())
    code.checks.add({"none"});
  if (const std::size_t proved = decisions_->assumptions.passing_checks.size(); proved > 0)
    code.checks.add({fmt::format("(the launch itself settles {})", counted(proved, "other check"))});
  Table causes;
  for (const std::string &cause : variant.causes)
    causes.add({cause});

  return fmt::format("kernel '{}'\n", variant.program->function.name) + section("Baked in", baked_in(*decisions_)) +
         section("Leaves", used_leaves) + section("Loops", code.loops) + section("Accesses", code.accesses) +
         section("Updates", updates(*decisions_)) + section("Checks that remain", code.checks) +
         (causes.empty() ? "\nThis is the first code that the kernel compiled.\n"
                         : section("Compiled again because", causes)) +
         "\nWhat makes it slow\n" + slowdowns.text();
}

} // namespace ravel
