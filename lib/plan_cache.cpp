// Plans that are made once, and the rule that an existing layout follows.

#include "lib/memo.h"
#include "lib/plan.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace ravel::detail {
namespace {

void collect_own_scalars(const LayoutNode &node, std::vector<const Site *> &sites) {
  if (node.type.kind() == Kind::scalar)
    sites.push_back(&node.site);
  else if (!is_sequence(node.type))
    for (const LayoutNode &child : node.children)
      collect_own_scalars(child, sites);
}

/// The size of the blocks in which the numbers of a subtree are kept together, or 0 if they are split.
std::int64_t block_of(const LayoutNode &node) {
  std::vector<const Site *> sites;
  collect_own_scalars(node, sites);
  if (sites.empty() || sites.front()->is_bit() ||
      std::ranges::count(sites, sites.front()->slot, &Site::slot) != std::ssize(sites))
    return 0;
  const bool is_together =
      node.type.kind() == Kind::fixed_array ? node.element_bytes != 0 : sites.size() > 1 || sites.front()->block != 0;
  return is_together ? std::max<std::int64_t>(sites.front()->block, 1) : 0;
}

Layout find_rule(const LayoutNode &sequence) {
  std::map<std::pair<std::string, Kind>, int> blocks;
  int widest = 1;
  bool has_narrow_offsets = false;
  for_each_node(sequence, [&](const LayoutNode &node) {
    has_narrow_offsets |= node.start.source == Word::Source::stored && node.start.type == Scalar::i32;
    if (const auto block = static_cast<int>(node.is_leaf() ? 0 : block_of(node)); block > 0) {
      blocks[{node.path, node.type.kind()}] = block;
      widest = std::max(widest, block);
    }
  });
  const auto with_offsets = [&](const Layout &rule) { return has_narrow_offsets ? rule.with_32_bit_offsets() : rule; };
  Layout exact = with_offsets(Layout::mixed([blocks](std::string_view path, Type type) {
    const auto found = blocks.find({std::string(path), type.kind()});
    return found == blocks.end() ? Layout::soa() : Layout::aosoa(found->second);
  }));
  // A uniform rule suits other types too.
  for (const Layout &uniform : {with_offsets(Layout::soa()), with_offsets(Layout::aosoa(widest))})
    if (&plan_for(sequence.type, uniform) == &plan_for(sequence.type, exact))
      return uniform;
  return exact;
}

const std::pair<Layout, const Plan *> &likeness(const LayoutNode &sequence) {
  static auto *const known = new Memo<const LayoutNode *, std::pair<Layout, const Plan *>>;
  return known->get(&sequence, [&] {
    const Layout rule = find_rule(sequence);
    return std::pair(rule, &plan_for(sequence.type, rule));
  });
}

} // namespace

const Plan &plan_for(Type type, const Layout &layout) {
  static auto *const by_outcome = new Memo<const LayoutNode *, Plan>;
  static auto *const by_rule =
      new Memo<std::tuple<const TypeNode *, LayoutRule::Form, std::int64_t, Scalar>, const Plan *>;
  const auto work_out = [&] {
    Plan plan = plan_layout(type, layout);
    return &by_outcome->get(plan.layout, [&] { return plan; });
  };
  const LayoutRule &rule = layout.rule();
  const bool is_uniform = rule.form == LayoutRule::Form::together || rule.form == LayoutRule::Form::split;
  return *(is_uniform ? by_rule->get({&type.node(), rule.form, rule.block, rule.offsets}, work_out) : work_out());
}

const Layout &rule_like(const LayoutNode &sequence) { return likeness(sequence).first; }
const Plan &plan_like(const LayoutNode &sequence) { return *likeness(sequence).second; }

} // namespace ravel::detail
