#include "lib/exchange/arrow_nulls.h"

#include "lib/exchange/arrow_entries.h"

#include <algorithm>
#include <ranges>

namespace ravel::detail {
namespace {

/// The entries of one array that the root reaches.
struct Reach {
  const ArrowField &field;
  const ArrowArray &array;
  std::int64_t begin;
  std::int64_t end;
  const Reach *outer = nullptr;
  /// An array around it has nulls.
  bool may_be_hidden = false;

  /// The first item of the children that belongs to an entry, or to the one past the last.
  std::int64_t first_item(std::int64_t index) const {
    const ArrowEntry entry{&array, index};
    if (field.form != ArrowForm::list)
      return entry.position() * (field.form == ArrowForm::fixed_list ? field.width : 1);
    // Bad offsets are reported when the array is used.
    return std::clamp<std::int64_t>(entry.word(1, field.scalar), 0, array.children[0]->length);
  }

  /// The entry that an item of the children belongs to.
  std::int64_t owner_of(std::int64_t item) const {
    if (field.form != ArrowForm::list)
      return item / (field.form == ArrowForm::fixed_list ? field.width : 1) - array.offset;
    const auto later = std::views::iota(begin + 1, end);
    const auto next = std::ranges::partition_point(later, [&](std::int64_t row) { return first_item(row) <= item; });
    return begin + static_cast<std::int64_t>(next - later.begin());
  }

  bool is_hidden(std::int64_t index) const {
    if (!may_be_hidden)
      return false;
    const std::int64_t owner = outer->owner_of(index);
    return !ArrowEntry{&outer->array, owner}.is_valid(outer->field) || outer->is_hidden(owner);
  }

  bool has_null() const {
    const void *bits = validity_of(field, array);
    if (!bits)
      return false;
    if (array.null_count > 0 && end - begin == array.length && !may_be_hidden)
      return true;
    const std::int64_t last = array.offset + end;
    for (std::int64_t at = array.offset + begin; (at = find_clear_bit(bits, at, last)) < last; ++at)
      if (!is_hidden(at - array.offset))
        return true;
    return false;
  }
};

void mark(const Reach &reach, std::vector<bool> &has_nulls) {
  if (reach.end <= reach.begin)
    return;
  const bool has_null = reach.has_null();
  if (has_null)
    has_nulls[reach.field.number] = true;
  if (reach.field.is_opaque())
    return;
  for (std::size_t i = 0; i < reach.field.children.size(); ++i)
    mark({reach.field.children[i], *reach.array.children[i], reach.first_item(reach.begin), reach.first_item(reach.end),
          &reach, reach.may_be_hidden || has_null},
         has_nulls);
}

} // namespace

void mark_nulls(const ArrowField &root, const ArrowArray &array, std::vector<bool> &has_nulls) {
  mark({root, array, 0, array.length}, has_nulls);
}

} // namespace ravel::detail
