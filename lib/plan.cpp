#include "lib/plan.h"

#include "lib/data.h"
#include "lib/diagnostics.h"
#include "lib/paths.h"

#include <fmt/format.h>

#include <algorithm>

namespace ravel::detail {
namespace {

using Form = LayoutRule::Form;

LayoutNode skeleton(Type type, int number, const std::string &path) {
  LayoutNode node(type);
  node.number = number++;
  node.path = path;
  for (std::size_t i = 0; i < (type.rank() > 0 ? 1 : type.fields().size()); ++i) {
    const Type child = type.rank() > 0 ? type.element() : type.fields()[i].type;
    node.children.push_back(
        skeleton(child, std::exchange(number, number + child.node().nodes), child_path(path, type, i)));
  }
  return node;
}

/// What there is one entry for, in the buffers at some point of the tree.
struct Entries {
  int sequence = -1;
  std::int64_t per_item = 1;
  bool nested = false;
};

/// A subtree that shares one buffer, while it is being laid out.
struct Packed {
  std::vector<LayoutNode *> leaves;
  std::int64_t size = 0;
  std::int64_t alignment = 1;

  void include(const Packed &part, std::int64_t offset) {
    for (LayoutNode *leaf : part.leaves) {
      leaf->site.offset += offset;
      leaves.push_back(leaf);
    }
    size = std::max(size, offset + part.size);
    alignment = std::max(alignment, part.alignment);
  }
};

class Planner {
public:
  Planner(const Layout &layout, const PlanOptions &options) : layout_(layout), options_(options) {}

  Plan plan(Type type) {
    LayoutNode root = skeleton(type, 0, "");
    place(root, {});
    return {&intern(std::move(root)), slots_, std::move(buffers_)};
  }

private:
  void place(LayoutNode &node, const Entries &entries) {
    if (options_.keep && !(*options_.keep)[node.number])
      return for_each_node(node, [](LayoutNode &part) { part.absent = true; });
    if (is_sequence(node.type))
      return place_sequence(node, entries);
    if (node.is_leaf()) {
      const bool is_opaque = node.type.kind() == Kind::opaque;
      node.site = column(node, entries, is_opaque ? node.type.node().object.size : size_of(node.type.scalar()));
      return;
    }
    Layout choice = layout_;
    if (choice.rule().form == Form::mixed)
      choice = layout_.rule().choose(node.path, node.type);
    if (choice.rule().form == Form::mixed)
      fail(Fault::bad_layout, fmt::format("a mixed layout chose another mixed layout for {}", node.path));
    if (choice.rule().form == Form::split || !is_inline(node, choice.rule()))
      place_split(node, entries);
    else
      place_together(node, entries, choice.rule());
  }

  void place_split(LayoutNode &node, Entries entries) {
    if (node.type.kind() == Kind::fixed_array)
      entries = {entries.sequence, checked_product(entries.per_item, node.type.length()), true};
    entries.nested |= guards_payload(node.type);
    for (LayoutNode &child : node.children)
      place(child, entries);
  }

  void place_sequence(LayoutNode &node, const Entries &entries) {
    node.owns_items = !options_.borrowed;
    const auto stored = [&](Scalar type) {
      return Word{.source = Word::Source::stored, .site = column(node, entries, size_of(type)), .type = type};
    };
    if (entries.nested) {
      node.item_count = Word::in_slot(slots_++);
      node.start = stored(layout_.rule().offsets);
    }
    if (entries.nested && node.type.kind() == Kind::list) {
      buffers_.back().has_end_entry = true;
      node.form = Extents::end_offset;
      node.end = node.start;
      node.end.site.offset += node.end.site.stride;
    } else {
      for (int axis = 0; axis < node.type.rank(); ++axis)
        node.extents.push_back(entries.nested ? stored(Scalar::i64) : Word::in_slot(slots_++));
    }
    place(node.children.front(), {node.number, 1, true});
  }

