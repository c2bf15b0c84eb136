// Arrays that are made longer or shorter, or put together from others.

#include "algorithms/arrays/fill.h"
#include "algorithms/arrays/list_lengths.h"
#include "algorithms/arrays/nested.h"
#include "lib/diagnostics.h"
#include "lib/labels.h"
#include "lib/pairing.h"
#include "lib/views.h"

#include <ravel/array_ops.h>
#include <ravel/item.h>

#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>

namespace ravel {

using namespace algorithms;

/// Copies of an array share the memory past its end, and it goes to the first of them that grows.
struct detail::Room {
  Room(const Plan &for_plan, ArrayBuilder::Capacities allocated) : plan(for_plan), capacities(std::move(allocated)) {}

  const Plan &plan;
  const ArrayBuilder::Capacities capacities;
  std::atomic<bool> is_taken = false;
};

namespace {

/// `shape` with the parts added along `axis`.
std::vector<std::int64_t> extended(std::vector<std::int64_t> shape, std::span<const Argument> parts, int axis) {
  for (const Argument &part : parts) {
    std::vector<std::int64_t> own = shape_of_items(part, "joining");
    const std::vector<std::int64_t> given = own;
    if (own.size() == shape.size())
      own[axis] = shape[axis];
    if (own != shape)
      fail(Fault::unequal_length, fmt::format("the shapes {} and {} cannot be joined along axis {}",
                                              fmt::join(shape, " x "), fmt::join(given, " x "), axis));
    shape[axis] += given[axis];
  }
  return shape;
}

/// Adds `parts` to an array of that `shape`.
void add_parts(ArrayBuilder &builder, const std::vector<std::int64_t> &shape, std::span<const Argument> parts,
               int axis) {
  const std::vector<std::int64_t> joined = extended(shape, parts, axis);
  for (const Argument &part : parts)
    pair_up(part.layout_tree(), *builder.plan().layout); // it names a type that differs, as a kernel would not
  builder.set_shape(joined);
  shape_lists_like(builder, parts, axis, shape[axis]);
  const Array whole = builder.as(*builder.plan().layout);
  std::int64_t end = shape[axis];
  for (const Argument &part : parts) {
    const std::int64_t begin = std::exchange(end, end + shape_of_items(part, "joining")[axis]);
    copy(part, whole.slice(begin, end, axis));
  }
}

/// Whether no view or copy of it could see a write.
bool is_alone(const std::shared_ptr<const ArrayData> &array) {
  return array.use_count() == 1 && std::ranges::all_of(array->buffers, [&](const Buffer &buffer) {
           return !buffer.owner ||
                  buffer.owner.use_count() == std::ranges::count(array->buffers, buffer.owner, &Buffer::owner);
         });
}

} // namespace

Array concatenate(Device device, const std::vector<Argument> &parts, int axis) {
  if (parts.empty())
    fail(Fault::argument_count, "concatenate needs at least one array");
  std::vector<std::int64_t> shape = shape_of_items(parts.front(), "concatenate");
  expect_axis(parts.front().type(), axis);
  shape[axis] = 0;
  ArrayBuilder builder(std::move(device), plan_like(parts.front().layout_tree()));
  add_parts(builder, shape, parts, axis);
  return labelled_like(std::move(builder).finish(), parts);
}

Array similar(Device device, const Argument &like) { return shaped_like(std::move(device), like, Contents::unset); }

void Array::append(const Argument &items) {
  const bool has_room = room_ && !room_->is_taken.exchange(true);
  ArrayBuilder builder = has_room ? ArrayBuilder(device(), room_->plan, *data_, room_->capacities)
                                  : ArrayBuilder(device(), plan_like(layout_tree()));
  std::vector<std::int64_t> kept = shape();
  const std::array<Argument, 2> parts{*this, items};
  kept.front() = has_room ? kept.front() : 0;
  add_parts(builder, kept, std::span(parts).subspan(has_room ? 1 : 0), 0);
  room_ = std::make_shared<Room>(builder.plan(), builder.capacities());
  data_ = std::move(builder).finish().data_;
}

void Array::push_back(const Argument &item) {
  if (type().rank() == 1)
    return append(as_one_item(device(), type().element(), item));
  std::vector<std::int64_t> row = shape_of_items(item, "a new row");
  row.insert(row.begin(), 1);
  append(to(device(), item).reshape(row));
}

void Array::resize(std::int64_t size) {
  std::vector<std::int64_t> added = shape();
  if (size < 0)
    fail(Fault::bad_layout, fmt::format("an array cannot have {} items", size));
  added.front() = size - added.front();
  if (added.front() > 0) {
    append(zeros(device(), type().element(), added));
  } else if (added.front() < 0 && room_ && room_.use_count() == 1 && is_alone(data_)) {
    ArrayBuilder builder(device(), room_->plan, *data_, room_->capacities);
    builder.truncate(size);
    data_ = std::move(builder).finish().data_;
  } else if (added.front() < 0) {
    *this = slice(0, size);
  }
}

void Array::erase(std::int64_t begin, std::int64_t end) {
  if (slice(begin, end).size() == 0)
    return;
  if (end == size())
    return resize(begin);
  *this = concatenate(device(), {slice(0, begin), slice(end, size())});
}

} // namespace ravel
