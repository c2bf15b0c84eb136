// Reductions: of everything, along axes, and row by row.

#include "algorithms/arrays/nested.h"
#include "algorithms/rows.h"
#include "algorithms/sort_keys.h"
#include "kernels-ir/builder/places.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace ravel {

using namespace algorithms;

namespace {

/// The largest or the smallest value in each leaf.
Value limit_of(Type type, bool largest) {
  ir::Trace &t = ir::Trace::at({});
  return t.value(ir::build(t, type, [&](Scalar leaf) {
    return t.out.constant(leaf, is_float(leaf) ? float_word(leaf, largest ? HUGE_VAL : -HUGE_VAL)
                                               : static_cast<std::int64_t>(largest ? highest(leaf) : lowest(leaf)));
  }));
}

/// Halves are summed in f32, as they are in a kernel.
Type without_halves(Type type) {
  ir::Trace &t = ir::Trace::at({});
  const ir::Term sample = t.term(zero(type));
  return ir::map_leaves(t, {&sample, 1},
                        [&](std::span<const ir::Term> leaf) {
                          return is_half(leaf[0].type.scalar())
                                     ? ir::scalar_term(t, t.out.cast(Scalar::f32, leaf[0].op))
                                     : leaf[0];
                        })
      .type;
}

/// `axes` with another range for the first.
std::vector<Range> starting_with(const Range &first, const std::vector<Range> &axes) {
  std::vector<Range> changed{first};
  std::copy(axes.begin() + 1, axes.end(), std::back_inserter(changed));
  return changed;
}

enum class Reduction : std::uint8_t { custom, sum, min, max, any, all, count };

/// A reduction while its kernel is traced.
class Fold {
public:
  Fold(const Inputs &in, Reduction kind, Type total, const Value &given)
      : in_(in), kind_(kind), total_(kind == Reduction::sum ? without_halves(total) : total), given_(given) {}

  Type type() const { return total_; }

  Value initial() const {
    switch (kind_) {
    case Reduction::custom: return as_initial(total_, given_);
    case Reduction::min:
    case Reduction::max: return limit_of(total_, kind_ == Reduction::min);
    case Reduction::all: return cast<bool>(true);
    default: return zero(total_);
    }
  }

  /// Combines `start` with all that lies at and below `item(indices)`, where that has `levels` of lists.
  Value over(const Value &start, const Axes &axes, int levels, FunctionRef<Walker(Values)> item) const {
    if (levels == 0)
      return reduce(in_.combiner(), start, axes, [&](Values indices) { return lifted(item(indices)); });
    Var total(total_, start);
    parallel(axes, reducing(total, in_.combiner()), [&](Values indices) {
      // Only a known combiner gives each iteration a total of its own, which a row can be reduced into.
      if (in_.combiner().known())
        total = over_row(total, item(indices), levels);
      else
        in_order(item(indices), [&](const Value &each) { accumulate(total, each); });
    });
    return total;
  }

  Value over_row(const Value &start, const Walker &row, int levels) const {
    return over(start, row.row_size(), levels - 1, [&](Values k) { return row.in_row(k.front()); });
  }

  /// In serial loops, which leaves the vector lanes to the loop around them.
  Value down_columns(std::span<const Range> axes, FunctionRef<Walker(Values)> item) const {
    Var total(total_, initial());
    const auto loop = [&](const auto &self, const std::vector<Value> &indices) -> void {
      if (indices.size() == axes.size())
        return in_order(item(indices), [&](const Value &each) { total = in_.function({total, each}); });
      for_(axes[indices.size()], [&](const Value &index) {
        std::vector<Value> more = indices;
        more.push_back(index);
        self(self, more);
      });
    };
    loop(loop, {});
    return total;
  }

  Value lifted(const Walker &item) const {
    const Value value = item.operand(0).value();
    const bool tests = kind_ >= Reduction::any && value.type() != Scalar::boolean;
    return cast(total_, tests ? value != 0 : value);
  }

private:
  void in_order(const Walker &item, FunctionRef<void(const Value &)> use) const {
    if (item.is_row())
      for_(item.row_size(), [&](const Value &k) { in_order(item.in_row(k), use); });
    else
      use(lifted(item));
  }

