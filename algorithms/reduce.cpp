// Reductions: of everything, along axes, and row by row.

#include "algorithms/arrays/nested.h"
#include "algorithms/reducing.h"
#include "kernels-ir/builder/places.h"

#include <fmt/format.h>

#include <algorithm>

namespace ravel {

using namespace algorithms;

namespace {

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

} // namespace ravel
