#include "jit/lower/access_groups.h"

#include <algorithm>
#include <set>

namespace ravel::jit {

using namespace ir;

namespace {

/// More fields than this would not stay in registers anyway.
constexpr std::size_t most_members = 32;
constexpr std::int64_t farthest = 1 << 30;

bool has_constant_lanes(const Op &access, const Lanes &lanes) {
  return lanes.is_uniform(access.operands[0]) && lanes.spread(access.operands[1]) == Spread::linear;
}

bool is_contiguous(const Op &access, const Lanes &lanes) {
  if (!has_constant_lanes(access, lanes))
    return false;
  std::int64_t next = 0;
  return std::ranges::all_of(lanes.offsets(access.operands[1]),
                             [&](std::int64_t at) { return at == std::exchange(next, next + size_of(access.type)); });
}

bool is_strided(const Op &access, const Lanes &lanes) {
  if (access.code == Code::atomic || !has_constant_lanes(access, lanes) || is_contiguous(access, lanes))
    return false;
  const std::vector<std::int64_t> &offsets = lanes.offsets(access.operands[1]);

  return std::set(offsets.begin(), offsets.end()).size() == offsets.size() &&
         std::ranges::all_of(offsets, [&](std::int64_t at) {
           return at % size_of(access.type) == 0 && at > -farthest && at < farthest;
         });
}

bool changes_memory(const Op &op) { return op.code == Code::write || op.code == Code::atomic; }
bool share_address(const Op &a, const Op &b) {
  return a.operands[0] == b.operands[0] && a.operands[1] == b.operands[1];
}

/// Different leaves never overlap, since each launch checks that.
bool must_keep_order(const Op &a, const Op &b) {
  return (changes_memory(a) || changes_memory(b)) && a.path == b.path && !(share_address(a, b) && a.value != b.value);
}

} // namespace

AccessForm form_of(const Op &access, const Lanes *lanes) {
  if (!lanes || std::ranges::all_of(access.operands, [&](Id operand) { return lanes->is_uniform(operand); }))
    return AccessForm::uniform;
  return is_contiguous(access, *lanes) ? AccessForm::contiguous : AccessForm::scattered;
}

AccessGroups::AccessGroups(const Function &f, const Block &block, const Lanes *lanes) {
  if (lanes)
    find(f, block, [&](const Op &op) { return is_strided(op, *lanes) || is_indexed_read(op, *lanes); });
}

void AccessGroups::find(const Function &f, const Block &block, FunctionRef<bool(const Op &)> may_join) {
  struct Open {
    std::size_t number;
    std::vector<Id> writes_since; ///< a read that joins must be able to move ahead of these
  };
  std::vector<Open> open;
  for (const Id id : block) {
    const Op &op = f[id];
    if (!op.is_access()) {
      if ((op.nature() == Nature::effect && op.code != Code::set) || op.nature() == Nature::exit)
        open.clear();
      continue;
    }
    const auto conflicts = [&](const std::vector<Id> &others) {
      return std::ranges::any_of(others, [&](Id other) { return must_keep_order(f[other], op); });
    };
    std::erase_if(open, [&](const Open &group) {
      const std::vector<Id> &members = groups_[group.number];
      return members.size() == most_members || group.writes_since.size() > 2 * most_members ||
             (changes_memory(f[members[0]]) && conflicts(members));
    });
    if (may_join(op)) {
      auto group = std::ranges::find_if(open, [&](const Open &each) {
        const Op &first = f[groups_[each.number][0]];
        return changes_memory(first) == changes_memory(op) && share_address(first, op) &&
               size_of(first.type) == size_of(op.type) && (first.value - op.value) % size_of(op.type) == 0 &&
               std::abs(first.value - op.value) < farthest && (changes_memory(op) || !conflicts(each.writes_since));
      });
      if (group == open.end()) {
        // A write that waits for the rest of its group lands after the reads that start here.
        std::vector<Id> waiting;
        for (const Open &other : open)
          if (const std::vector<Id> &members = groups_[other.number]; changes_memory(f[members[0]]))
            waiting.insert(waiting.end(), members.begin(), members.end());
        group = open.insert(open.end(), {groups_.size(), std::move(waiting)});
        groups_.emplace_back();
      }
      groups_[group->number].push_back(id);
      numbers_[id] = group->number;
    }
    for (Open &group : open)
      if (changes_memory(op))
        group.writes_since.push_back(id);
  }
}

const std::vector<Id> *AccessGroups::group_of(Id access) const {
  const auto found = numbers_.find(access);
  return found == numbers_.end() ? nullptr : &groups_[found->second];
}

} // namespace ravel::jit
