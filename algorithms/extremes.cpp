// argmin and argmax.

#include "algorithms/arrays/nested.h"
#include "algorithms/reducing.h"
#include "algorithms/sort_keys.h"

#include <fmt/format.h>

#include <algorithm>

namespace ravel {

using namespace algorithms;

namespace {

/// Finding an extreme and then looking for it is faster than carrying a position through the reduction.
class ExtremeFinder {
public:
  using Item = FunctionRef<Value(const Value &)>;

  ExtremeFinder(Call &call, const Nesting &nesting, bool smallest) : type_(nesting.item), smallest_(smallest) {
    if (type_.kind() != Kind::scalar)
      fail(Fault::type, fmt::format("{} takes numbers, not {}", smallest ? "argmin" : "argmax", type_.text()),
           "pick a field, or map the items to numbers");
    call.choose(smallest);
  }

  Value extreme(const Range &range, Item item) const {
    return reduce(smallest_ ? Combine::min : Combine::max, limit_of(type_, smallest_), range, item);
  }

  /// Of the first item that is the extreme, or -1.
  Value position(const Value &size, const Value &extreme, Item item) const {
    return cast<std::int64_t>(reduce(Combine::min, ~std::uint64_t{0}, size, [&](const Value &k) {
      const Value each = item(k);
      return select((each == extreme) | (each != each), cast<std::uint64_t>(k), ~std::uint64_t{0});
    }));
  }

  /// A row may be short, so where a key and a position fit in one word, one reduction finds both.
  Value position(const Value &size, Item item) const {
    const auto in_two_steps = [&] { return position(size, extreme(size, item), item); };
    const auto in_one_step = [&] {
      const Value best = reduce(Combine::min, ~std::uint64_t{0}, size, [&](const Value &k) {
        const Value each = item(k);
        const Value word = ordered_words(each).front();
        const Value key = smallest_ ? select(each != each, 0, word) : ~word;
        return cast<std::uint64_t>(key) << 32 | cast<std::uint64_t>(k);
      });
      return cast<std::int64_t>(cast<std::int32_t>(best));
    };
    return size_of(type_.scalar()) > 4 ? in_two_steps() : if_(size <= INT32_MAX, in_one_step, in_two_steps);
  }

  /// Of two tuples of a value and its place.
  Value better(const Value &a, const Value &b) const {
    const auto beats = [&](const Value &x, const Value &y) {
      return (smallest_ ? x < y : x > y) | ((x != x) & (y == y));
    };
    return select(beats(a[0], b[0]) | ((!beats(b[0], a[0])) & (a[1] < b[1])), a, b);
  }

  Value worst() const { return tuple({limit_of(type_, smallest_), highest_position}); }

private:
  static constexpr std::int64_t highest_position = std::numeric_limits<std::int64_t>::max();

  Type type_;
  bool smallest_;
};

std::int64_t find_extreme(const Lazy &items, bool smallest) {
  const char *name = smallest ? "argmin" : "argmax";
  Call call(name, items);
  const Nesting nesting(call.type());
  if (nesting.levels > 0)
    return find_extreme(on(call.venue(), flat_items(items, nesting.levels)), smallest);
  if (std::ranges::count(call.shape(), 0) > 0)
    fail(Fault::out_of_range, fmt::format("an array without items has no {}", name));
  const ExtremeFinder finder(call, nesting, smallest);
  // One item for each thread of a GPU, so that neighbours read neighbouring memory.
  const std::int64_t length = call.device().is_gpu() ? 1 : 2048;
  const Result found = call.run([&](const Inputs &in) {
    const Value size = in.flat_size();
    const auto in_piece = [&](const Value &piece) {
      return [&in, first = piece * length](const Value &k) { return in.flat_item(first + k).operand(0).value(); };
    };
    const auto size_of = [&](const Value &piece) { return min(length, size - piece * length); };
    const Value best = reduce(commutative([&](const Value &a, const Value &b) { return finder.better(a, b); }),
                              finder.worst(), (size + length - 1) / length, [&](const Value &piece) {
                                return tuple({finder.extreme(size_of(piece), in_piece(piece)), piece});
                              });
    return length == 1 ? Value(best[1])
                       : best[1] * length + finder.position(size_of(best[1]), best[0], in_piece(best[1]));
  });
  return found.leaves().front();
}

Array find_extremes(const Lazy &items, const Along &axis, bool smallest) {
  Call call(smallest ? "argmin" : "argmax", items);
  const Nesting nesting(call.type());
  if (nesting.only_axis(axis, 0) != nesting.axes() - 1 && nesting.levels > 0)
    fail(Fault::type, "among lists, a position is found only along the innermost axis", "use per_row");
  const ExtremeFinder finder(call, nesting, smallest);
  const Remainder rest(call, nesting, axis);
  Array positions = uninitialized(call.device(), Scalar::i64, {rest.outline.count});
  call.run({{"result", positions}}, [&](const Inputs &in, const Value &out) {
    if (rest.reduced_axes == 0)
      return in.for_each([&](const Walker &row, const Value &position) {
        at(out, position) =
            finder.position(row.row_size(), [&](const Value &k) { return row.in_row(k).operand(0).value(); });
      });
    const Split split(in, rest.reduced_axes);
    split.store_each(out, [&](FunctionRef<Walker(Values)> item) {
      return finder.position(split.reduced.front().end.value,
                             [&](const Value &k) { return item({&k, 1}).operand(0).value(); });
    });
  });
  return rest.outline.around(positions);
}

} // namespace

std::int64_t argmin(const Lazy &items) { return find_extreme(items, true); }
Array argmin(const Lazy &items, const Along &axis) { return find_extremes(items, axis, true); }
std::int64_t argmax(const Lazy &items) { return find_extreme(items, false); }
Array argmax(const Lazy &items, const Along &axis) { return find_extremes(items, axis, false); }

} // namespace ravel
