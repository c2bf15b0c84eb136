// Reversing, gathering, scattering, flattening and splitting into rows.

#include "algorithms/arrays/fill.h"
#include "algorithms/arrays/nested.h"
#include "algorithms/rows.h"
#include "algorithms/scan.h"
#include "lib/data.h"
#include "lib/views.h"

#include <ravel/array_ops.h>

#include <fmt/format.h>

namespace ravel {

using namespace algorithms;

namespace {

void expect_integers(const Nesting &numbers, const char *what) {
  if (numbers.item.kind() != Kind::scalar || !is_integer(numbers.item.scalar()))
    fail(Fault::type, fmt::format("{} must be integers, not {}", what, numbers.item.text()));
}

void update(const Place &place, const Value &value, std::optional<Combine> combine) {
  if (!combine)
    return place = value;
  switch (*combine) {
  case Combine::plus: return place += value;
  case Combine::times: return place *= value;
  case Combine::min: atomic_min(place, value); return;
  case Combine::max: atomic_max(place, value); return;
  case Combine::bit_and: return place &= value;
  case Combine::bit_or: return place |= value;
  case Combine::bit_xor: return place ^= value;
  }
}

/// No kernel can move an opaque leaf, so the host does, one item at a time.
void scatter_on_host(const Array &into, const Lazy &indices, const Lazy &values) {
  if (Nesting(indices.type()).axes() > 1)
    fail(Fault::unsupported, fmt::format("{} can only be scattered by a list of indices", into.type().element().text()),
         "flatten the indices and the values");
  const auto places = cast<std::int64_t>(indices).as<std::vector<std::int64_t>>();
  const Array items =
      values.type().rank() > 0 ? values.evaluate() : as_one_item(cpu(), into.type().element(), values.argument());
  if (items.size() != std::ssize(places) && items.size() != 1)
    fail(Fault::unequal_length,
         fmt::format("the count of indices is {}, but that of values is {}", places.size(), items.size()));
  for (const std::int64_t place : places)
    expect_index(place, into.size());
  for (std::int64_t i = 0; i < std::ssize(places); ++i) {
    Array target = into.slice(places[i], places[i] + 1);
    copy(items.size() == 1 ? items : items.slice(i, i + 1), target);
  }
}

void scatter_directly(Call &call, const Argument &into, std::optional<Combine> combine) {
  call.choose(combine ? static_cast<int>(*combine) : -1);
  const auto descend = [&](const auto &self, const Walker &both, const Value &out) -> void {
    if (both.operand(0).is_row())
      parallel(both.row_size(), [&](const Value &k) { self(self, both.in_row(k), out); });
    else
      update(out[both.operand(0).value()], both.operand(1).value(), combine);
  };
  call.run({{"into", into}}, [&](const Inputs &in, const Value &out) {
    in.for_each([&](const Walker &both, const Value &) { descend(descend, both, out); });
  });
}

/// Items that take several stores would mix where they race for a place, so only their positions race.
void scatter_by_claims(Call &call, const Argument &into, int levels) {
  const Outline outline(call, levels);
  const Array winners = uninitialized(call.device(), Scalar::i64, shape_of_items(into, "scatter"));
  call.run({{"into", into}, {"winners", winners}}, [](const Inputs &in, const Value &out, const Value &claims) {
    const auto claim_of = [&](const Walker &both) { return at(claims, checked(both.operand(0).value(), out.size())); };
    in.for_each([&](const Walker &both, const Value &position) { claim_of(both) = position; });
    in.for_each([&](const Walker &both, const Value &position) {
      if_(claim_of(both) == position, [&] { out[both.operand(0).value()] = both.operand(1).value(); });
    });
  });
}

void scatter_items(const Argument &into, const Lazy &indices, const Lazy &values, std::optional<Combine> combine) {
  const Nesting places(indices.type());
  expect_integers(places, "indices");
  if (Nesting(into.type()).rank > 1)
    fail(Fault::type, fmt::format("scatter writes into a list, not {}", into.type().text()), "reshape it first");
  if (!combine && into.type().node().has_opaque)
    return scatter_on_host(into.array() ? borrowed(into) : view(into), indices, values);
  if (into.array() && !indices.venue() && !values.venue() && borrowed(into).device().is_gpu())
    return scatter_items(into, on(borrowed(into).device(), indices), values, combine);

  Call call("scatter", indices, {.second = &values});
  const auto is_computed = [](const Lazy &each) { return each.mapping() && Nesting(each.type()).levels > 0; };
  if (is_computed(values) && Nesting(values.type()).levels > places.levels)
    return scatter_items(into, indices, on(call.venue(), on(call.venue(), values).evaluate()), combine);
  try {
    if (combine || into.type().element().kind() == Kind::scalar)
      scatter_directly(call, into, combine);
    else
      scatter_by_claims(call, into, places.levels);
  } catch (const Error &error) {
    if (!is_cured_by_copying(error))
      throw;
    const auto copied = [&](const Lazy &each) {
      return each.type().rank() > 0 ? on(call.venue(), on(call.venue(), each).evaluate()) : each;
    };
    scatter_items(into, copied(indices), copied(values), combine);
  }
}

} // namespace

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

void scatter(const Argument &into, const Lazy &indices, const Lazy &values) {
  scatter_items(into, indices, weak(values), std::nullopt);
}

void scatter(const Argument &into, const Lazy &indices, const Lazy &values, Combine combine) {
  scatter_items(into, indices, weak(values), combine);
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
