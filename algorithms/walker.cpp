#include "algorithms/walker.h"

#include "algorithms/pieces.h"

#include <algorithm>

namespace ravel::algorithms {

Value Applied::operator()(std::vector<Value> values) const {
  for (const Value &extra : extras)
    values.push_back(extra);
  return (*function)(values);
}

std::optional<Value> Walker::find_extent(int axis) const {
  if (data_) {
    const int own = place().type().rank() - 1 - axis;
    return own >= 0 && (stretched_ >> own & 1) == 0 ? std::optional(place().extent(own)) : std::nullopt;
  }
  for (const Walker &each : operands_)
    if (std::optional<Value> found = each.find_extent(axis))
      return found;
  return std::nullopt;
}

Walker Walker::item(Values indices) const {
  if (!data_)
    return descend([&](const Walker &each) { return each.item(indices); });
  const Values own = indices.last(place().type().rank());
  Handle reached = *data_;
  for (std::size_t axis = 0; axis < own.size(); ++axis)
    reached = at(Value(reached), (stretched_ >> axis & 1) != 0 ? Value(0) : own[axis]).handle();
  return {Value(reached), 0};
}

bool Walker::is_row() const {
  return data_ ? place().type().kind() == Kind::list : std::ranges::any_of(operands_, &Walker::is_row);
}

Value Walker::row_size() const {
  if (data_)
    return place().size();
  std::optional<Value> size;
  for (const Walker &each : operands_)
    if (each.is_row() && size)
      assert_(each.row_size() == *size, "rows that go together item by item have different lengths");
    else if (each.is_row())
      size.emplace(each.row_size());
  return *size;
}

Walker Walker::in_row(const Value &index) const {
  if (!is_row())
    return *this;
  if (data_)
    return {Value(at(place(), index).handle()), 0};
  return descend([&](const Walker &each) { return each.in_row(index); });
}

Place Walker::place() const { return {data_.value(), {}}; }

Walker Walker::descend(FunctionRef<Walker(const Walker &)> step) const {
  Walker below(function_, {}, to_innermost_);
  for (const Walker &each : operands_)
    below.operands_.push_back(step(each));
  if (!function_.function || (to_innermost_ && below.is_row()))
    return below;
  std::vector<Value> values;
  values.reserve(operands_.size());
  for (const Walker &each : below.operands_)
    values.push_back(each.value());
  return {function_(std::move(values)), 0};
}

} // namespace ravel::algorithms
