// A box copy is an ordinary copy between two strided views of the intersection.

#include "jit/cuda/pointers.h"
#include "jit/transfer/copy.h"
#include "jit/transfer/transfer.h"
#include "lib/allocation.h"
#include "lib/borrow.h"
#include "lib/composer.h"
#include "lib/diagnostics.h"
#include "lib/memo.h"
#include "lib/on_host.h"

#include <ravel/memory.h>

#include <fmt/ranges.h>

#include <algorithm>

namespace ravel {

using namespace detail;

namespace {

[[noreturn]] void refuse(Fault fault, const char *name, std::string reason, std::string advice = {}) {
  throw Error({.fault = fault, .reason = std::move(reason), .advice = std::move(advice), .path = name});
}

[[noreturn]] void refuse_rank(const Box &box, const char *name, const char *what, std::size_t rank) {
  refuse(Fault::bad_layout, name,
         fmt::format("has {} with {} and {}, in a space of {} {}", what, counted(box.start.size(), "start"),
                     counted(box.count.size(), "count"), rank, rank == 1 ? "axis" : "axes"));
}

[[noreturn]] void refuse_bounds(const Box &box, const char *name, const char *what, std::size_t axis) {
  refuse(
      Fault::bad_layout, name,
      fmt::format("has {} with the start {} and the count {} on axis {}", what, box.start[axis], box.count[axis], axis),
      "a count is not negative, and a box ends below 2^63");
}

[[noreturn]] void refuse_outside(const Box &box, const Box &held, const char *name, std::size_t axis) {
  refuse(Fault::out_of_range, name,
         fmt::format("has the box {}..{} on axis {}, which is not inside its allocation {}..{}", box.start[axis],
                     box.start[axis] + box.count[axis], axis, held.start[axis], held.start[axis] + held.count[axis]),
         "both are in global coordinates");
}

/// Gives whether it has any elements.
[[gnu::always_inline]] inline bool check_box(const Box &box, const char *name, const char *what, std::size_t rank) {
  if (box.start.size() != rank || box.count.size() != rank)
    refuse_rank(box, name, what, rank);
  bool has_elements = true;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (box.count[axis] < 0 || box.start[axis] > INT64_MAX - box.count[axis])
      refuse_bounds(box, name, what, axis);
    has_elements &= box.count[axis] > 0;
  }
  return has_elements;
}

/// Checks the two boxes of a patch, and gives the elements that its data holds.
std::int64_t count_held(const Patch &patch, const char *name, std::size_t rank) {
  const Box &box = patch.box;
  const Box &held = patch.allocation ? *patch.allocation : box;
  const bool has_elements = check_box(box, name, "a box", rank);
  std::int64_t count = (patch.allocation ? check_box(held, name, "an allocation", rank) : has_elements) ? 1 : 0;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (has_elements &&
        (box.start[axis] < held.start[axis] || box.start[axis] + box.count[axis] > held.start[axis] + held.count[axis]))
      refuse_outside(box, held, name, axis);
    count = checked_product(count, held.count[axis]);
  }
  return count;
}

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
  /// Without `may_be_on_gpu`, the driver is not asked about pointers.
  PatchView(const Patch &patch, const char *name, std::size_t rank, bool may_be_on_gpu)
      : patch_(patch), held_(patch.allocation ? *patch.allocation : patch.box), name_(name),
        count_(count_held(patch, name, rank)), may_be_on_gpu_(may_be_on_gpu) {
    const Elements &data = patch.data;
    if (data.pointer_) {
      layout_ = data.pointer_->span;
      read_only_ = data.pointer_->is_const;
      first_.origin = address_of(data.pointer_->first);
    } else if (data.raw_) {
      fit_raw(*data.raw_);
    } else {
      fit_container(*data.container_);
    }
    if (layout_->pointer && first_.origin == 0 && count_ > 0)
      refuse(Fault::bad_layout, name, "has elements but a null pointer");
    if (is_borrowed() && !storage_ && count_ > 0) {
      checked_product(count_, layout_->element_bytes);
      gpu_ = gpu_at(pointer_at(first_.origin));
    }
  }

  const LayoutNode &element() const { return layout_->element(); }
  /// The item that many past the first.
  HostCursor item(std::int64_t skipped) const { return {first_.origin, first_.item + skipped, 0}; }
  /// The indices along an axis from the start of the allocation to that one.
  std::int64_t distance(std::size_t axis, std::int64_t index) const { return index - held_.start[axis]; }

  /// In items. It is worked out at each call, since at most 62 axes have a second index.
  std::int64_t stride(std::size_t axis) const {
    if (held_.count[axis] == 1)
      return 0;
    if (grid_)
      return grid_->stride(*layout_, grid_->root(), static_cast<int>(axis_at(axis)));
    std::int64_t items = step_;
    for (std::size_t faster = axis_at(axis) + 1; faster < held_.count.size(); ++faster)
      items *= held_.count[axis_at(faster)];
    return items;
  }

  /// Whether the memory is the application's, and so may be of any kind.
  bool is_borrowed() const { return storage_ ? wrapped_.has_value() : !layout_->owns_items; }
  /// Whether the elements are C++ objects in host memory, side by side.
  bool is_flat() const { return !storage_ && !gpu_ && layout_->strides.empty(); }
  bool is_read_only() const { return read_only_; }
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
    } else if (gpu_) {
      const Stretch items = box.hull(side);
      array.slots[own] = bytes_of(items).begin;
      array.slots[own + 1] -= items.begin;
      array.buffers[own] = {gpu_, nullptr, bytes_of(items).size()};
    }
    if (is_borrowed() && has_gpu_buffers(jit::argument_for(array)))
      expect_fit_for_gpu(array);
    return array;
  }

