// A box copy is an ordinary copy between two strided views of the intersection.

#include "jit/transfer/copy.h"
#include "jit/transfer/transfer.h"
#include "lib/allocation.h"
#include "lib/composer.h"
#include "lib/diagnostics.h"
#include "lib/memo.h"
#include "lib/on_host.h"
#include "lib/scratch.h"

#include <ravel/memory.h>

#include <fmt/ranges.h>

#include <algorithm>

namespace ravel {

using namespace detail;

namespace {

using Indices = std::pmr::vector<std::int64_t>;

[[noreturn]] void refuse(Fault fault, const char *name, std::string reason, std::string advice = {}) {
  throw Error({.fault = fault, .reason = std::move(reason), .advice = std::move(advice), .path = name});
}

void expect_box(const Box &box, const char *name, const char *what, std::size_t rank) {
  if (box.start.size() != rank || box.count.size() != rank)
    refuse(Fault::bad_layout, name,
           fmt::format("has {} with {} and {}, in a space of {} axes", what, counted(box.start.size(), "start"),
                       counted(box.count.size(), "count"), rank));
  for (std::size_t axis = 0; axis < rank; ++axis)
    if (box.count[axis] < 0 || Wide{box.start[axis]} + box.count[axis] > INT64_MAX)
      refuse(Fault::bad_layout, name,
             fmt::format("has {} with the start {} and the count {} on axis {}", what, box.start[axis], box.count[axis],
                         axis),
             "a count is not negative, and a box ends below 2^63");
}

bool is_empty(const Box &box) { return std::ranges::find(box.count, 0) != box.count.end(); }

/// The layout of a view of `rank` axes. Its slots are those of the storage, its pointer, start, extents and strides.
const LayoutNode &view_layout(const LayoutNode &storage, std::size_t slots, int rank, bool read_only) {
  static auto *const known = new Memo<std::tuple<const LayoutNode *, std::size_t, int, bool>, const LayoutNode *>;
  return *known->get({&storage, slots, rank, read_only}, [&] {
    Composer composer;
    for (std::size_t slot = 0; slot < slots; ++slot)
      composer.add(0);
    LayoutNode root(Type::nd_array(storage.element().type, rank));
    root.children = storage.children;
    if (storage.pointer)
      composer.anchor(root.children.front(), 0);
    else
      composer.add(0);
    root.owns_items = storage.owns_items && !storage.pointer;
    root.start = composer.add(0);
    for (std::vector<Word> *words : {&root.extents, &root.strides})
      for (int axis = 0; axis < rank; ++axis)
        words->push_back(composer.add(0));
    for_each_node(root, [&](LayoutNode &node) { node.read_only |= read_only && node.is_leaf(); });
    return &intern(std::move(root));
  });
}

} // namespace

/// A patch that has been checked.
class PatchView {
public:
  PatchView(const Patch &patch, const char *name, std::size_t rank)
      : patch_(patch), held_(patch.allocation ? *patch.allocation : patch.box), name_(name), strides_(rank, &scratch_) {
    expect_box(patch.box, name, "a box", rank);
    if (patch.allocation)
      expect_box(held_, name, "an allocation", rank);
    for (std::size_t axis = 0; patch.allocation && axis < rank && !is_empty(patch.box); ++axis) {
      const std::int64_t end = patch.box.start[axis] + patch.box.count[axis];
      if (const std::int64_t held_end = held_.start[axis] + held_.count[axis];
          patch.box.start[axis] < held_.start[axis] || end > held_end)
        refuse(Fault::out_of_range, name,
               fmt::format("has the box {}..{} on axis {}, which is not inside its allocation {}..{}",
                           patch.box.start[axis], end, axis, held_.start[axis], held_end),
               "both are in global coordinates");
    }
    count_ = is_empty(held_) ? 0 : 1;
    for (std::size_t k = rank; k-- > 0;)
      strides_[axis_at(k)] = std::exchange(count_, checked_product(count_, held_.count[axis_at(k)]));

    const Elements &data = patch.data;
    if (data.pointer_) {
      layout_ = data.pointer_->span;
      read_only_ = data.pointer_->is_const;
      first_.origin = address_of(data.pointer_->first);
    } else if (data.raw_) {
      wrapped_ = wrap(data.raw_->element, data.raw_->layout, data.raw_->buffers, {count_});
      fit_container(*wrapped_);
    } else {
      fit_container(*data.container_);
    }
    if (layout_->pointer && first_.origin == 0 && count_ > 0)
      refuse(Fault::bad_layout, name, "has elements but a null pointer");
    if (is_borrowed() && !storage_ && count_ > 0) {
      checked_product(count_, layout_->element_bytes);
      space_ = &space_at(first_.origin);
    }
  }

