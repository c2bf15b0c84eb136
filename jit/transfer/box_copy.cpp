// A box copy is an ordinary copy between two strided views of the intersection.

#include "jit/transfer/copy.h"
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
    expect_box(held_, name, "an allocation", rank);
    for (std::size_t axis = 0; axis < rank && !is_empty(patch.box); ++axis) {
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
    storage_ = data.raw_ ? wrap(data.raw_->element, data.raw_->layout, data.raw_->buffers, {count_}) : data.array_;
    layout_ = storage_ ? &storage_->layout_tree() : data.layout_;
    if (!data.is_pointer_)
      fit_container(storage_ ? Data(storage_->data()) : Data(*layout_, data.object_, nullptr));
    else if (data.object_ || count_ == 0)
      first_.origin = address_of(data.object_);
    else
      refuse(Fault::bad_layout, name, "has elements but a null pointer");
  }

  bool is_raw() const { return patch_.data.is_pointer_ || patch_.data.raw_; }

  /// `counts` has an entry for each of `axes`; the others have one index.
  ArrayData view(const Indices &start, const Indices &axes, const Indices &counts) const {
    const ArrayData *held = storage_ ? &storage_->data() : nullptr;
    const std::size_t own = held ? held->slots.size() : 0;
    const std::size_t rank = std::max<std::size_t>(axes.size(), 1);
    ArrayData array{&view_layout(*layout_, own, static_cast<int>(rank), patch_.data.read_only_),
                    std::vector<std::int64_t>(own + 2 + 2 * rank, 1), std::vector<Buffer>(own + 2 + 2 * rank)};
    if (held) {
      std::ranges::copy(held->slots, array.slots.begin());
      std::ranges::copy(held->buffers, array.buffers.begin());
    }
    array.slots[own] = first_.origin;
    array.buffers[own].bytes = patch_.data.is_pointer_ ? checked_product(count_, layout_->element_bytes) : 0;
    std::int64_t &first = array.slots[own + 1] = first_.item;
    for (std::size_t axis = 0; axis < start.size(); ++axis)
      first += (start[axis] - held_.start[axis]) * strides_[axis];
    for (std::size_t k = 0; k < axes.size(); ++k) {
      array.slots[own + 2 + k] = counts[k];
      array.slots[own + 2 + rank + k] = strides_[axes[k]];
    }
    if (is_raw())
      find_memory(array);
    return array;
  }

private:
  /// The axis that is `position` places from the slowest.
  std::size_t axis_at(std::size_t position) const {
    return patch_.order == Order::row_major ? position : strides_.size() - 1 - position;
  }

  void fit_container(const Data &data) {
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
    if (layout_->pointer && first_.origin == 0 && count_ > 0)
      refuse(Fault::bad_layout, name_, "has elements but a null pointer");
  }

  void find_memory(ArrayData &array) const {
    bool is_on_gpu = false;
    for (std::size_t slot = 0; slot < array.slots.size(); ++slot) {
      if (array.buffers[slot].bytes == 0)
        continue;
      const std::optional<Device> device = patch_.device ? patch_.device : locate(pointer_at(array.slots[slot])).gpu;
      if (device && device->is_gpu()) {
        array.buffers[slot].space = &device->memory();
        is_on_gpu = true;
      }
    }
    if (is_on_gpu && !layout_->element().type.is_plain())
      refuse(Fault::memory_space, name_,
             fmt::format("points to {} on a GPU, which holds more than plain data", layout_->element().type.text()),
             "keep it in an Array");
    if (is_on_gpu)
      expect_aligned(array);
  }

  const Patch &patch_;
  const Box &held_;
  const char *name_;
  Scratch<256> scratch_;
  Indices strides_; ///< in items, by global axis
  std::int64_t count_ = 0;
  std::optional<Array> storage_;
  const LayoutNode *layout_ = nullptr;
  HostCursor first_{};
};

bool copy_box(const Patch &from, const Patch &to, const CopyOptions &options) {
  const std::size_t rank = from.box.start.size();
  const PatchView source(from, "from", rank);
  const PatchView target(to, "to", rank);
  Scratch<512> scratch;
  Indices start(rank, &scratch);
  Indices axes(&scratch);
  Indices counts(&scratch);
  axes.reserve(rank);
  counts.reserve(rank);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    start[axis] = std::max(from.box.start[axis], to.box.start[axis]);
    const std::int64_t end =
        std::min(from.box.start[axis] + from.box.count[axis], to.box.start[axis] + to.box.count[axis]);
    if (end <= start[axis])
      return false;
    if (end - start[axis] > 1) {
      axes.push_back(static_cast<std::int64_t>(axis));
      counts.push_back(end - start[axis]);
    }
  }
  const ArrayData given = source.view(start, axes, counts);
  const ArrayData placed = target.view(start, axes, counts);
  jit::copy_swapping(jit::argument_for(given), jit::argument_for(placed), options, from.byte_order != to.byte_order);
  // The owner of raw memory goes on to use it in ways that Ravel cannot put in order.
  if (source.is_raw() || target.is_raw())
    wait_for_writers(jit::argument_for(placed));
  return true;
}

} // namespace ravel