  const Inputs &in_;
  Reduction kind_;
  Type total_;
  Value given_;
};

/// The axes of the outermost array, as those that a reduction keeps and those that it goes along.
class Split {
public:
  Split(const Inputs &in, std::uint32_t reduced_axes) : in_(in), reduced_axes_(reduced_axes) {
    for (const Range &axis : in.axes())
      (is_reduced(kept.size() + reduced.size()) ? reduced : kept).push_back(axis);
  }

  /// Stores `result(item)` for each point of the kept axes, where `item` takes indices along the others.
  void store_each(const Value &out, FunctionRef<Value(FunctionRef<Walker(Values)>)> result) const {
    const auto store = [&](Values outer) {
      std::optional<Value> position = 0;
      for (std::size_t axis = 0; axis < outer.size(); ++axis)
        position.emplace(*position * kept[axis].end.value + outer[axis]);
      at(out, *position) = result([&](Values inner) { return item_at(outer, inner); });
    };
    kept.empty() ? store({}) : parallel(kept, store);
  }

  bool keeps_last() const { return !is_reduced(in_.rank - 1); }

  std::vector<Range> kept;
  std::vector<Range> reduced;

private:
  bool is_reduced(std::size_t axis) const { return (reduced_axes_ >> axis & 1) != 0; }

  Walker item_at(Values outer, Values inner) const {
    std::vector<Value> indices;
    for (int axis = 0; axis < in_.rank; ++axis) {
      Values &from = is_reduced(axis) ? inner : outer;
      indices.push_back(std::exchange(from, from.subspan(1)).front());
    }
    return in_.arrays.item(indices);
  }

  const Inputs &in_;
  std::uint32_t reduced_axes_;
};

/// What remains of an array that is reduced along some axes.
struct Remainder {
  Remainder(Call &call, const Nesting &nesting, const Along &given) {
    if (given.axes().empty())
      fail(Fault::argument_count, "there is no axis to go along", "name one, or leave the argument out");
    int first_level = nesting.levels;
    for (const int each : given.axes())
      if (const int axis = nesting.axis(each); axis < nesting.rank)
        reduced_axes |= 1U << axis;
      else
        first_level = std::min(first_level, axis - nesting.rank);
    Shape shape;
    for (int axis = 0; axis < nesting.rank; ++axis)
      if ((reduced_axes >> axis & 1) == 0)
        shape.push_back(call.shape()[axis]);
    outline = call.choose(reduced_axes) != 0 ? Outline(shape) : Outline(call, first_level);
    levels = nesting.levels - static_cast<int>(outline.offsets.size());
  }

  std::uint32_t reduced_axes = 0; ///< of the outermost array
  int levels;                     ///< of lists that are reduced
  Outline outline{{}};
};

class Reducer {
public:
  Reducer(Reduction kind, const Function &combiner, const Lazy &initial, const Lazy &items)
      : call_(names[static_cast<int>(kind)], items, {&combiner}), combiner_(combiner), initial_(initial),
        kind_(call_.choose(kind)), nesting_(call_.type()), total_(total_type()) {}

  Result whole() {
    const bool stops_early = call_.choose((kind_ == Reduction::any || kind_ == Reduction::all) &&
                                          !call_.device().is_gpu() && call_.shape().front() > first_block);
    return call_.run({{"initial", initial_.argument()}}, [&](const Inputs &in, const Value &given) {
      const Fold fold(in, kind_, total_, given);
      const auto over = [&](const std::vector<Range> &axes) {
        return fold.over(fold.initial(), axes, nesting_.levels,
                         [&](Values indices) { return in.arrays.item(indices); });
      };
      if (!stops_early)
        return cast(total_, over(in.axes()));
      // Each block ends 16 times further on than the last, so it stops soon after an early find and seldom otherwise.
      const Value rows = in.extent(0);
      Var total = fold.initial();
      Var next = std::int64_t{0};
      Var shift = std::int64_t{0};
      while_([&] { return (rows >> shift) > first_block; }, [&] { shift += 4; });
      while_([&] { return (shift >= 0) & (total == fold.initial()); },
             [&] {
               const Value first = next;
               next = rows >> shift;
               total = over(starting_with(range(first, next), in.axes()));
               shift -= 4;
             });
      return Value(total);
    });
  }

