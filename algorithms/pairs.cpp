// Pairs within a row, and of one row with another.

#include "algorithms/rows.h"
#include "algorithms/scan.h"
#include "lib/data.h"

#include <ravel/array_ops.h>

namespace ravel {

using namespace algorithms;

namespace {

/// Lists inside the items are the rows, even under an N-d array.
int axis_of(const Nesting &nesting, const Along &along) {
  return nesting.only_axis(along, nesting.levels > 0 ? nesting.rank : nesting.rank - 1);
}

Array as_tuples(const Array &firsts, const Array &seconds) {
  ArrayData data = zip({{"first", firsts}, {"second", seconds}}).data();
  LayoutNode root = *data.layout;
  root.children.front().type = Type::tuple({firsts.type().element(), seconds.type().element()});
  root.type = Type::list(root.element().type);
  data.layout = &intern(std::move(root));
  return Array(std::make_shared<ArrayData>(std::move(data)));
}

/// With `within`, both rows are the same one, and a pair's second item is after its first.
class Pairer {
public:
  Pairer(const Rows &left, const Rows &right, bool within)
      : left_(left), right_(right), call_(within ? "pairs" : "cross", left.items()), within_(call_.choose(within)) {
    checked_product(left.item_count(), right.item_count());
  }

  Array run() {
    const RowBounds rows = count_pairs();
    const Type first = left_.items().type().element();
    const Type second = right_.items().type().element();
    if (first.is_plain() && second.is_plain())
      return left_.with_rows(rows.bounds, list_pairs(rows, Type::tuple({first, second}), true));
    const Array indices = list_pairs(rows, Type::tuple({Scalar::i64, Scalar::i64}), false);
    const auto side = [&](const Rows &from, const char *which) {
      return take(call_.device(), from.items().argument(), indices.field(which), Layout::soa());
    };
    return left_.with_rows(rows.bounds, as_tuples(side(left_, "0"), side(right_, "1")));
  }

private:
  /// How many pairs the first `count` items of a left row are in.
  Value pairs_of_first(const Value &count, const Row &right) const {
    return within_ ? (count * (2 * right.size() - count - 1)) >> 1 : count * right.size();
  }

  RowBounds count_pairs() {
    Array counts = uninitialized(call_.device(), Scalar::i64, {left_.count()});
    call_.run({{"left", left_.offsets()}, {"right", right_.offsets()}, {"counts", counts}},
              [&](const Inputs &, const Value &lefts, const Value &rights, const Value &out) {
                for_each_row(lefts, [&](const Value &number, const Row &row) {
                  at(out, number) = pairs_of_first(row.size(), Row(rights, number));
                });
              });
    return offsets_of(on(call_.venue(), counts));
  }

  /// The pairs of one left item lie side by side, as their right items do. So it finds where, and copies them in runs.
  Array list_pairs(const RowBounds &rows, Type pair, bool copies) {
    const Device &device = call_.device();
    call_.choose(copies);
    Array pairs = uninitialized(device, pair, {rows.total});
    call_.run(
        {{"left", left_.offsets()},
         {"right", right_.offsets()},
         {"rows", rows.bounds},
         {"right_items", right_.items().argument()},
         {"runs", uninitialized(device, rows.total <= INT32_MAX ? Scalar::i32 : Scalar::i64, {left_.item_count() + 1})},
         {"partners", uninitialized(device, Scalar::i64, {within_ ? 0 : left_.item_count()})},
         {"result", pairs}},
        [&](const Inputs &in, const Value &lefts, const Value &rights, const Value &bounds, const Value &others,
            const Value &runs, const Value &partners, const Value &out) {
          const Type position = runs.type().element();
          at(runs, in.size()) = cast(position, out.size());
          for_each_row(lefts, [&](const Value &number, const Row &row) {
            const Row right(rights, number);
            parallel(row.size(), [&](const Value &k) {
              at(runs, row.first + k) = cast(position, at(bounds, number) + pairs_of_first(k, right));
              if (!within_)
                at(partners, row.first + k) = right.first;
            });
          });
          for_each_row(runs, [&](const Value &i, const Row &run) {
            const Value partner = within_ ? i + 1 : Value(at(partners, i));
            const Value own = copies ? in.item(i) : i;
            parallel(run.size(), [&](const Value &k) {
              at(out, run.first + k) = tuple({own, copies ? Value(at(others, partner + k)) : partner + k});
            });
          });
        });
    return pairs;
  }

  const Rows &left_;
  const Rows &right_;
  Call call_;
  bool within_;
};

} // namespace

Array pairs(const Lazy &items, const Along &axis) {
  const Rows rows("pairs", items, axis_of(Nesting(items.type()), axis));
  return Pairer(rows, rows, true).run();
}

Array cross(const Lazy &left, const Lazy &right, const Along &axis) {
  const Venue venue = venue_of(left, {.second = &right});
  const Rows firsts("cross", on(venue, left), axis_of(Nesting(left.type()), axis));
  const Rows seconds("cross", on(venue, right), axis_of(Nesting(right.type()), axis));
  firsts.expect_rows_like(seconds);
  return Pairer(firsts, seconds, false).run();
}

} // namespace ravel
