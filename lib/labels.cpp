#include "lib/labels.h"

#include "lib/allocation.h"
#include "lib/exchange/arrow_field.h"

#include <algorithm>

namespace ravel::detail {
namespace {

int slot_of(const LayoutNode &node) { return node.is_leaf() ? node.site.slot : node.start.site.slot; }

bool shares_its_buffer(const LayoutNode &node) {
  return node.type.kind() == Kind::scalar && (node.site.block != 0 || node.site.stride != size_of(node.type.scalar()));
}

} // namespace

std::shared_ptr<const ArrowField> common_label(std::span<const Argument> parts, int number) {
  std::shared_ptr<const ArrowField> first;
  for (const Argument &part : parts) {
    const int slot = part.array() ? slot_of(find_node(part.layout_tree(), number)) : -1;
    const std::shared_ptr<const ArrowField> own = slot < 0 ? nullptr : part.array()->buffers[slot].label;
    if (!own || (first && (own->format != first->format || own->metadata != first->metadata)))
      return nullptr;
    first = first ? first : own;
  }
  return first;
}

Array labelled_like(const Array &made, std::span<const Argument> parts) {
  const auto can_pass_labels = [&](const Argument &part) {
    return part.array() && part.type().element() == made.type().element() &&
           std::ranges::any_of(part.array()->buffers, [](const Buffer &buffer) { return buffer.label != nullptr; });
  };
  if (!std::ranges::all_of(parts, can_pass_labels))
    return made;
  ArrayData labelled = made.data();
  for_each_node(*labelled.layout, [&](const LayoutNode &node) {
    if (slot_of(node) >= 0 && !shares_its_buffer(node))
      labelled.buffers[slot_of(node)].label = common_label(parts, node.number);
  });
  return as_array(std::move(labelled));
}

} // namespace ravel::detail