  Array along(const Along &axes) {
    const Remainder rest(call_, nesting_, axes);
    if (rest.reduced_axes == 1 && nesting_.rank > 1 && nesting_.levels == 0 && call_.shape().front() > block_height() &&
        call_.probe([&](const Inputs &in) { return Fold(in, kind_, total_, 0).type(); }) == total_)
      return Reducer(kind_ == Reduction::count ? Reduction::sum : kind_, combiner_, initial_,
                     on(call_.venue(), block_totals()))
          .along(axes);

    Array totals = uninitialized(call_.device(), total_, {rest.outline.count});
    call_.run({{"initial", initial_.argument()}, {"result", totals}},
              [&](const Inputs &in, const Value &given, const Value &out) {
                const Fold fold(in, kind_, total_, given);
                if (rest.reduced_axes == 0)
                  return in.for_each([&](const Walker &row, const Value &position) {
                    at(out, position) = cast(total_, fold.over_row(fold.initial(), row, rest.levels));
                  });
                const Split split(in, rest.reduced_axes);
                split.store_each(out, [&](FunctionRef<Walker(Values)> item) {
                  return cast(total_, split.keeps_last() ? fold.down_columns(split.reduced, item)
                                                         : fold.over(fold.initial(), split.reduced, rest.levels, item));
                });
              });
    return rest.outline.around(totals);
  }

  void expect_items() {
    const bool is_empty = nesting_.levels == 0 ? std::ranges::count(call_.shape(), 0) > 0 : !has_inner_items();
    if (is_empty)
      fail(Fault::out_of_range, fmt::format("an array without items has no {}", names[static_cast<int>(kind_)]),
           "use reduce, which takes an initial value");
  }

private:
  static constexpr const char *names[] = {"reduce", "sum", "min", "max", "any", "all", "count"};

  static constexpr std::int64_t first_block = 16'384;

  /// Of the blocks of rows that are reduced apart, so that tall columns do not leave threads idle.
  std::int64_t block_height() const {
    constexpr std::int64_t least = 32;
    return std::max(least, piece_length(call_.device().is_gpu()) / std::max<std::int64_t>(call_.shape().back(), 1));
  }

  Array block_totals() {
    Shape shape = call_.shape();
    shape.front() = divide_up(shape.front(), block_height());
    constexpr std::int64_t vector = 16;
    const std::int64_t columns = shape.back();
    shape.back() = columns < vector ? columns : round_up(columns, vector); // so that each sweep is aligned
    Array totals = uninitialized(call_.device(), total_, shape);
    // A CPU sweeps whole vectors across a wide tile row by row, which reads memory in order. It goes down the columns
    // that are left over, as a GPU does all of them.
    const std::int64_t tile_width = call_.device().is_gpu() ? 1 : 4096;
    call_.run(
        {{"height", block_height()}, {"totals", totals}}, [&](const Inputs &in, const Value &height, const Value &out) {
          const Fold fold(in, kind_, total_, 0);
          std::vector<Range> tiles = starting_with(out.size(), in.axes());
          tiles.pop_back();
          tiles.emplace_back((in.size() + tile_width - 1) / tile_width);
          parallel(tiles, [&](Values tile) {
            const auto indices_of = [&](const Value &row, const Value &column) {
              std::vector<Value> indices{row};
              std::ranges::copy(tile.subspan(1, tile.size() - 2), std::back_inserter(indices));
              indices.push_back(tile.back() * tile_width + column);
              return indices;
            };
            const auto item = [&](const Value &row, const Value &column) {
              return fold.lifted(in.arrays.item(indices_of(row, column)));
            };
            const auto total = [&](const Value &column) { return place_at(out, indices_of(tile.front(), column)); };
            const Value top = tile.front() * height;
            const Range lower_rows = range(top + 1, min(top + height, in.extent(0)));
            const Value width = min(tile_width, in.size() - tile.back() * tile_width);
            const Value swept = tile_width < vector ? Value(0) : width & -vector;
            parallel(swept, [&](const Value &column) { total(column) = item(top, column); });
            if_(swept > 0, [&] {
              for_(lower_rows, [&](const Value &row) {
                parallel(swept,
                         [&](const Value &column) { total(column) = in.function({total(column), item(row, column)}); });
              });
            });
            parallel(range(swept, width), [&](const Value &column) {
              Var own = item(top, column);
              for_(lower_rows, [&](const Value &row) { own = in.function({own, item(row, column)}); });
              total(column) = own;
            });
          });
        });
    return totals.slice(0, columns, nesting_.rank - 1);
  }