  const LayoutNode &element() const { return layout_->element(); }
  std::int64_t stride(std::size_t axis) const { return strides_[axis]; }
  const HostCursor &first() const { return first_; }
  /// The items from the start of the allocation to that index.
  std::int64_t distance(std::size_t axis, std::int64_t index) const {
    return (index - held_.start[axis]) * strides_[axis];
  }

  /// Whether the memory is the application's, and so may be of any kind.
  bool is_borrowed() const { return storage_ ? wrapped_.has_value() : !layout_->owns_items; }
  /// Whether the elements are C++ objects in host memory, side by side.
  bool is_flat() const { return !storage_ && space_ == &host_memory() && layout_->strides.empty(); }
  bool is_writable() const {
    bool any_const = read_only_;
    for_each_node(element(), [&](const LayoutNode &node) { any_const |= node.read_only; });
    return !any_const;
  }
  /// Of elements behind one pointer.
  Stretch bytes_of(const Stretch &items) const {
    return {first_.origin + items.begin * layout_->element_bytes, first_.origin + items.end * layout_->element_bytes};
  }

  ArrayData view(const ItemBox &box, Side side) const {
    const std::size_t own = storage_ ? storage_->slots.size() : 0;
    const std::size_t count = own + 2 + 2 * box.axes().size();
    ArrayData array{&view_layout(*layout_, own, box.rank, read_only_), std::vector<std::int64_t>(count),
                    std::vector<Buffer>(count)};
    array.slots[own] = first_.origin;
    array.slots[own + 1] = box.first[side].item;
    for (int axis = 0; axis < box.rank; ++axis) {
      array.slots[own + 2 + axis] = box.storage[axis].extent;
      array.slots[own + 2 + box.rank + axis] = box.storage[axis].step[side];
    }
    if (storage_) {
      std::ranges::copy(storage_->slots, array.slots.begin());
      std::ranges::copy(storage_->buffers, array.buffers.begin());
    } else if (space_ != &host_memory()) {
      const Stretch items = box.hull(side);
      array.slots[own] = bytes_of(items).begin;
      array.slots[own + 1] -= items.begin;
      array.buffers[own] = {space_, nullptr, bytes_of(items).size()};
    }
    for (std::size_t slot = 0; wrapped_ && slot < own; ++slot)
      if (array.buffers[slot].bytes > 0)
        array.buffers[slot].space = &space_at(array.slots[slot]);
    if (is_borrowed() && has_gpu_buffers(jit::argument_for(array)))
      expect_fit_for_gpu(array);
    return array;
  }

private:
  /// The axis that is `position` places from the slowest.
  std::size_t axis_at(std::size_t position) const {
    return patch_.order == Order::row_major ? position : strides_.size() - 1 - position;
  }

  void fit_container(const Argument &container) {
    const Data data(container);
    layout_ = &data.layout();
    storage_ = container.array();
    read_only_ = container.is_read_only();
    if (!is_sequence(layout_->type))
      refuse(Fault::type, name_, fmt::format("is {}, which is neither a list nor an N-d array", layout_->type.text()),
             "pass a container, an Array or a pointer to the first element");
    const int rank = layout_->type.rank();
    bool fits = rank == 1 ? data.extent(*layout_, data.root(), 0) == count_ : rank == std::ssize(strides_);
    for (int k = 0; k < rank && rank > 1 && fits; ++k) {
      fits = data.extent(*layout_, data.root(), k) == held_.count[axis_at(k)];
      strides_[axis_at(k)] = data.stride(*layout_, data.root(), k);
    }
    if (!fits)
      refuse(Fault::unequal_length, name_,
             fmt::format("has the shape {}, but its {} has the counts {}",
                         fmt::join(data.shape(*layout_, data.root()), " x "), patch_.allocation ? "allocation" : "box",
                         fmt::join(held_.count, " x ")),
             "a list has an item for each element, and an N-d array has the slowest axis first");
    if (rank == 1)
      for (std::int64_t &stride : strides_)
        stride *= data.stride(*layout_, data.root(), 0);
    first_ = data.first(*layout_, data.root());
  }

