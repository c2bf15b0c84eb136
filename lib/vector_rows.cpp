#include "lib/vector_rows.h"

namespace ravel::detail {
namespace {

bool is_in_owner(const Word &word) { return word.source == Word::Source::stored && word.site.slot < 0; }

} // namespace

std::optional<VectorRows> VectorRows::of(const LayoutNode &innermost) {
  VectorRows rows;
  for (const LayoutNode *node : route_to(innermost)) {
    if (node->type.kind() == Kind::record || node->type.kind() == Kind::tuple)
      continue;
    if (node->form != Extents::end_pointer || !is_in_owner(*node->pointer) || !is_in_owner(node->end))
      return std::nullopt;
    rows.levels_.push_back({node->pointer->site.offset, node->end.site.offset, node->element_bytes});
  }
  return rows.levels_.size() > 1 ? std::optional(std::move(rows)) : std::nullopt;
}

bool VectorRows::reach_into(const Data &data, std::int64_t begin, std::int64_t end) const {
  return search(levels_, data.root().origin, begin, end);
}

bool VectorRows::search(std::span<const Level> levels, std::int64_t owner, std::int64_t begin, std::int64_t end) {
  const auto word_at = [](std::int64_t address) { return load_word(address, Scalar::i64); };
  const Level outer = levels[0];
  const Level inner = levels[1];
  bool found = false;
  for (std::int64_t item = word_at(owner + outer.pointer), last = word_at(owner + outer.end); item < last;
       item += outer.item_bytes)
    found |= levels.size() > 2
                 ? search(levels.subspan(1), item, begin, end)
                 : std::max(word_at(item + inner.pointer), begin) < std::min(word_at(item + inner.end), end);
  return found;
}

} // namespace ravel::detail