  Type total_type() {
    const Type item = nesting_.item;
    if (!item.is_plain() || (kind_ >= Reduction::any && item.kind() != Kind::scalar))
      fail(Fault::type, fmt::format("{} cannot take items of {}", names[static_cast<int>(kind_)], item.text()),
           "pick a field, or map them to what it can take");
    if (kind_ >= Reduction::any)
      return kind_ == Reduction::count ? Scalar::i64 : Scalar::boolean;
    if (kind_ != Reduction::sum || item == Scalar::f32 || item == Scalar::f64)
      return item;
    return call_.probe([&](const Inputs &) { return sum(0, [&](const Value &) { return zero(item); }).type(); });
  }

  bool has_inner_items() {
    const auto count = [](const auto &self, const Walker &row) -> Value {
      const Value size = row.row_size();
      return sum(size, [&](const Value &k) {
        const Walker item = row.in_row(k);
        return item.is_row() ? self(self, item) : Value(1);
      });
    };
    return call_
               .run([&](const Inputs &in) {
                 return sum(in.axes(), [&](Values indices) { return count(count, in.arrays.item(indices)); });
               })
               .as<std::int64_t>() > 0;
  }

  Call call_;
  const Function &combiner_;
  const Lazy &initial_;
  Reduction kind_;
  Nesting nesting_;
  Type total_;
};

/// Calls `use` with the reducer of one of the named reductions.
template <class Use> auto with_reducer(Reduction kind, const Lazy &items, const Use &use) {
  static const Lazy unused = 0;
  static const Function combiners[] = {Combine::plus,   Combine::min,     Combine::max,
                                       Combine::bit_or, Combine::bit_and, Combine::plus};
  Reducer reducer(kind, combiners[static_cast<int>(kind) - 1], unused, items);
  return use(reducer);
}

Result reduce_whole(Reduction kind, const Lazy &items) {
  return with_reducer(kind, items, [&](Reducer &reducer) {
    if (kind == Reduction::min || kind == Reduction::max)
      reducer.expect_items();
    return reducer.whole();
  });
}

Array reduce_along(Reduction kind, const Lazy &items, const Along &axes) {
  return with_reducer(kind, items, [&](Reducer &reducer) { return reducer.along(axes); });
}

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

Result reduce(const Function &combiner, Lazy initial, const Lazy &items) {
  return Reducer(Reduction::custom, combiner, weak(std::move(initial)), items).whole();
}

Array reduce(const Function &combiner, Lazy initial, const Lazy &items, const Along &axes) {
  return Reducer(Reduction::custom, combiner, weak(std::move(initial)), items).along(axes);
}

Result sum(const Lazy &items) { return reduce_whole(Reduction::sum, items); }
Array sum(const Lazy &items, const Along &axes) { return reduce_along(Reduction::sum, items, axes); }
Result min(const Lazy &items) { return reduce_whole(Reduction::min, items); }
Array min(const Lazy &items, const Along &axes) { return reduce_along(Reduction::min, items, axes); }
Result max(const Lazy &items) { return reduce_whole(Reduction::max, items); }
Array max(const Lazy &items, const Along &axes) { return reduce_along(Reduction::max, items, axes); }
bool any(const Lazy &items) { return reduce_whole(Reduction::any, items).leaves().front() != 0; }
Array any(const Lazy &items, const Along &axes) { return reduce_along(Reduction::any, items, axes); }
bool all(const Lazy &items) { return reduce_whole(Reduction::all, items).leaves().front() != 0; }
Array all(const Lazy &items, const Along &axes) { return reduce_along(Reduction::all, items, axes); }
std::int64_t count(const Lazy &items) { return reduce_whole(Reduction::count, items).leaves().front(); }
Array count(const Lazy &items, const Along &axes) { return reduce_along(Reduction::count, items, axes); }
std::int64_t argmin(const Lazy &items) { return find_extreme(items, true); }
Array argmin(const Lazy &items, const Along &axis) { return find_extremes(items, axis, true); }
std::int64_t argmax(const Lazy &items) { return find_extreme(items, false); }
Array argmax(const Lazy &items, const Along &axis) { return find_extremes(items, axis, false); }

} // namespace ravel
