// Reversing, gathering, flattening and splitting into rows.

#include "algorithms/rows.h"
#include "algorithms/scan.h"
#include "lib/data.h"
#include "lib/views.h"

#include <ravel/array_ops.h>

#include <fmt/format.h>

namespace ravel {

using namespace algorithms;

Array reverse(const Lazy &items, const Along &along) {
  const Nesting nesting(items.type());
  const int axis = nesting.only_axis(along, nesting.rank - 1);
  if (nesting.rank == 1 && axis == 0) {
    const Lazy list = movable(items);
    Call call("reverse", list);
    const Mover mover(call, list, call.shape().front());
    call.run({{"result", mover.out()}}, [&](const Inputs &in, const Value &out) {
      parallel(in.size(), [&](const Value &place) { mover.move(in, out, in.size() - 1 - place, place); });
    });
    return mover.finish();
  }
  const Rows rows("reverse", items, axis);
  Call call("reverse", rows.items());
  const Mover mover(call, rows.items(), rows.item_count());
  call.run({{"offsets", rows.offsets()}, {"result", mover.out()}},
           [&](const Inputs &in, const Value &offsets, const Value &out) {
             for_each_row(offsets, [&](const Value &, const Row &row) {
               parallel(row.size(), [&](const Value &k) { mover.move(in, out, row.last - 1 - k, row.first + k); });
             });
           });
  return rows.with_items(mover.finish());
}

Array gather(const Lazy &items, const Lazy &indices) {
  const Nesting source(items.type());
  const Nesting places(indices.type());
  expect_integers(places, "indices");
  const Venue venue = venue_of(items, {.second = &indices});
  const Lazy table = items.mapping() ? Lazy(on(venue, items).evaluate()) : items;
  const Lazy positions = on(venue, indices);
  const bool copies = source.rank == 1 && source.type.element().is_plain();
  if (!copies && places.axes() == 1)
    return take(venue.device, table.argument(), stored(positions), Layout::soa());
  if (source.rank > 1)
    fail(Fault::unsupported, "the rows of an N-d array can only be gathered by a list of indices",
         "flatten the indices");
  Call call("gather", positions);
  const Outline outline(call, places.levels);
  if (!copies)
    return outline.around(take(venue.device, table.argument(), flat_items(positions, places.levels), Layout::soa()));
  const Array picked = uninitialized(venue.device, source.type.element(), {outline.count});
  call.run(
      {{"source", table.argument()}, {"result", picked}}, [](const Inputs &in, const Value &all, const Value &out) {
        in.for_each([&](const Walker &index, const Value &place) { at(out, place) = all[index.operand(0).value()]; });
      });
  return outline.around(picked);
}

Array gather(const Lazy &items, const Lazy &indices, const Along &along) {
  const Nesting source(items.type());
  const Nesting places(indices.type());
  expect_integers(places, "indices");
  const int axis = source.only_axis(along, source.rank - 1);
  if (places.rank != source.rank || places.levels != std::max(axis - source.rank + 1, 0))
    fail(Fault::type,
         fmt::format("indices of {} do not go along axis {} of {}", places.type.text(), axis, source.type.text()));
  const Venue venue = venue_of(items, {.second = &indices});
  const Rows rows("gather", on(venue, items), axis);
  const Rows picks("gather", on(venue, indices), axis);
  rows.expect_rows_like(picks);
  Call call("gather", rows.items());
  const Mover mover(call, rows.items(), picks.item_count());
  call.run({{"offsets", rows.offsets()},
            {"index_offsets", picks.offsets()},
            {"indices", picks.items().argument()},
            {"result", mover.out()}},
           [&](const Inputs &in, const Value &offsets, const Value &bounds, const Value &picked, const Value &out) {
             for_each_row(bounds, [&](const Value &number, const Row &to) {
               const Row from(offsets, number);
               parallel(to.size(), [&](const Value &k) {
                 mover.move(in, out, from.first + checked(at(picked, to.first + k), from.size()), to.first + k);
               });
             });
           });
  return picks.with_items(mover.finish());
}

Array flatten(const Lazy &items) {
  const Nesting nesting(items.type());
  if (nesting.axes() == 1)
    fail(Fault::type, fmt::format("{} has no rows to join", nesting.type.text()));
  return outliving(items, flat_items(items, nesting.rank == 1 ? 1 : 0));
}

Array unflatten(const Lazy &items, const Lazy &lengths) {
  const Nesting counts(lengths.type());
  expect_integers(counts, "lengths");
  if (counts.axes() > 1 || Nesting(items.type()).rank > 1)
    fail(Fault::type, fmt::format("unflatten takes two lists, not {} and {}", items.type().text(), counts.type.text()));
  const Venue venue = venue_of(items, {.second = &lengths});
  Array flat = outliving(items, stored(on(venue, items)));
  // A length that is wrong by itself counts as one too many, so it spoils the total and cannot overflow it.
  const auto capped = [](const Value &length, const Value &limit) {
    return cast<std::int64_t>(min(cast<std::uint64_t>(length), limit));
  };
  const auto too_many = static_cast<std::uint64_t>(flat.size() + 1);
  const Lazy sizes = on(venue, map(with(capped, too_many), lengths));
  const RowBounds offsets = offsets_of(sizes);
  checked_product(offsets.bounds.size(), flat.size() + 1);
  if (offsets.total != flat.size() && any(sizes == too_many))
    fail(Fault::bad_offsets,
         fmt::format("the length of row {} is negative, or more than the {} items", argmax(sizes), flat.size()));
  if (offsets.total != flat.size())
    fail(Fault::unequal_length,
         fmt::format("the lengths add up to {}, but there are {}", offsets.total, counted(flat.size(), "item")));
  const bool is_contiguous = flat.layout_tree().strides.empty();
  return lists_over(offsets.bounds, flat.is_on(venue.device) && is_contiguous ? flat : to(venue.device, flat));
}

} // namespace ravel
