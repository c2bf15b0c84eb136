#include "jit/launch/item_counts.h"

#include "lib/footprint.h"

#include <algorithm>

namespace ravel::jit {

ItemCounts::ItemCounts(const Usage &usage, std::span<const Argument> arguments, const StagingPlans &staging) {
  const auto is_stored = [](const Word *word) { return word->source == Word::Source::stored; };
  for (int i = 0; i < std::ssize(arguments); ++i) {
    if (usage.reached[i].empty())
      continue;
    for_each_node(staging[i] ? *staging[i]->layout : arguments[i].layout_tree(), [&](const LayoutNode &node) {
      if (!usage.reached[i][node.number] || !is_sequence(node.type))
        return;
      sequences_.push_back({i, &node});
      const bool has_counted_offsets = node.form == Extents::end_offset && node.item_count.source == Word::Source::slot;
      bound_offsets_ &= has_counted_offsets || std::ranges::none_of(words_of(node), is_stored);
    });
  }
}

std::int64_t ItemCounts::most(std::span<const Data> placed) const {
  std::int64_t most = 0;
  for (const auto &[argument, node] : sequences_) {
    const Data &data = placed[argument];
    most = std::max(most, node->nested ? data.read(node->item_count, data.root())
                                       : data.run_count(*node, data.root()) *
                                             data.extent(*node, data.root(), node->type.rank() - 1));
  }
  return most;
}

} // namespace ravel::jit
