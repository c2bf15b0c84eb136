#include "algorithms/rows.h"

#include "algorithms/scan.h"
#include "lib/composer.h"
#include "lib/fetching.h"
#include "lib/labels.h"
#include "lib/views.h"

#include <ravel/array_ops.h>

#include <fmt/ranges.h>

#include <numeric>

namespace ravel::algorithms {
namespace {

bool can_be_flattened(const Array &rows) {
  return rows.layout_tree().element().form == Extents::end_offset && is_contiguous(rows);
}

/// An array in the expression whose rows are as long as the result's, since the two go together item by item.
std::optional<Array> array_with_rows_of(const Lazy &items) {
  if (const Mapping *mapping = items.mapping(); mapping && mapping->to_innermost)
    for (const Lazy &operand : mapping->operands)
      if (std::optional<Array> found = array_with_rows_of(operand))
        return found;
  return items.array() && items.array()->type().kind() == Kind::list &&
                 items.array()->type().element().kind() == Kind::list
             ? items.array()
             : std::nullopt;
}

/// The offsets of a list of lists, if a result on `device` can share them.
std::optional<RowBounds> shared_offsets(const Array &rows, const Device &device) {
  const LayoutNode &row = rows.layout_tree().element();
  const Data data(rows.data());
  bool may_change = !row.owns_items; // as a mirror's do too, whose views are read-only
  for_each_node(row, [&](const LayoutNode &node) { may_change |= node.read_only; });
  if (row.type.kind() != Kind::list || !can_be_flattened(rows) || may_change || row.start.type != Scalar::i64 ||
      &data.space_of(row.start.site) != &device.memory() || rows.count() == 0)
    return std::nullopt;
  const Run all{data.first(data.layout(), data.root()), 1, rows.count()};
  const auto reader = reader_of(rows.data(), row);
  if (reader.read(row.start, all[0]) != 0)
    return std::nullopt;
  LayoutNode leaf(Scalar::i64);
  leaf.site = row.start.site;
  Composer composer;
  return RowBounds{composer.finish(composer.list_of(composer.adopt(rows.data(), leaf, all.first.item), all.count + 1)),
                   reader.read(row.end, all[all.count - 1])};
}

/// Of the rows below the levels that the call has already.
RowBounds measure_rows(Call &call, std::int64_t count) {
  Array lengths = uninitialized(call.device(), Scalar::i64, {count});
  call.run({{"lengths", lengths}}, [](const Inputs &in, const Value &out) {
    in.for_each([&](const Walker &row, const Value &position) { at(out, position) = row.row_size(); });
  });
  return offsets_of(on(call.venue(), lengths));
}

Array even_offsets(const Device &device, std::int64_t rows, std::int64_t length) {
  static const Kernel kernel("offsets", {"offsets", "length"}, [](Value offsets, Value step) {
    parallel(offsets.size(), [&](Value row) { offsets[row] = row * step; });
  });
  Array offsets = uninitialized(device, Scalar::i64, {rows + 1});
  kernel(device, offsets, length);
  return offsets;
}

} // namespace

Outline::Outline(Shape outermost)
    : shape(std::move(outermost)),
      count(std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, checked_product)) {}

Outline::Outline(Call &call, int levels) : Outline(call.shape()) {
  std::optional<Array> model = levels > 0 && shape.size() == 1 ? array_with_rows_of(call.items()) : std::nullopt;
  for (int level = 0; level < levels; ++level) {
    const std::optional<RowBounds> shared =
        model && model->count() == count ? shared_offsets(*model, call.device()) : std::nullopt;
    const RowBounds rows = shared ? *shared : measure_rows(call, count);
    call.add_level(offsets.emplace_back(rows.bounds));
    count = rows.total;
    model = shared && level + 1 < levels ? std::optional(model->flatten()) : std::nullopt;
  }
}

Array Outline::around(Array items) const {
  for (std::size_t level = offsets.size(); level-- > 0;)
    items = lists_over(offsets[level], items);
  return shape.size() > 1 ? items.reshape(shape) : items;
}

Array stored(const Lazy &items) {
  if (items.array() && is_sequence(items.type()))
    return *items.array();
  return items.mapping() || !is_sequence(items.type()) ? items.evaluate() : view(items.argument());
}

