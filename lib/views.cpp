// Fields, slices and rows: arrays that share part of another's memory.

#include "lib/views.h"

#include "lib/composer.h"
#include "lib/diagnostics.h"
#include "lib/overlap.h"

#include <fmt/format.h>

namespace ravel {

using namespace detail;

namespace {

/// Reads offsets and extents that may be on a GPU.
struct FetchingMachine : HostMachine {
  MemorySpace *space;

  Int stored(Address<Int> at, Scalar type) const {
    std::int64_t bits = 0;
    space->download(&bits, at.base + at.offset, size_of(type));
    return load_word(address_of(&bits), type);
  }
};

/// Some of the items of one sequence in an array.
class Window {
public:
  Window(const Array &owner, const LayoutNode &sequence, const HostCursor &at)
      : owner_(owner.data()), sequence_(sequence), is_strided_(!sequence.strides.empty()),
        has_start_(sequence.start.source != Word::Source::constant) {
    const Addressing reader(FetchingMachine{{owner_.slots.data()}, &Data(owner_).space_of(sequence.start.site)});
    first_ = reader.first(sequence, at);
    for (int axis = 0; axis < sequence.type.rank(); ++axis)
      axes_.push_back({reader.extent(sequence, at, axis), reader.stride(sequence, at, axis)});
  }

  explicit Window(const Array &whole) : Window(whole, whole.layout_tree(), Data(whole.data()).root()) {}

  std::int64_t extent(int axis) const { return axes_[axis].extent; }

  void narrow(int axis, std::int64_t begin, std::int64_t count) {
    // An empty window stays where it is, since one step past the end of a reversed axis is before the buffer.
    first_.item += count > 0 ? begin * axes_[axis].stride : 0;
    axes_[axis].extent = count;
    is_strided_ |= axis > 0;
    has_start_ = true;
  }

  void fix_first_axis(std::int64_t index) {
    narrow(0, index, 1);
    axes_.erase(axes_.begin());
  }

  Array array() const { return array_of(sequence_.element()); }

  /// `items` is the layout of the sequence's items, or of a part of each.
  Array array_of(const LayoutNode &items) const {
    const int rank = static_cast<int>(axes_.size());
    Composer composer;
    LayoutNode root(rank == 1 ? Type::list(items.type) : Type::nd_array(items.type, rank));
    root.children.push_back(composer.adopt(owner_, items));
    if (sequence_.pointer)
      composer.anchor(root.children.front(), first_.origin);
    root.owns_items = sequence_.owns_items && !sequence_.pointer;
    // The start is a slot, and not part of the layout, so that one kernel serves every start.
    if (has_start_)
      root.start = composer.add(first_.item);
    for (const Axis &axis : axes_) {
      root.extents.push_back(composer.add(axis.extent));
      if (is_strided_)
        root.strides.push_back(composer.add(axis.stride));
    }
    return composer.finish(std::move(root));
  }

private:
  struct Axis {
    std::int64_t extent;
    std::int64_t stride;
  };

  const ArrayData &owner_;
  const LayoutNode &sequence_;
  HostCursor first_{};
  std::vector<Axis> axes_;
  bool is_strided_;
  bool has_start_;
};

/// A list, array or option like `wrapper`, of another type.
Type wrapped_like(Type wrapper, Type inner) {
  switch (wrapper.kind()) {
  case Kind::list: return Type::list(inner);
  case Kind::nd_array: return Type::nd_array(inner, wrapper.rank());
  case Kind::fixed_array: return Type::fixed_array(inner, wrapper.length());
  default: return Type::option(inner);
  }
}

/// `node` with the outermost record or tuple in it replaced by one of its fields.
LayoutNode only_field(LayoutNode node, std::string_view name) {
  if (node.type.rank() == 0 && !is_option(node.type)) {
    const int position = node.type.find_field(name);
    if (position < 0)
      throw Error(unknown_field(node.type, name));
    return std::move(node.children[position]);
  }
  LayoutNode &inner = node.children.back();
  inner = only_field(std::move(inner), name);
  node.type = wrapped_like(node.type, inner.type);
  if (is_option(node.type)) { // the other fields would come and go with this one
    node.fixed_presence = true;
    node.engage = nullptr;
    node.site = {};
  }
  return node;
}

[[noreturn]] void refuse_index(std::string what, std::int64_t index, std::int64_t extent) {
  throw Error({.fault = Fault::out_of_range,
               .reason = fmt::format("{} is out of range for an extent of {}", what, extent),
               .index = index,
               .extent = extent});
}

/// A view no longer sees the offsets that bound it, so borrowed ones are checked when it is made.
void expect_sound_offsets(const Data &data, const LayoutNode &row, const HostCursor &at) {
  const std::int64_t start = data.read(row.start, at);
  const std::int64_t end = data.read(row.end, at);
  if (start < 0 || end < start || end > data.read(row.item_count, at))
    throw_all(check_structure(data, "array"));
}

} // namespace

Array detail::view_at(const Array &owner, const LayoutNode &sequence, const HostCursor &at) {
  if (has_borrowed_offsets(sequence))
    expect_sound_offsets(Data(owner.data()), sequence, at);
  return Window(owner, sequence, at).array();
}

Array Array::field(std::string_view name) const {
  return Window(*this).array_of(only_field(layout_tree().element(), name));
}

Array Array::slice(std::int64_t begin, std::int64_t end, int axis) const {
  if (axis < 0 || axis >= type().rank())
    throw Error({.fault = Fault::out_of_range,
                 .reason = fmt::format("{} has no axis {}", type().text(), axis),
                 .index = axis,
                 .extent = type().rank()});
  Window window(*this);
  for (const std::int64_t bound : {begin, end})
    if (bound < 0 || bound > window.extent(axis))
      refuse_index(fmt::format("the slice {}..{}", begin, end), bound, window.extent(axis));
  window.narrow(axis, begin, std::max<std::int64_t>(end - begin, 0));
  return window.array();
}

Array Array::row(std::int64_t index) const {
  const LayoutNode &root = layout_tree();
  if (type().rank() == 1 && !is_sequence(type().element()))
    fail(Fault::type, fmt::format("{} has no rows", type().text()),
         "only a list of lists or of N-d arrays, or an array of two or more axes, does");
  if (index < 0 || index >= size())
    refuse_index(fmt::format("row {}", index), index, size());
  if (type().rank() == 1) {
    const Data data(*data_);
    return view_at(*this, root.element(), data.element(root, data.root(), {&index, 1}));
  }
  Window window(*this);
  window.fix_first_axis(index);
  return window.array();
}

} // namespace ravel
