#include "lib/row_lengths.h"

#include "lib/presence.h"

#include <bit>
#include <cstring>

namespace ravel::detail {
namespace {

/// Visits `end - begin` for two words of the type `T` in each row.
template <class T, class Visit>
[[gnu::always_inline]] inline void for_each_difference(const Data &data, const Word &begin, const Word &end,
                                                       const Run &rows, const Visit &visit) {
  std::int64_t at = data.locate(begin.site, rows.first);
  const std::int64_t distance = data.locate(end.site, rows.first) - at;
  const std::int64_t step = rows.step * begin.site.stride;
#pragma GCC unroll 4
  for (std::int64_t left = rows.count; left > 0; --left, at += step) {
    T low;
    T high;
    std::memcpy(&low, pointer_at(at), sizeof low);
    std::memcpy(&high, pointer_at(at + distance), sizeof high);
    visit(high - low);
  }
}

/// Visits the number of items in each row. It is inlined so that what `visit` adds up stays in registers.
template <class Visit>
[[gnu::always_inline]] inline void for_each_length(const Data &data, const LayoutNode &sequence, const Run &rows,
                                                   const Visit &visit) {
  if (sequence.form == Extents::end_pointer) {
    const auto size = static_cast<std::uint64_t>(sequence.element_bytes);
    const int shift = std::countr_zero(size);
    if (size >> shift == 1)
      return for_each_difference<std::int64_t>(data, *sequence.pointer, sequence.end, rows,
                                               [&](std::int64_t bytes) { visit(bytes >> shift); });
    return for_each_difference<std::uint64_t>(data, *sequence.pointer, sequence.end, rows, [&](std::uint64_t bytes) {
      visit(static_cast<std::int64_t>(bytes / size));
    });
  }
  if (sequence.form == Extents::end_offset && sequence.start.site.block == 0)
    return sequence.start.type == Scalar::i32
               ? for_each_difference<std::int32_t>(data, sequence.start, sequence.end, rows, visit)
               : for_each_difference<std::int64_t>(data, sequence.start, sequence.end, rows, visit);
  for (std::int64_t row = 0; row < rows.count; ++row) {
    std::int64_t items = data.extent(sequence, rows[row], 0);
    for (int axis = 1; axis < sequence.type.node().rank; ++axis)
      items = checked_product(items, data.extent(sequence, rows[row], axis));
    visit(items);
  }
}

void for_each_null_row(const Pair &pair, std::int64_t count, VisitRows visit) {
  if (is_sequence(pair.type()))
    return visit(pair, {{}, 0, count}, true);
  for (const Pair &child : pair.children)
    for_each_null_row(child, pair.type().rank() > 0 ? count * pair.type().length() : count, visit);
}

/// The rows at every depth.
void for_each_row(const Pair &pair, Side side, const Data &data, const Run &items, VisitRows visit) {
  for_each_own_row(pair, side, data, items, [&](const Pair &sequence, const Run &rows, bool are_null) {
    visit(sequence, rows, are_null);
    if (are_null || sequence.children.empty() || !sequence.children.front().has_sequence)
      return;
    const LayoutNode &node = *sequence.nodes[side];
    for (std::int64_t row = 0; row < rows.count; ++row)
      for (std::int64_t which = 0, runs = data.run_count(node, rows[row]); which < runs; ++which)
        for_each_row(sequence.children.front(), side, data, data.run(node, rows[row], which), visit);
  });
}

void for_each_row(const Pair &pair, Side side, const Data &data, const ItemBox &box, VisitRows visit) {
  if (pair.has_sequence)
    box.for_each_run(
        [&](const Run &from, const Run &to) { for_each_row(pair, side, data, side == source ? from : to, visit); });
}

class RowWriter {
public:
  RowWriter(Side side, const Both<Data> &data, std::span<const std::int64_t> starts)
      : side_(side), given_(data[side]), made_(data[other(side)]), next_(starts.size()) {
    for (std::size_t number = 0; number < starts.size(); ++number)
      next_[number].item = starts[number];
  }

  /// `entry` is the first instance of `pair` to be written.
  void begin(const Pair &pair, std::int64_t entry) {
    const LayoutNode &node = *pair.nodes[other(side_)];
    if (is_sequence(node.type)) {
      next_[node.number].row = entry;
      if (node.form == Extents::end_offset)
        store(node.start, entry, next_[node.number].item);
      entry = next_[node.number].item;
    } else if (node.type.kind() == Kind::fixed_array) {
      entry *= node.type.length();
    }
    for (const Pair &child : pair.children)
      begin(child, entry);
  }

