#pragma once

// Algorithms on arrays, containers and whole-array expressions. Each runs where its data is, or where `on` says, and
// the struct-of-arrays that it returns lives there.

#include <ravel/lazy.h>
#include <ravel/result.h>

#include <array>

namespace ravel {

/// Some axes. Those of the outermost array come first, then one for each level of lists; -1 is the innermost.
class Along {
public:
  static constexpr std::size_t most_axes = 8;

  /// None: each algorithm then has a default.
  constexpr Along() = default;
  explicit constexpr Along(std::span<const int> axes) : count_(axes.size()) {
    for (std::size_t i = 0; i < count_; ++i)
      axes_.at(i) = axes[i];
  }

  constexpr std::span<const int> axes() const { return std::span(axes_).first(count_); }

private:
  std::array<int, most_axes> axes_{};
  std::size_t count_ = 0;
};

template <std::integral... More> constexpr Along along(int axis, More... more) {
  static_assert(sizeof...(More) < Along::most_axes);
  return Along(std::array{axis, static_cast<int>(more)...});
}

inline constexpr Along per_row = along(-1);

// Reductions take every item of the innermost lists, or give an array without the axes that they go along. One along a
// level of lists takes the levels below it too.

/// `combiner` must be associative. `initial` is combined once, on the left.
RAVEL_API Result reduce(const Function &combiner, Lazy initial, const Lazy &items);
RAVEL_API Array reduce(const Function &combiner, Lazy initial, const Lazy &items, const Along &axes);
RAVEL_API Result sum(const Lazy &items);
RAVEL_API Array sum(const Lazy &items, const Along &axes);

// These four propagate NaN, and throw for an array without items. Of an empty row, `min` is the largest value of the
// type, `max` the smallest, and the position -1.
RAVEL_API Result min(const Lazy &items);
RAVEL_API Array min(const Lazy &items, const Along &axes);
RAVEL_API Result max(const Lazy &items);
RAVEL_API Array max(const Lazy &items, const Along &axes);
/// The position of the first smallest item, counted in row-major order.
RAVEL_API std::int64_t argmin(const Lazy &items);
RAVEL_API Array argmin(const Lazy &items, const Along &axis);
RAVEL_API std::int64_t argmax(const Lazy &items);
RAVEL_API Array argmax(const Lazy &items, const Along &axis);

// A number counts as true unless it is 0.
RAVEL_API bool any(const Lazy &items);
RAVEL_API Array any(const Lazy &items, const Along &axes);
RAVEL_API bool all(const Lazy &items);
RAVEL_API Array all(const Lazy &items, const Along &axes);
RAVEL_API std::int64_t count(const Lazy &items);
RAVEL_API Array count(const Lazy &items, const Along &axes);

/// Item `i` of the result combines the items up to and including `i`. By default it goes along the innermost axis.
RAVEL_API Array scan(const Function &combiner, const Lazy &items, const Along &axis = {});
/// Item `i` of the result combines `initial` and the items before `i`.
RAVEL_API Array exclusive_scan(const Function &combiner, Lazy initial, const Lazy &items, const Along &axis = {});

/// The counts, as i64, over equal half-open bins from `low` up to `high`. Other values are dropped.
RAVEL_API Array histogram(const Lazy &values, std::int64_t bins, double low, double high);
/// The sums of `weights`, which are broadcast, as f64, or as i64 for integers.
RAVEL_API Array histogram(const Lazy &values, std::int64_t bins, double low, double high, const Lazy &weights);

// What follows only moves items, so their lists and opaque leaves come along. By default they move along the last axis
// of the outermost array.

/// The items for which `keep` is true, in order.
RAVEL_API Array filter(const Function &keep, const Lazy &items, const Along &axis = {});
/// The items that have a true in their place in `mask`, whose innermost axis is the one that shrinks.
RAVEL_API Array filter_by(const Lazy &mask, const Lazy &items);

/// Ascending and stable, with NaN and null last. Records, tuples and fixed arrays compare from left to right.
RAVEL_API Array sort(const Lazy &items, const Along &axis = {});
RAVEL_API Array sort(const Lazy &items, const Function &key, const Along &axis = {});
/// For each place along the axis, the index of the item that `sort` puts there.
RAVEL_API Array argsort(const Lazy &items, const Along &axis = {});
RAVEL_API Array argsort(const Lazy &items, const Function &key, const Along &axis = {});
/// A row for each key that occurs in a list, in ascending order, with its items in their order.
RAVEL_API Array group_by(const Lazy &items, const Function &key);

RAVEL_API Array reverse(const Lazy &items, const Along &axis = {});

/// `items[i]` for each `i` of `indices`, in the shape of `indices`.
RAVEL_API Array gather(const Lazy &items, const Lazy &indices);
/// Each row of `indices` picks from the same row of `items`, so `argsort` along an axis gives indices for this.
RAVEL_API Array gather(const Lazy &items, const Lazy &indices, const Along &axis);
/// `into[indices[i]] = values[i]`, where `values` is broadcast. Of several values for one place, one wins.
RAVEL_API void scatter(const Argument &into, const Lazy &indices, const Lazy &values);
/// The same, but each value is combined with what is there.
RAVEL_API void scatter(const Argument &into, const Lazy &indices, const Lazy &values, Combine combine);

/// Joins the rows of a list of lists, or the axes of an N-d array, into one list. It is a view where it can be.
RAVEL_API Array flatten(const Lazy &items);
/// Splits a list into rows of those lengths. It is a view where it can be.
RAVEL_API Array unflatten(const Lazy &items, const Lazy &lengths);

/// The tuples `(row[i], row[j])` with `i < j`, in order. By default the rows are the outermost lists inside `items`.
RAVEL_API Array pairs(const Lazy &items, const Along &axis = {});
/// The tuples `(left[i], right[j])` for all `i` and `j`, in order, row by row.
RAVEL_API Array cross(const Lazy &left, const Lazy &right, const Along &axis = {});

} // namespace ravel
