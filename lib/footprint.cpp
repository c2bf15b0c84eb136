#include "lib/footprint.h"

#include "lib/presence.h"

#include <algorithm>

namespace ravel::detail {
namespace {

/// The instances of a node that have the lowest and the highest address.
struct Ends {
  HostCursor low;
  HostCursor high;
};

/// Nothing for an empty sequence.
std::optional<Ends> ends_of_items(const Data &data, const LayoutNode &sequence, const HostCursor &at) {
  Ends ends{data.first(sequence, at), data.first(sequence, at)};
  for (int axis = 0; axis < sequence.type.rank(); ++axis) {
    const std::int64_t extent = data.extent(sequence, at, axis);
    if (extent == 0)
      return std::nullopt;
    const std::int64_t reach = (extent - 1) * data.stride(sequence, at, axis);
    (reach < 0 ? ends.low : ends.high).item += reach;
  }
  return ends;
}

class Measure {
public:
  explicit Measure(const Data &data) : data_(data) {}

  void visit(const LayoutNode &node, const Ends &ends) {
    if (node.type.kind() == Kind::scalar)
      return cover(node.site, node.type.scalar(), ends);
    if (is_sequence(node.type))
      return visit_sequence(node, ends);
    if (node.type.kind() != Kind::fixed_array) {
      for (const LayoutNode &child : node.children)
        visit(child, ends);
    } else if (const std::int64_t first = 0, last = node.type.length() - 1; last >= 0) {
      visit(node.element(), {data_.element(node, ends.low, {&first, 1}), data_.element(node, ends.high, {&last, 1})});
    }
  }

  Footprint found;

private:
  void visit_sequence(const LayoutNode &node, const Ends &ends) {
    for (const Word *word : words_of(node))
      if (word->source == Word::Source::stored)
        cover(word->site, word->type, ends);
    if (node.pointer)
      return;
    if (!node.nested) {
      if (const std::optional<Ends> items = ends_of_items(data_, node, ends.low))
        visit(node.element(), *items);
    } else if (const std::int64_t items = data_.read(node.item_count, ends.low); items > 0) {
      visit(node.element(), {{ends.low.origin, 0, 0}, {ends.low.origin, items - 1, 0}});
    }
  }

  void cover(const Site &site, Scalar type, const Ends &ends) {
    if (site.slot >= std::ssize(found.slots))
      found.slots.resize(site.slot + 1);
    Span &span = site.slot < 0 ? found.object : found.slots[site.slot];
    const std::int64_t begin = data_.locate(site, ends.low);
    const std::int64_t end = data_.locate(site, ends.high) + size_of(type);
    span = {&data_.space_of(site), span.is_empty() ? begin : std::min(span.begin, begin), std::max(span.end, end)};
  }

  const Data &data_;
};

class ContainerWalk {
public:
  ContainerWalk(const Data &data, FunctionRef<void(const LayoutNode &, const HostCursor &)> visit)
      : data_(data), visit_(visit), holds_any_(data.layout().type.node().nodes) {
    for_each_node(data.layout(), [&](const LayoutNode &node) {
      for (const LayoutNode *outer = node.pointer ? &node : nullptr; outer; outer = outer->parent)
        holds_any_[outer->number] = true;
    });
  }

  void walk(const LayoutNode &node, const HostCursor &at) const {
    if (!holds_any_[node.number] || (is_option(node.type) && !is_present(data_, node, at)))
      return;
    if (node.pointer)
      visit_(node, at);
    if (node.type.rank() == 0) {
      for (const LayoutNode &child : node.children)
        walk(child, at);
    } else if (holds_any_[node.element().number]) {
      data_.for_each_element(node, at, [&](const HostCursor &item) { walk(node.element(), item); });
    }
  }

private:
  const Data &data_;
  FunctionRef<void(const LayoutNode &, const HostCursor &)> visit_;
  std::vector<bool> holds_any_; ///< by node number
};

} // namespace

Footprint footprint(const Data &data) {
  Measure measure(data);
  measure.visit(data.layout(), {data.root(), data.root()});
  return std::move(measure.found);
}

void for_each_container(const Data &data, FunctionRef<void(const LayoutNode &, const HostCursor &)> visit) {
  ContainerWalk(data, visit).walk(data.layout(), data.root());
}

Span items_of(const Data &data, const LayoutNode &container, const HostCursor &at) {
  const std::optional<Ends> items = ends_of_items(data, container, at);
  if (!items)
    return {};
  return {.begin = items->low.origin + items->low.item * container.element_bytes,
          .end = items->high.origin + (items->high.item + 1) * container.element_bytes};
}

std::vector<const Word *> words_of(const LayoutNode &node) {
  const std::vector<Word *> words = const_cast<LayoutNode &>(node).words();
  return {words.begin(), words.end()};
}

bool has_computed_words(const LayoutNode &node) {
  return std::ranges::any_of(words_of(node), [](const Word *word) { return word->source == Word::Source::computed; });
}

} // namespace ravel::detail
