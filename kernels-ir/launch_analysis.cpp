#include "kernels-ir/launch_analysis.h"

#include "kernels-ir/ir/emitter.h"

#include "lib/scratch.h"

#include <algorithm>

namespace ravel::ir {
namespace {

constexpr std::int64_t block_sizes_to_choose_from[] = {32, 64, 128, 256, 512, 1024};

/// The values that the first operand can have where the check stands.
Interval checked_value(const Survey &survey, Id check, const Intervals::Found &intervals) {
  const Id operand = survey.function[check].operands[0];
  const auto guards = survey.guards.find(check);
  if (guards == survey.guards.end())
    return intervals[operand];
  const auto [index, shift] = split_constant(survey.function, operand);
  Interval value = intervals[index];
  for (const Guard &guard : guards->second)
    if (guard.is_lower)
      value.low = std::max(value.low, intervals[guard.bound].low + guard.shift);
    else
      value.high = std::min(value.high, intervals[guard.bound].high + guard.shift);
  return {value.low + shift, value.high + shift};
}

bool passes(const Survey &survey, Id id, const Intervals::Found &intervals) {
  const Op &check = survey.function[id];
  const Interval value = checked_value(survey, id, intervals);
  if (value.is_empty())
    return true;
  if (check.code == Code::check_divisor || check.code == Code::assertion)
    return value.low > 0 || value.high < 0;
  if (const auto type = static_cast<Scalar>(check.value); check.code == Code::check_fit)
    return value.low >= lowest(type) && value.high <= highest(type);
  const Interval &extent = intervals[check.operands[1]];
  if (check.code == Code::check_length)
    return value.is_exact() && extent.is_exact() && value.low == extent.low;
  return value.low >= 0 && value.high < extent.low;
}

using ByLoop = std::map<Id, std::vector<const Access *>>;

void add_by_loop(ByLoop &groups, const std::vector<const Access *> &accesses) {
  for (const Access *access : accesses)
    if (access->outermost != no_op)
      groups[access->outermost].push_back(access);
}

} // namespace

LaunchAnalysis::LaunchAnalysis(Function prepared)
    : function(std::move(prepared)), survey(function), usage(survey), races_(survey),
      chooses_block_size_(std::ranges::count(function.inputs, Input::Source::block_size, &Input::source) > 0) {
  for (const Access &access : survey.accesses)
    accesses_[access.leaf].push_back(&access);
  find_updates();

  std::vector<Id> values;
  const std::vector<bool> boundable = find_boundable(survey);
  function.walk([&](Id id, const Op &op) {
    if (!op.can_fail() || (op.code == Code::assertion && !survey.is_known_at_launch(op.operands[0])))
      return;
    std::vector<Id> bounds;
    if (const auto guards = survey.guards.find(id); guards != survey.guards.end())
      for (const Guard &guard : guards->second)
        bounds.insert(bounds.end(), {guard.index, guard.bound});
    const auto is_boundable = [&](Id value) -> bool { return boundable[value]; };
    if (!is_boundable(op.operands.back()) ||
        (!is_boundable(op.operands[0]) && std::ranges::none_of(bounds, is_boundable)))
      return;
    checks_.push_back(id);
    values.insert(values.end(), op.operands.begin(), op.operands.end());
    values.insert(values.end(), bounds.begin(), bounds.end());
  });
  for (const Updates &updates : undecided_updates_)
    std::ranges::copy(updates.ownership.values(), std::back_inserter(values));
  intervals_ = Intervals(survey, std::move(values));
}

/// Updates of one leaf in one loop are judged together: `a[i] += x` is not safe beside `a[j] += y`.
void LaunchAnalysis::find_updates() {
  std::map<std::pair<Path, Id>, std::vector<const Access *>> groups;
  for (const std::vector<Access> *accesses : {&survey.accesses, &survey.shared_accesses})
    for (const Access &access : *accesses)
      if (const Op &op = function[access.id]; access.outermost != no_op && op.code == Code::update && !op.unique)
        groups[{access.leaf, access.outermost}].push_back(&access);
  for (const auto &[key, group] : groups) {
    Updates updates{Ownership(survey, group), {}};
    for (const Access *update : group)
      updates.ids.push_back(update->id);
    if (!updates.ownership.is_possible())
      shared_updates_.insert(updates.ids.begin(), updates.ids.end());
    else if (!updates.ownership.values().empty())
      undecided_updates_.push_back(std::move(updates));
  }
}

void LaunchAnalysis::answer(std::span<const std::int64_t> inputs, std::span<std::uint8_t> answers) const {
  races_.check(inputs);
  if (question_count() == 0)
    return;
  std::ranges::fill(answers, 1);
  if (!chooses_block_size_)
    return withdraw_answers(inputs, answers);
  // The size is chosen after compiling, so the code must be right for each.
  Scratch<512> scratch;
  std::pmr::vector<std::int64_t> tried(inputs.begin(), inputs.end(), &scratch);
  for (const std::int64_t size : block_sizes_to_choose_from) {
    for (std::size_t i = 0; i < tried.size(); ++i)
      tried[i] = function.inputs[i].source == Input::Source::block_size ? size : tried[i];
    withdraw_answers(tried, answers);
  }
}

void LaunchAnalysis::withdraw_answers(std::span<const std::int64_t> inputs, std::span<std::uint8_t> answers) const {
  Scratch<2048> scratch;
  const Intervals::Found intervals = intervals_.evaluate(inputs, &scratch);
  auto next = answers.begin();
  for (const Id check : checks_)
    *next++ &= passes(survey, check, intervals) ? 1 : 0;
  for (const Updates &updates : undecided_updates_)
    *next++ &= updates.ownership.holds(intervals) ? 1 : 0;
}

Assumptions LaunchAnalysis::assumptions(std::span<const std::uint8_t> answers) const {
  Assumptions result{{}, shared_updates_};
  auto next = answers.begin();
  for (const Id check : checks_)
    if (*next++ != 0) {
      result.passing_checks.insert(check);
      if (survey.guards.contains(check))
        result.guarded_checks.insert(check);
    }
  for (const Updates &updates : undecided_updates_)
    if (*next++ == 0)
      result.shared_updates.insert(updates.ids.begin(), updates.ids.end());
  return result;
}

bool LaunchAnalysis::may_share_memory(const Path &a, const Path &b, std::span<const std::int64_t> inputs) const {
  if (usage.leaves.at(a).as_input || usage.leaves.at(b).as_input)
    return false;
  ByLoop groups;
  add_by_loop(groups, accesses_.at(a));
  add_by_loop(groups, accesses_.at(b));
  return std::ranges::all_of(groups, [&](const auto &entry) {
    const std::vector<const Access *> &group = entry.second;
    const bool has_both = group.front()->leaf != group.back()->leaf;
    if (!has_both ||
        std::ranges::all_of(group, [&](const Access *each) { return function[each->id].code == Code::load; }))
      return true;
    const Ownership ownership(survey, group);
    const Intervals intervals(survey, ownership.values());
    return ownership.holds(intervals.evaluate(inputs, std::pmr::new_delete_resource()));
  });
}

std::int64_t LaunchAnalysis::value_of(Id id, std::span<const std::int64_t> inputs) const {
  const Intervals intervals(survey, {id});
  return static_cast<std::int64_t>(intervals.evaluate(inputs, std::pmr::new_delete_resource())[id].low);
}

} // namespace ravel::ir
