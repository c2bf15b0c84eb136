#include "jit/launch/staging.h"

#include "jit/transfer/transfer.h"
#include "lib/on_host.h"

#include <algorithm>

namespace ravel::jit {
namespace {

bool cannot_work_in_place(const Argument &argument, const std::vector<bool> &reached) {
  // A copy keeps a by-value record from changing under the kernel if it lies in an array that is written.
  bool found = goes_by_value(argument.type());
  for_each_node(argument.layout_tree(),
                [&](const LayoutNode &node) { found |= reached[node.number] && !works_in_place(node); });
  return found;
}

/// Leaves that turn out to be the very same must be staged both or neither.
bool may_alias_staged(const Usage &usage, int argument, std::span<const Argument> arguments,
                      const std::vector<bool> &staged) {
  std::map<Scalar, bool> staged_types; // whether any is written
  for (const auto &[leaf, use] : usage.leaves)
    if (staged[leaf.argument] && !goes_by_value(arguments[leaf.argument].type()))
      staged_types[leaf.node->type.scalar()] |= use.written;
  return std::ranges::any_of(usage.leaves, [&](const auto &entry) {
    const auto other = staged_types.find(entry.first.node->type.scalar());
    return entry.first.argument == argument && other != staged_types.end() && (other->second || entry.second.written);
  });
}

} // namespace

bool is_device_array(const Argument &argument) { return has_gpu_buffers(argument); }

StagingPlans plan_staging(const Usage &usage, std::span<const Argument> arguments, Target target) {
  const int count = static_cast<int>(arguments.size());
  std::vector<bool> staged(count);
  const auto stage_those = [&](const auto &needs_it) {
    bool any = false;
    for (int i = 0; i < count; ++i)
      if (!staged[i] && !usage.reached[i].empty() && !(target.is_gpu() && is_device_array(arguments[i])) && needs_it(i))
        staged[i] = any = true;
    return any;
  };
  bool grew =
      stage_those([&](int i) { return target.is_gpu() || cannot_work_in_place(arguments[i], usage.reached[i]); });
  while (grew)
    grew = stage_those([&](int i) { return may_alias_staged(usage, i, arguments, staged); });

  StagingPlans plans(count);
  for (int i = 0; i < count; ++i)
    if (staged[i])
      plans[i] = plan_layout(arguments[i].type(), Layout::soa(), {.keep = &usage.reached[i]});
  return plans;
}

Staging::Staging(const StagingPlans &plans, const LaunchAnalysis &analysis, std::span<const Data> arguments,
                 std::span<const std::int64_t> inputs, const std::map<Path, Path> &same_as, MemorySpace &space)
    : plans_(plans), usage_(analysis.usage), arguments_(arguments), same_as_(same_as), space_(space),
      copies_(plans.size()) {
  classify_leaves(analysis, inputs);
  allocate();
  for (int i = 0; i < std::ssize(plans); ++i) {
    if (!plans[i])
      continue;
    const auto goes_up = [&](const Pair &pair) { return traffic_of({i, pair.nodes[source]}) != Traffic::down; };
    if (const Pair *leaves = select(pair_up(arguments[i].layout(), *plans[i]->layout), goes_up))
      fill_all({{arguments[i], Data(copies_[i])}, {&host_memory(), &filled_space()}}, *leaves);
  }
  if (image_)
    space.upload(address_of(block_.get()), image_.get(), ends_[static_cast<int>(Traffic::both)]);
}

void Staging::classify_leaves(const LaunchAnalysis &analysis, std::span<const std::int64_t> inputs) {
  const auto holds = [&](const Coverage &condition) {
    const Data &data = arguments_[condition.array.argument];
    return analysis.value_of(condition.bound, inputs) ==
           data.extent(*condition.array.node, data.root(), condition.axis);
  };
  for (const auto &[leaf, use] : usage_.leaves) {
    if (use.only_as_input)
      continue;
    const bool is_overwritten = !use.read && use.overwritten_if && std::ranges::all_of(*use.overwritten_if, holds);
    const Traffic own = !use.written ? Traffic::up : is_overwritten ? Traffic::down : Traffic::both;
    Traffic &shared = traffic_.try_emplace(owner_of(leaf), own).first->second;
    shared = shared == own ? own : Traffic::both;
  }
}

void Staging::allocate() {
  const int count = static_cast<int>(plans_.size());
  const auto for_each_buffer = [&](const auto &visit) {
    for (int i = 0; i < count; ++i)
      if (plans_[i])
        for (const BufferPlan &buffer : plans_[i]->buffers)
          visit(i, buffer, path_of(i, buffer.node));
  };
  std::vector<Census> censuses(count);
  for (int i = 0; i < count; ++i)
    if (const std::optional<Plan> &plan = plans_[i]) {
      censuses[i] = count_all(pair_up(arguments_[i].layout(), *plan->layout), arguments_[i]);
      copies_[i] = {plan->layout, std::vector<std::int64_t>(plan->slot_count), std::vector<Buffer>(plan->slot_count)};
      write_counts(*plan, censuses[i], copies_[i].slots);
    }

  std::map<std::pair<int, int>, std::int64_t> offsets;
  std::int64_t size = 0;
  for (const Traffic traffic : {Traffic::up, Traffic::both, Traffic::down}) {
    for_each_buffer([&](int argument, const BufferPlan &buffer, const Path &node) {
      if (owner_of(node) == node && traffic_of(node) == traffic)
        offsets[{argument, buffer.slot}] =
            std::exchange(size, size + round_up(buffer_bytes(buffer, censuses[argument]), buffer_alignment));
    });
    ends_[static_cast<int>(traffic)] = size;
  }
  block_ = space_.allocate(size);
  if (&space_ != &host_memory() && size <= static_cast<std::int64_t>(largest_piece))
    image_ = host_memory().allocate(size);

  for_each_buffer([&](int argument, const BufferPlan &buffer, const Path &node) {
    const Path owner = owner_of(node);
    const int slot =
        owner == node ? buffer.slot : find_node(*plans_[owner.argument]->layout, owner.node->number).site.slot;
    copies_[argument].slots[buffer.slot] =
        address_of((image_ ? image_ : block_).get()) + offsets.at({owner.argument, slot});
    copies_[argument].buffers[buffer.slot].space = &filled_space().home();
  });
}

Data Staging::on_device(int argument) {
  if (!image_)
    return Data(copies_[argument]);
  std::vector<std::int64_t> &slots = device_slots_.emplace_back(copies_[argument].slots);
  for (const BufferPlan &buffer : plans_[argument]->buffers)
    slots[buffer.slot] += address_of(block_.get()) - address_of(image_.get());
  return {*plans_[argument]->layout, nullptr, slots.data()};
}

void Staging::write_back() const {
  if (const std::int64_t first = ends_[static_cast<int>(Traffic::up)]; image_)
    space_.download(static_cast<char *>(image_.get()) + first, address_of(block_.get()) + first, ends_.back() - first);
  for (int i = 0; i < std::ssize(plans_); ++i) {
    if (!plans_[i])
      continue;
    const auto comes_down = [&](const Pair &pair) {
      return pair.is_leaf() && usage_.leaves.at({i, pair.nodes[target]}).written;
    };
    if (const Pair *leaves = select(pair_up(*plans_[i]->layout, arguments_[i].layout()), comes_down))
      move_all({{Data(copies_[i]), arguments_[i]}, {&filled_space(), &host_memory()}}, *leaves);
  }
}

Path Staging::owner_of(const Path &leaf) const {
  const auto found = same_as_.find(leaf);
  return found == same_as_.end() ? leaf : found->second;
}

Path Staging::path_of(int argument, int number) const {
  return {argument, &find_node(arguments_[argument].layout(), number)};
}

Staging::Traffic Staging::traffic_of(const Path &node) const {
  const auto found = traffic_.find(owner_of(node));
  return found == traffic_.end() ? Traffic::up : found->second;
}

} // namespace ravel::jit
