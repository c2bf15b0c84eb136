// Pairs within a row, and of one row with another.

#include "algorithms/rows.h"
#include "algorithms/scan.h"
#include "lib/data.h"

#include <fmt/format.h>

namespace ravel {

using namespace algorithms;

namespace {

/// Lists inside the items are the rows, even under an N-d array.
int axis_of(const Nesting &nesting, const Along &along) {
  return nesting.only_axis(along, nesting.levels > 0 ? nesting.rank : nesting.rank - 1);
}

/// One side of each pair. With `within`, both rows are the same one, and a pair's second item is after its first.
Array one_side(const Rows &left, const Rows &right, const RowBounds &pairs, bool within, bool is_second) {
  const Rows &own = is_second ? right : left;
  Call call("pairs", own.items());
  call.choose(2 * within + is_second);
  const Mover mover(call, own.items(), pairs.total);
  call.run({{"left", left.offsets()}, {"right", right.offsets()}, {"pairs", pairs.bounds}, {"result", mover.out()}},
           [&](const Inputs &in, const Value &lefts, const Value &rights, const Value &bounds, const Value &out) {
             for_each_row(bounds, [&](const Value &number, const Row &places) {
               const Row firsts(lefts, number);
               const Row seconds(rights, number);
               Var i = firsts.first;
               Var j = within ? i + 1 : seconds.first;
               for_(range(places.first, places.last), [&](const Value &place) {
                 mover.move(in, out, is_second ? j : i, place);
                 const Value wraps = j + 1 == seconds.last;
                 i += cast<std::int64_t>(wraps);
                 j = select(wraps, within ? i + 1 : seconds.first, j + 1);
               });
             });
           });
  return mover.finish();
}

Array as_tuples(const Array &firsts, const Array &seconds) {
  ArrayData data = zip({{"first", firsts}, {"second", seconds}}).data();
  LayoutNode root = *data.layout;
  root.children.front().type = Type::tuple({firsts.type().element(), seconds.type().element()});
  root.type = Type::list(root.element().type);
  data.layout = &intern(std::move(root));
  return Array(std::make_shared<ArrayData>(std::move(data)));
}

Array pair_up(const Rows &left, const Rows &right, bool within) {
  static const Kernel count_pairs("pairs", {"left", "right", "const within", "counts"},
                                  [](Value lefts, Value rights, Value is_within, Value counts) {
                                    for_each_row(lefts, [&](const Value &number, const Row &row) {
                                      at(counts, number) = select(is_within, (row.size() * (row.size() - 1)) >> 1,
                                                                  row.size() * Row(rights, number).size());
                                    });
                                  });
  const Venue &venue = left.venue();
  checked_product(left.item_count(), right.item_count());
  Array counts = uninitialized(venue.device, Scalar::i64, {left.count()});
  count_pairs(venue.device, left.offsets(), right.offsets(), within, counts);
  const RowBounds pairs = offsets_of(on(venue, counts));
  return left.with_rows(
      pairs.bounds, as_tuples(one_side(left, right, pairs, within, false), one_side(left, right, pairs, within, true)));
}

} // namespace

Array pairs(const Lazy &items, const Along &axis) {
  const Rows rows("pairs", items, axis_of(Nesting(items.type()), axis));
  return pair_up(rows, rows, true);
}

Array cross(const Lazy &left, const Lazy &right, const Along &axis) {
  const Venue venue = venue_of(left, {.second = &right});
  const Rows firsts("cross", on(venue, left), axis_of(Nesting(left.type()), axis));
  const Rows seconds("cross", on(venue, right), axis_of(Nesting(right.type()), axis));
  firsts.expect_rows_like(seconds);
  return pair_up(firsts, seconds, false);
}

} // namespace ravel