Array outliving(const Lazy &items, const Array &part) {
  return items.mapping() || items.array() ? part : to(venue_of(items).device, part);
}

Array flat_items(const Lazy &items, int levels) {
  const Device device = venue_of(items).device;
  Array flat = stored(items);
  if (flat.type().rank() > 1)
    flat = (is_contiguous(flat) ? flat : to(device, flat)).reshape({flat.count()});
  for (int level = 0; level < levels; ++level)
    flat = (can_be_flattened(flat) ? flat : to(device, flat)).flatten();
  return flat;
}

Rows::Rows(const char *algorithm, const Lazy &array, int axis) {
  const Venue venue = venue_of(array);
  Lazy source = on(venue, array.mapping() ? Lazy(array.evaluate()) : array);
  const int rank = source.type().rank();
  if (axis < rank - 1) {
    swap_.resize(rank);
    std::iota(swap_.begin(), swap_.end(), 0);
    std::swap(swap_[axis], swap_.back());
    source = on(venue, stored(source).transpose(swap_));
  }
  Call call(algorithm, source);
  const int levels = std::max(axis - rank + 1, 0);
  if (levels == 0) {
    regular_ = call.shape();
    outer_ = Outline({regular_.begin(), regular_.end() - 1});
    offsets_ = even_offsets(venue.device, outer_.count, regular_.back());
  } else {
    outer_ = Outline(call, levels);
    offsets_ = outer_.offsets.back();
    outer_.offsets.pop_back();
    outer_.count = offsets_->size() - 1;
  }
  const Array flat = flat_items(source, levels);
  item_count_ = flat.size();
  items_ = on(venue, flat);
}

Array Rows::with_items(const Array &others) const {
  if (regular_.empty())
    return with_rows(*offsets_, others);
  const Array grid = Outline(regular_).around(others);
  return swap_.empty() ? grid : grid.transpose(swap_);
}

Array Rows::with_rows(const Array &other_offsets, const Array &others) const {
  if (!swap_.empty())
    fail(Fault::unsupported, "only the rows along the last axis of an N-d array can change their lengths",
         "transpose it first");
  return outer_.shape.empty() ? others : outer_.around(lists_over(other_offsets, others));
}

void Rows::expect_rows_like(const Rows &other) const {
  if (outer_.shape != other.outer_.shape || count() != other.count())
    fail(Fault::unequal_length, fmt::format("{} cannot go together with {}{}", counted(count(), "row"), other.count(),
                                            count() == other.count() ? " in another shape" : ""));
  bool agree = outer_.offsets.size() == other.outer_.offsets.size();
  for (std::size_t level = 0; agree && level < outer_.offsets.size(); ++level)
    agree = all(on(venue(), outer_.offsets[level] == other.outer_.offsets[level]));
  if (!agree)
    fail(Fault::unequal_length, "the lists around the rows that go together have different lengths");
}

Mover::Mover(Call &call, const Lazy &items, std::int64_t count)
    : device_(call.device()), items_(&items), copies_(call.type().element().is_plain()),
      out_(uninitialized(device_, copies_ ? call.type().element() : Scalar::i64, {count})) {}

Mover::Mover(const Device &device, std::int64_t count)
    : device_(device), out_(uninitialized(device, Scalar::i64, {count})) {}

void Mover::move(const Inputs &in, const Value &out, const Operand &from, const Operand &to) const {
  at(out, to) = copies_ ? in.item(from.value) : from.value;
}

Array Mover::finish() const {
  if (!items_ || (copies_ && items_->mapping()))
    return out_;
  const Argument items = items_->argument();
  return copies_ ? labelled_like(out_, {&items, 1}) : take(device_, items, out_, Layout::soa());
}

Lazy movable(const Lazy &items) {
  return items.mapping() && !items.type().element().is_plain() ? on(venue_of(items), items.evaluate()) : items;
}

void shorten(const Array &list, std::int64_t size) {
  const_cast<ArrayData &>(list.data()).slots[list.layout_tree().extents.front().value] = size;
}

} // namespace ravel::algorithms