  void write(const Pair &sequence, const Run &rows, bool are_null) {
    const LayoutNode &given = *sequence.nodes[side_];
    const LayoutNode &made = *sequence.nodes[other(side_)];
    Next &next = next_[made.number];
    if (made.form == Extents::end_offset && !are_null)
      return made.start.type == Scalar::i32 ? write_ends<std::int32_t>(given, made, rows, next)
                                            : write_ends<std::int64_t>(given, made, rows, next);
    for (std::int64_t row = 0; row < rows.count; ++row, ++next.row) {
      store(made.form == Extents::end_offset ? made.end : made.start, next.row, next.item);
      std::int64_t items = are_null ? 0 : 1;
      for (int axis = 0; axis < std::ssize(made.extents); ++axis) {
        const std::int64_t extent = are_null ? 0 : given_.extent(given, rows[row], axis);
        store(made.extents[axis], next.row, extent);
        items *= extent;
      }
      next.item += items;
    }
  }

private:
  struct Next {
    std::int64_t row = 0;
    std::int64_t item = 0;
  };

  template <class Offset>
  void write_ends(const LayoutNode &given, const LayoutNode &made, const Run &rows, Next &next) const {
    auto *end = static_cast<Offset *>(pointer_at(made_.locate(made.end.site, {0, next.row, 0})));
    std::int64_t item = next.item;
    for_each_length(given_, given, rows, [&](std::int64_t length) { *end++ = static_cast<Offset>(item += length); });
    next = {next.row + rows.count, item};
  }

  void store(const Word &word, std::int64_t row, std::int64_t value) const {
    store_word(made_.locate(word.site, {0, row, 0}), word.type, value);
  }

  Side side_;
  const Data &given_;
  const Data &made_;
  std::vector<Next> next_;
};

} // namespace

std::span<std::int64_t> read_lengths(const Data &data, const LayoutNode &sequence, const Run &rows, std::int64_t begin,
                                     LengthBatch &batch) {
  const Run part{rows[begin], rows.step, std::min(rows_per_batch, rows.count - begin)};
  auto next = batch.begin();
  for_each_length(data, sequence, part, [&](std::int64_t length) { *next++ = length; });
  return {batch.begin(), next};
}

std::int64_t total_length(const Data &data, const LayoutNode &sequence, const Run &rows) {
  std::int64_t total = 0;
  for_each_length(data, sequence, rows, [&](std::int64_t length) { total += length; });
  return total;
}

void for_each_own_row(const Pair &pair, Side side, const Data &data, const Run &items, VisitRows visit) {
  if (!pair.has_sequence)
    return;
  const LayoutNode &node = *pair.nodes[side];
  if (is_sequence(node.type))
    return visit(pair, items, false);
  if (node.type.rank() == 0 && !is_option(node.type)) {
    for (const Pair &field : pair.children)
      for_each_own_row(field, side, data, items, visit);
    return;
  }
  const Pair &inner = pair.children.back();
  for (std::int64_t i = 0; i < items.count; ++i)
    if (!is_option(node.type))
      data.for_each_element(node, items[i],
                            [&](const HostCursor &at) { for_each_own_row(inner, side, data, {at, 0, 1}, visit); });
    else if (is_present(data, node, items[i]))
      for_each_own_row(inner, side, data, {items[i], 0, 1}, visit);
    else
      for_each_null_row(inner, 1, visit);
}

void count_items(const Pair &pair, Side side, const Data &data, const ItemBox &box, std::span<std::int64_t> totals) {
  for_each_row(pair, side, data, box, [&](const Pair &sequence, const Run &rows, bool are_null) {
    if (!are_null)
      totals[sequence.nodes[other(side)]->number] += total_length(data, *sequence.nodes[side], rows);
  });
}

void write_rows(const Pair &pair, Side side, const Both<Data> &data, const ItemBox &box,
                std::span<const std::int64_t> starts) {
  if (!pair.has_sequence)
    return;
  RowWriter writer(side, data, starts);
  writer.begin(pair, box.first[other(side)].item);
  for_each_row(pair, side, data[side], box,
               [&](const Pair &sequence, const Run &rows, bool are_null) { writer.write(sequence, rows, are_null); });
}

} // namespace ravel::detail
