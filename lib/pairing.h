#pragma once

// What a copy moves: which node goes to which, and for which items.

#include "lib/data.h"

#include <ravel/detail/function_ref.h>

#include <algorithm>
#include <array>

namespace ravel::detail {

/// Indexes whatever a copy has two of.
enum Side : std::uint8_t { source, target };

constexpr Side other(Side side) { return side == source ? target : source; }

template <class T> using Both = std::array<T, 2>;

/// Matching nodes of two layouts. Pairs are never freed, so their addresses serve as keys.
struct Pair {
  Both<const LayoutNode *> nodes;
  std::vector<Pair> children{};
  bool has_sequence = false;
  /// There is a length here or below that must agree, or an option that a copy cannot make null or not.
  bool has_structure = false;
  /// The target is const, here or below.
  bool is_read_only = false;

  Type type() const { return nodes[target]->type; }
  bool is_leaf() const { return nodes[target]->is_leaf(); }
  /// An option whose payload must be neither read nor written while it is null.
  bool is_guard() const { return guards_payload(type()) || nodes[target]->fixed_presence; }
};

template <class Visit> void for_each_pair(const Pair &pair, const Visit &visit) {
  visit(pair);
  for (const Pair &child : pair.children)
    for_each_pair(child, visit);
}

/// Pairs all nodes that are absent from neither side, records by field name. It throws if the types do not match.
const Pair &pair_up(const LayoutNode &from, const LayoutNode &to);

/// The nodes that are `wanted` and those above them, or null if none is. A guard keeps its presence.
const Pair *select(const Pair &pair, FunctionRef<bool(const Pair &)> wanted);

/// The leaves that an item holds itself, and with `and_lengths` its lists too, but never their items.
const Pair *select_own(const Pair &pair, bool and_lengths);

/// Of items or of bytes.
struct Stretch {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  bool empty() const { return end <= begin; }
  std::int64_t size() const { return end - begin; }
  void include(const Stretch &more) {
    if (!more.empty())
      *this = empty() ? more : Stretch{std::min(begin, more.begin), std::max(end, more.end)};
  }
};

/// Items in an N-d grid, each paired with one on the other side. It always has an axis.
struct ItemBox {
  struct Axis {
    std::int64_t extent;
    Both<std::int64_t> step;
  };

  Both<HostCursor> first;
  int rank = 1;
  /// Those past the rank are not initialized.
  std::array<Axis, max_rank + 1> storage;

  /// Consecutive items.
  explicit ItemBox(const Both<HostCursor> &start, std::int64_t count = 1) : first(start) {
    storage[0] = {count, {1, 1}};
  }
  /// The items of one instance of a sequence. The extents are those of `side`, and the other side is row-major from 0.
  ItemBox(const Data &data, const LayoutNode &sequence, const HostCursor &at, Side side);
  ItemBox(const ItemBox &box) : first(box.first), rank(box.rank) {
    std::copy_n(box.storage.begin(), rank, storage.begin());
  }
  ItemBox &operator=(const ItemBox &) = delete;

  std::span<Axis> axes() { return std::span(storage).first(rank); }
  std::span<const Axis> axes() const { return std::span(storage).first(rank); }
  const Axis &last() const { return storage[rank - 1]; }
  std::int64_t count() const {
    std::int64_t items = 1;
    for (const Axis &axis : axes())
      items = HostMachine::mul(items, axis.extent);
    return items;
  }
  /// Whether the items of that side are consecutive, in row-major order.
  bool is_dense(Side side) const;

  /// From the lowest item of that side to past the highest.
  Stretch hull(Side side) const {
    Stretch items{first[side].item, first[side].item + 1};
    for (const Axis &axis : axes()) {
      if (axis.extent == 0)
        return {};
      const std::int64_t reach = (axis.extent - 1) * axis.step[side];
      items = {items.begin + std::min<std::int64_t>(reach, 0), items.end + std::max<std::int64_t>(reach, 0)};
    }
    return items;
  }

  /// `count` indices of the first axis.
  ItemBox part(std::int64_t begin, std::int64_t count) const;
  /// The same items paired with consecutive ones from 0 on that side.
  ItemBox made_dense(Side side) const;

  /// Drops axes of one index and joins those that continue each other. The order of the items stays.
  void simplify();
  /// Changes their order too, to the one in which that side lies in memory.
  void sort_by(Side side);

  /// Calls `visit(from, to)` for the runs along the last axis that are numbered from `begin` up to `end`.
  template <class Visit> void for_each_run(std::int64_t begin, std::int64_t end, const Visit &visit) const {
    if (begin >= end)
      return;
    Both<Run> runs{Run{first[source], last().step[source], last().extent},
                   Run{first[target], last().step[target], last().extent}};
    std::array<std::int64_t, max_rank> index;
    const auto move = [&](int axis, std::int64_t by) {
      index[axis] += by;
      for (const Side side : {source, target})
        runs[side].first.item += by * storage[axis].step[side];
    };
    std::int64_t rest = begin;
    for (int axis = rank - 2; axis >= 0; rest /= storage[axis--].extent) {
      index[axis] = 0;
      move(axis, rest % storage[axis].extent);
    }
    for (std::int64_t run = begin; run < end; ++run) {
      visit(runs[source], runs[target]);
      for (int axis = rank - 2; axis >= 0; --axis) {
        move(axis, 1);
        if (index[axis] < storage[axis].extent)
          break;
        move(axis, -index[axis]);
      }
    }
  }

  std::int64_t run_count() const { return last().extent == 0 ? 0 : rank == 1 ? 1 : count() / last().extent; }
  template <class Visit> void for_each_run(const Visit &visit) const { for_each_run(0, run_count(), visit); }
};

/// Calls `visit` for boxes of at most `most` items that together are `box`, in order.
void for_each_part(const ItemBox &box, std::int64_t most, FunctionRef<void(const ItemBox &)> visit);

using VisitItems = FunctionRef<void(const Pair &, ItemBox &)>;

/// Takes whole arguments apart: each outermost sequence gives the box of its items, and anything else a box of one.
void for_each_box(const Pair &root, const Both<Data> &data, VisitItems visit);

/// The outermost sequences, whose extents the host can always read.
void for_each_outer_sequence(const Pair &root, FunctionRef<void(const Pair &)> visit);

} // namespace ravel::detail
