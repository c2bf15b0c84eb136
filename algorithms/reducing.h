#pragma once

// What the reductions and the searches for an extreme have in common.

#include "algorithms/rows.h"
#include "kernels-ir/builder/places.h"

#include <cmath>

namespace ravel::algorithms {

/// The largest or the smallest value in each leaf.
inline Value limit_of(Type type, bool largest) {
  ir::Trace &t = ir::Trace::at({});
  return t.value(ir::build(t, type, [&](Scalar leaf) {
    return t.out.constant(leaf, is_float(leaf) ? float_word(leaf, largest ? HUGE_VAL : -HUGE_VAL)
                                               : static_cast<std::int64_t>(largest ? highest(leaf) : lowest(leaf)));
  }));
}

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

} // namespace ravel::algorithms