  MemorySpace &space_at(std::int64_t address) const {
    const std::optional<Device> device = patch_.device ? patch_.device : locate(pointer_at(address)).gpu;
    return device ? device->memory() : host_memory();
  }

  void expect_fit_for_gpu(const ArrayData &array) const {
    if (!element().type.is_plain())
      refuse(Fault::memory_space, name_,
             fmt::format("points to {} on a GPU, which holds more than plain data", element().type.text()),
             "keep it in an Array");
    expect_aligned(array);
  }

  const Patch &patch_;
  const Box &held_;
  const char *name_;
  Scratch<256> scratch_;
  Indices strides_; ///< in items, by global axis
  std::int64_t count_ = 0;
  std::optional<Array> wrapped_;
  const ArrayData *storage_ = nullptr;  ///< null for elements behind one pointer
  MemorySpace *space_ = &host_memory(); ///< of those
  const LayoutNode *layout_ = nullptr;
  bool read_only_ = false;
  HostCursor first_{};
};

namespace {

/// Plain elements that lie apart on the host need none of the views and checks that a small copy would mostly be.
bool copy_directly(const PatchView &from, const PatchView &to, const ItemBox &box, const CopyOptions &options,
                   bool swap_bytes) {
  if (!from.is_flat() || !to.is_flat() || !to.is_writable() || !to.element().type.is_plain() || options.threads < 0)
    return false;
  const Pair &pair = pair_up(from.element(), to.element());
  const Stretch read = from.bytes_of(box.hull(source));
  const Stretch written = to.bytes_of(box.hull(target));
  if (pair.has_structure || (read.begin < written.end && written.begin < read.end))
    return false;
  const Both<Data> data{Data(from.element(), nullptr, nullptr), Data(to.element(), nullptr, nullptr)};
  jit::move_items({data, {&host_memory(), &host_memory()}, options, swap_bytes}, pair, box);
  return true;
}

} // namespace

bool copy_box(const Patch &from, const Patch &to, const CopyOptions &options) {
  const std::size_t rank = from.box.start.size();
  const Both<PatchView> sides{PatchView(from, "from", rank), PatchView(to, "to", rank)};
  ItemBox box({sides[source].first(), sides[target].first()});
  int axes = 0;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const std::int64_t start = std::max(from.box.start[axis], to.box.start[axis]);
    const std::int64_t end =
        std::min(from.box.start[axis] + from.box.count[axis], to.box.start[axis] + to.box.count[axis]);
    if (end <= start)
      return false;
    for (const Side side : {source, target})
      box.first[side].item += sides[side].distance(axis, start);
    if (end - start == 1)
      continue;
    if (axes == max_rank)
      fail(Fault::too_large, fmt::format("the boxes share more than one index on over {} axes", max_rank));
    box.storage[axes++] = {end - start, {sides[source].stride(axis), sides[target].stride(axis)}};
  }
  box.rank = std::max(axes, 1);

  const bool swap_bytes = from.byte_order != to.byte_order;
  if (copy_directly(sides[source], sides[target], box, options, swap_bytes))
    return true;
  const ArrayData given = sides[source].view(box, source);
  const ArrayData placed = sides[target].view(box, target);
  jit::copy_swapping(jit::argument_for(given), jit::argument_for(placed), options, swap_bytes);
  // The owner of borrowed memory goes on to use it in ways that Ravel cannot put in order.
  if (std::ranges::any_of(sides, &PatchView::is_borrowed))
    wait_for_writers(jit::argument_for(placed));
  return true;
}

} // namespace ravel