  void place_together(LayoutNode &node, const Entries &entries, const LayoutRule &rule) {
    const Packed packed = pack(node, entries, rule);
    if (packed.leaves.empty())
      return;
    const int slot = slots_++;
    buffers_.push_back(
        {slot, node.number, entries.sequence, entries.per_item, std::max<std::int64_t>(rule.block, 1), packed.size});
    for (LayoutNode *leaf : packed.leaves) {
      leaf->site.slot = slot;
      leaf->site.block = rule.block;
      leaf->site.stride = rule.block != 0 ? size_of(leaf->type.scalar()) : packed.size;
      leaf->site.block_stride = rule.block != 0 ? packed.size : 0;
    }
  }

  /// Lists and opaque leaves have buffers of their own, and a fixed array that holds any must be split to index them.
  bool is_inline(const LayoutNode &node, const LayoutRule &rule) const {
    if (!node.type.fields().empty())
      return true;
    return node.type.is_plain() || (options_.borrowed && rule.form == Form::structure);
  }

  Packed pack(LayoutNode &node, const Entries &entries, const LayoutRule &rule) {
    if (node.type.kind() == Kind::scalar) {
      const int size = size_of(node.type.scalar());
      return {{&node}, size * std::max<std::int64_t>(rule.block, 1), size};
    }
    if (node.type.kind() == Kind::opaque)
      return {{&node}, static_cast<std::int64_t>(node.type.node().object.size), 1};
    if (node.type.kind() == Kind::fixed_array) {
      Packed elements = pack(node.children.front(), entries, rule);
      node.element_bytes = std::max<std::int64_t>(elements.size, 1);
      elements.size = checked_product(elements.size, node.type.length());
      return elements;
    }
    if (rule.form == Form::structure)
      return pack_structure(node, entries, rule);
    Packed whole;
    for (LayoutNode &child : node.children) {
      const Packed part = pack_or_place(child, entries, rule, rule);
      whole.include(part, round_up(whole.size, part.alignment));
    }
    whole.size = round_up(whole.size, whole.alignment);
    return whole;
  }

  Packed pack_or_place(LayoutNode &node, const Entries &entries, const LayoutRule &outer, const LayoutRule &own) {
    if (is_inline(node, outer))
      return pack(node, entries, own);
    place(node, entries);
    return {};
  }

  Packed pack_structure(LayoutNode &node, const Entries &entries, const LayoutRule &rule) {
    const auto refuse = [&](const LayoutNode &at, std::string reason) {
      throw Error({.fault = Fault::bad_layout, .reason = std::move(reason), .path = at.path, .type = at.type.text()});
    };
    if (rule.members.size() != node.children.size())
      refuse(node, fmt::format("has {}, but its structure layout gives {}", counted(node.children.size(), "field"),
                               counted(rule.members.size(), "offset")));
    Packed whole;
    std::vector<std::pair<std::int64_t, std::int64_t>> taken;
    for (std::size_t i = 0; i < node.children.size(); ++i) {
      LayoutNode &child = node.children[i];
      const LayoutRule &own = rule.members[i].layout.rule();
      if (own.form != Form::structure && (own.form != Form::together || own.block != 0))
        refuse(child, "is inside a structure layout, so it must be aos or a structure too");
      const Packed part = pack_or_place(child, entries, rule, own);
      const auto offset = static_cast<std::int64_t>(rule.members[i].offset);
      if (offset < 0 || offset > rule.size - part.size)
        refuse(child, fmt::format("takes {} bytes at offset {} of a structure of {}", part.size, offset, rule.size));
      if (std::ranges::any_of(taken, [&](auto other) {
            return std::max(other.first, offset) < std::min(other.second, offset + part.size);
          }))
        refuse(child, fmt::format("at offset {} overlaps an earlier field", offset));
      taken.emplace_back(offset, offset + part.size);
      whole.include(part, offset);
    }
    whole.size = rule.size;
    return whole;
  }

  Site column(const LayoutNode &node, const Entries &entries, std::int64_t bytes) {
    buffers_.push_back({slots_, node.number, entries.sequence, entries.per_item, 1, bytes});
    return {.slot = slots_++, .stride = bytes};
  }

  const Layout &layout_;
  const PlanOptions &options_;
  int slots_ = 0;
  std::vector<BufferPlan> buffers_;
};

} // namespace

Plan plan_layout(Type type, const Layout &layout, const PlanOptions &options) {
  return Planner(layout, options).plan(type);
}

} // namespace ravel::detail
