#pragma once

#include "jit/transfer/route.h"

#include <algorithm>

namespace ravel::jit {

/// Moves the items with a kernel, on the one device that holds both sides. The pair has only scalar leaves.
void copy_by_kernel(const Transfer &transfer, const Pair &pair, const ItemBox &box);

/// The axis along which the source lies closest together, if that is not the last, as it is for the target.
inline std::optional<int> crossed_axis(const ItemBox &box) {
  const auto distance = [](const ItemBox::Axis &axis) {
    return axis.step[source] == 0 ? INT64_MAX : std::abs(axis.step[source]);
  };
  const auto closest = std::ranges::min_element(box.axes(), {}, distance);
  if (box.last().step[source] == 0 || distance(*closest) == distance(box.last()))
    return std::nullopt;
  return static_cast<int>(closest - box.axes().begin());
}

} // namespace ravel::jit
