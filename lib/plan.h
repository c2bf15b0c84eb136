#pragma once

#include "lib/layout_node.h"

#include <ravel/layout.h>

namespace ravel::detail {

/// What a `Layout` value holds.
struct LayoutRule {
  enum class Form : std::uint8_t { together, split, mixed, structure };
  Form form;
  std::int64_t block = 0; ///< of `together`; 0 for an array of structs
  std::function<Layout(std::string_view, Type)> choose{};
  std::int64_t size = 0;
  std::vector<Layout::Member> members{};
  Scalar offsets = Scalar::i64;
};

struct BufferPlan {
  int slot;
  int node;     ///< the leaf, the subtree that is kept together, or the sequence whose offsets or extents it holds
  int sequence; ///< the sequence whose items it has an entry for; -1 for the root
  std::int64_t per_item; ///< entries for each of those items, from split fixed arrays
  std::int64_t block;    ///< entries in each block
  std::int64_t block_bytes;
  bool has_end_entry = false; ///< offsets have one more entry than rows
};

/// A layout for data that Ravel allocates, and the buffers that it needs.
struct Plan {
  const LayoutNode *layout;
  int slot_count;
  std::vector<BufferPlan> buffers;
};

struct PlanOptions {
  /// By node number; the others are left absent. Null keeps all.
  const std::vector<bool> *keep = nullptr;
  /// The memory is someone else's, so opaque members of a `structure` are in place.
  bool borrowed = false;
};

Plan plan_layout(Type type, const Layout &layout, const PlanOptions &options = {});

// What follows is remembered, so that making a small array costs little more than its allocation.

const Plan &plan_for(Type type, const Layout &layout);

/// The rule that keeps together and splits the same parts as the layout of a sequence does.
const Layout &rule_like(const LayoutNode &sequence);
/// That rule, applied to the sequence's own type.
const Plan &plan_like(const LayoutNode &sequence);

} // namespace ravel::detail
