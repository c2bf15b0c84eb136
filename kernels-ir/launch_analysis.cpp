#include "kernels-ir/launch_analysis.h"

#include "lib/scratch.h"

#include <algorithm>

namespace ravel::ir {
namespace {

bool passes(const Op &check, const Intervals::Found &intervals) {
  const Interval &value = intervals[check.operands[0]];
  if (value.is_empty())
    return true;
  if (check.code == Code::check_divisor)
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
    : function(std::move(prepared)), survey(function), usage(survey), races_(survey) {
  for (const Access &access : survey.accesses)
    accesses_[access.leaf].push_back(&access);
  find_updates();

  std::vector<Id> values;
  const std::vector<bool> boundable = find_boundable(survey);
  function.walk([&](Id id, const Op &op) {
    if (op.nature() == Nature::check &&
        std::ranges::all_of(op.operands, [&](Id operand) { return boundable[operand]; })) {
      checks_.push_back(id);
      values.insert(values.end(), op.operands.begin(), op.operands.end());
    }
  });
  for (const Updates &updates : undecided_updates_)
    std::ranges::copy(updates.ownership.values(), std::back_inserter(values));
  intervals_ = Intervals(survey, std::move(values));
}

/// Updates of one leaf in one loop are judged together: `a[i] += x` is not safe beside `a[j] += y`.
void LaunchAnalysis::find_updates() {
  for (const auto &[leaf, accesses] : accesses_) {
    ByLoop groups;
    add_by_loop(groups, accesses);
    for (auto &[loop, group] : groups) {
      std::erase_if(group, [&](const Access *each) {
        return function[each->id].code != Code::update || function[each->id].unique;
      });
      Updates updates{Ownership(survey, group), {}};
      for (const Access *update : group)
        updates.ids.push_back(update->id);
      if (!updates.ownership.is_possible())
        shared_updates_.insert(updates.ids.begin(), updates.ids.end());
      else if (!updates.ownership.values().empty())
        undecided_updates_.push_back(std::move(updates));
    }
  }
}

void LaunchAnalysis::answer(std::span<const std::int64_t> inputs, std::span<std::uint8_t> answers) const {
  races_.check(inputs);
  if (question_count() == 0)
    return;
  Scratch<2048> scratch;
  const Intervals::Found intervals = intervals_.evaluate(inputs, &scratch);
  auto next = answers.begin();
  for (const Id check : checks_)
    *next++ = passes(function[check], intervals);
  for (const Updates &updates : undecided_updates_)
    *next++ = updates.ownership.holds(intervals);
}

Assumptions LaunchAnalysis::assumptions(std::span<const std::uint8_t> answers) const {
  Assumptions result{{}, shared_updates_};
  auto next = answers.begin();
  for (const Id check : checks_)
    if (*next++ != 0)
      result.passing_checks.insert(check);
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