private:
  /// The axis that is `position` places from the slowest, and the other way round.
  std::size_t axis_at(std::size_t position) const {
    return patch_.order == Order::row_major ? position : held_.count.size() - 1 - position;
  }

  void fit_raw(const Elements::Raw &raw) {
    wrapped_ =
        borrow_buffers(raw.element, raw.layout, raw.buffers, {count_}, {}, [&](const void *pointer) -> MemorySpace & {
          MemorySpace *gpu = gpu_at(pointer);
          return gpu ? *gpu : host_memory();
        });
    fit_container(*wrapped_);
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
    bool fits = rank == 1 ? data.extent(*layout_, data.root(), 0) == count_ : rank == std::ssize(held_.count);
    for (int k = 0; k < rank && rank > 1 && fits; ++k)
      fits = data.extent(*layout_, data.root(), k) == held_.count[axis_at(k)];
    if (!fits)
      refuse(Fault::unequal_length, name_,
             fmt::format("has the shape {}, but its {} has the counts {}",
                         fmt::join(data.shape(*layout_, data.root()), " x "), patch_.allocation ? "allocation" : "box",
                         fmt::join(held_.count, " x ")),
             "a list has an item for each element, and an N-d array has the slowest axis first");
    if (rank == 1)
      step_ = data.stride(*layout_, data.root(), 0);
    else
      grid_.emplace(data);
    first_ = data.first(*layout_, data.root());
  }

  /// Null for the host's memory.
  MemorySpace *gpu_at(const void *pointer) const {
    const auto memory_of = [](const std::optional<Device> &device) {
      return device && device->is_gpu() ? &device->memory() : nullptr;
    };
    return patch_.device || !may_be_on_gpu_ ? memory_of(patch_.device) : memory_of(locate(pointer).gpu);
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
  std::int64_t count_;
  bool may_be_on_gpu_;
  std::int64_t step_ = 1;    ///< between the items of a list
  std::optional<Data> grid_; ///< a container of several axes, which has its own strides
  std::optional<Array> wrapped_;
  const ArrayData *storage_ = nullptr; ///< null for elements behind one pointer
  MemorySpace *gpu_ = nullptr;         ///< that holds those
  const LayoutNode *layout_ = nullptr;
  bool read_only_ = false;
  HostCursor first_{};
};

namespace {

/// Plain elements that lie apart on the host need none of the views and checks that a small copy would mostly be.
bool copy_directly(const PatchView &from, const PatchView &to, const Pair &pair, const ItemBox &box,
                   const CopyOptions &options, bool swap_bytes) {
  if (!from.is_flat() || !to.is_flat() || to.is_read_only() || pair.is_read_only || pair.has_structure ||
      pair.type().node().has_opaque)
    return false;
  const Stretch read = from.bytes_of(box.hull(source));
  const Stretch written = to.bytes_of(box.hull(target));
  if (read.begin < written.end && written.begin < read.end)
    return false;
  const Both<Data> data{Data(from.element(), nullptr, nullptr), Data(to.element(), nullptr, nullptr)};
  MemorySpace &host = host_memory();
  jit::move_items({data, {&host, &host}, options, swap_bytes}, pair, box);
  return true;
}

} // namespace

bool copy_box(const Patch &from, const Patch &to, const CopyOptions &options) {
  jit::expect_valid(options);
  const std::size_t rank = from.box.start.size();
  const bool may_be_on_gpu = jit::has_loaded_driver();
  const Both<PatchView> sides{PatchView(from, "from", rank, may_be_on_gpu), PatchView(to, "to", rank, may_be_on_gpu)};
  // Types that differ are an error even if the boxes do not meet, so that it does not hide until they do.
  const Pair &pair = pair_up(sides[source].element(), sides[target].element());
  const auto start_of = [&](std::size_t axis) { return std::max(from.box.start[axis], to.box.start[axis]); };
  const auto end_of = [&](std::size_t axis) {
    return std::min(from.box.start[axis] + from.box.count[axis], to.box.start[axis] + to.box.count[axis]);
  };
  for (std::size_t axis = 0; axis < rank; ++axis)
    if (end_of(axis) <= start_of(axis))
      return false;

  ItemBox box(Both<HostCursor>{});
  Both<std::int64_t> skipped{};
  int axes = 0;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const std::int64_t start = start_of(axis);
    const std::int64_t extent = end_of(axis) - start;
    const std::int64_t from_step = sides[source].stride(axis);
    const std::int64_t to_step = sides[target].stride(axis);
    skipped[source] += sides[source].distance(axis, start) * from_step;
    skipped[target] += sides[target].distance(axis, start) * to_step;
    if (extent == 1)
      continue;
    if (axes == max_rank)
      fail(Fault::too_large, fmt::format("the boxes share more than one index on over {} axes", max_rank));
    box.storage[axes++] = {extent, {from_step, to_step}};
  }
  box.rank = std::max(axes, 1);
  box.first = {sides[source].item(skipped[source]), sides[target].item(skipped[target])};

  const bool swap_bytes = from.byte_order != to.byte_order;
  if (copy_directly(sides[source], sides[target], pair, box, options, swap_bytes))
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
