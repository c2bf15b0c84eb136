#include "jit/launch/buffer_uses.h"

#include "jit/launch/staging.h"
#include "lib/footprint.h"
#include "lib/write_marks.h"

namespace ravel::jit {

BufferUses::BufferUses(const Usage &usage, std::span<const Argument> arguments) {
  for (const auto &[leaf, use] : usage.leaves)
    if (use.written && arguments[leaf.argument].array())
      written_.push_back(leaf);
  for (int i = 0; i < std::ssize(arguments); ++i) {
    if (usage.reached[i].empty() || !is_device_array(arguments[i]))
      continue;
    std::map<int, bool> writes_by_slot;
    for_each_node(arguments[i].layout_tree(), [&](const LayoutNode &node) {
      if (!usage.reached[i][node.number])
        return;
      if (const auto leaf = usage.leaves.find({i, &node}); leaf != usage.leaves.end())
        writes_by_slot[node.site.slot] |= leaf->second.written;
      if (is_sequence(node.type))
        for (const Word *word : words_of(node))
          writes_by_slot.try_emplace(word->site.slot);
    });
    for (const auto &[slot, writes] : writes_by_slot)
      if (slot >= 0)
        on_device_.push_back({i, slot, writes});
  }
}

void BufferUses::mark_writes(std::span<const Argument> arguments) const {
  for (const Path &leaf : written_)
    if (WriteMarks *marks = arguments[leaf.argument].write_marks())
      marks->set(leaf.node->number);
}

} // namespace ravel::jit
