#pragma once

#include "lib/allocation.h"

namespace ravel::algorithms {

using namespace detail;

/// Makes an array, or makes one longer, from the outside in: first its shape, then the lengths of each level of inner
/// lists. The lengths are written and summed on the device. What goes in the new items is left to the caller.
class ArrayBuilder {
public:
  /// By node number, the items that each sequence has memory for.
  using Capacities = std::vector<std::int64_t>;

  ArrayBuilder(Device device, const Plan &plan, Contents contents = Contents::unset);
  /// Goes on from an earlier builder's array. It may write past the end of that one.
  ArrayBuilder(Device device, const Plan &plan, ArrayData array, Capacities capacities);

  /// Only the first extent may differ from an earlier shape. Items that are added need their lists settled.
  void set_shape(const std::vector<std::int64_t> &shape);

  /// The lists and N-d arrays inside the items, outer ones first. They are settled in this order.
  std::vector<const LayoutNode *> inner_sequences() const;
  /// Where the number of items in each new row of one of those is to be written.
  static const Word &count_of(const LayoutNode &sequence);
  Array new_counts(const LayoutNode &sequence) const;
  /// Turns those counts into offsets, and makes room for the items.
  void settle(const LayoutNode &sequence);

  /// Drops items from the end and keeps their memory.
  void truncate(std::int64_t size);

  Device device() const { return device_; }
  const Plan &plan() const { return plan_; }
  const Capacities &capacities() const { return capacities_; }
  /// What there is so far, seen through a layout that names the plan's slots.
  Array as(const LayoutNode &layout) const;
  Array finish() && { return as_array(std::move(array_)); }

private:
  std::int64_t rows_of(const LayoutNode &sequence, const Census &census) const;
  void set_items(const LayoutNode &sequence, std::int64_t items);
  void reallocate(const LayoutNode &sequence, std::int64_t capacity);

  Device device_;
  const Plan &plan_;
  Contents contents_ = Contents::unset;
  ArrayData array_;
  Census before_;
  Census now_;
  Capacities capacities_;
};

} // namespace ravel::algorithms
