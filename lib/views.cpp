// Fields, slices, rows and other shapes: arrays that share part of another's memory.

#include "lib/views.h"

#include "lib/composer.h"
#include "lib/diagnostics.h"
#include "lib/fetching.h"
#include "lib/on_host.h"
#include "lib/overlap.h"
#include "lib/plan.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace ravel {

using namespace detail;

namespace {

/// Some of the items of one sequence in an array.
class Window {
public:
  Window(const Array &owner, const LayoutNode &sequence, const HostCursor &at)
      : owner_(owner.data()), sequence_(sequence), is_strided_(!sequence.strides.empty()),
        has_start_(sequence.start.source != Word::Source::constant) {
    const auto reader = reader_of(owner_, sequence);
    first_ = reader.first(sequence, at);
    for (int axis = 0; axis < sequence.type.rank(); ++axis)
      axes_.push_back({reader.extent(sequence, at, axis), reader.stride(sequence, at, axis)});
  }

  explicit Window(const Array &whole) : Window(whole, whole.layout_tree(), Data(whole.data()).root()) {}

  std::int64_t extent(int axis) const { return axes_[axis].extent; }

  void narrow(int axis, std::int64_t first, std::int64_t count, std::int64_t step = 1) {
    // An empty window stays where it is, since one step past the end of a reversed axis is before the buffer.
    first_.item += count > 0 ? first * axes_[axis].stride : 0;
    axes_[axis] = {count, axes_[axis].stride * (count > 1 ? step : 1)};
    is_strided_ |= axis > 0 || step != 1;
    has_start_ = true;
  }

  void permute(const std::vector<int> &order) {
    const std::vector<Axis> before = axes_;
    std::ranges::transform(order, axes_.begin(), [&](int axis) { return before[axis]; });
    is_strided_ = true;
  }

  void repeat(const std::vector<std::int64_t> &shape) {
    axes_.clear();
    for (const std::int64_t extent : shape)
      axes_.push_back({extent, 0});
    is_strided_ = true;
  }

  /// False if a new axis would span two old ones that are not evenly spaced. The shape has as many items.
  bool reshape(const std::vector<std::int64_t> &shape) {
    std::vector<Axis> runs = evenly_spaced_runs();
    axes_.resize(shape.size());
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      if (runs.back().extent == 1 && runs.size() > 1)
        runs.pop_back();
      Axis &run = runs.back();
      const std::int64_t divisor = std::max<std::int64_t>(shape[axis], 1);
      if (run.extent % divisor != 0)
        return false;
      axes_[axis] = {shape[axis], run.stride};
      run = {run.extent / divisor, run.stride * divisor};
    }
    is_strided_ = !is_contiguous();
    return true;
  }

  bool is_contiguous() const {
    const std::vector<Axis> runs = evenly_spaced_runs();
    return runs.size() == 1 && runs.front().stride == 1;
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

  /// As few axes as reach the same items in the same order, and at least one.
  std::vector<Axis> evenly_spaced_runs() const {
    std::vector<Axis> runs;
    for (const Axis &axis : axes_) {
      if (axis.extent == 0)
        return {{0, 1}};
      if (axis.extent == 1)
        continue;
      if (!runs.empty() && runs.back().stride == axis.extent * axis.stride)
        runs.back() = {runs.back().extent * axis.extent, axis.stride};
      else
        runs.push_back(axis);
    }
    return runs.empty() ? std::vector<Axis>{{1, 1}} : runs;
  }

  const ArrayData &owner_;
  const LayoutNode &sequence_;
  HostCursor first_{};
  std::vector<Axis> axes_;
  bool is_strided_;
  bool has_start_;
};

bool is_wrapper(Type type) { return type.rank() > 0 || is_option(type); }

/// `whole` with the outermost record or tuple in it replaced by the field at `path`.
LayoutNode only_field(const LayoutNode &whole, std::string_view path) {
  if (!is_wrapper(whole.type)) {
    // A name that came from a file may have dots of its own, so the longest match wins.
    for (std::size_t end = path.size(); end != std::string_view::npos; end = path.substr(0, end).rfind('.'))
      if (const int position = whole.type.find_field(path.substr(0, end)); position >= 0)
        return end == path.size() ? whole.children[position]
                                  : only_field(whole.children[position], path.substr(end + 1));
    throw Error(unknown_field(whole.type, path.substr(0, path.find('.'))));
  }
  LayoutNode node = whole;
  LayoutNode &inner = node.children.back();
  inner = only_field(whole.children.back(), path);
  node.type = wrapped_like(node.type, inner.type);
  if (is_option(node.type)) { // the other fields would come and go with this one
    node.fixed_presence = true;
    node.engage = nullptr;
    node.site = {};
  }
  return node;
}

void collect_leaves(const Array &array, const std::string &path, std::vector<Column> &leaves) {
  Type inner = array.type();
  while (is_wrapper(inner))
    inner = is_option(inner) ? payload_of(inner) : inner.element();
  if (inner.kind() == Kind::scalar || inner.kind() == Kind::opaque)
    leaves.push_back({path, array});
  for (const Field &field : inner.fields())
    collect_leaves(array.field(field.name), path.empty() ? field.name : path + "." + field.name, leaves);
}

/// `shape` with a -1 in it worked out.
std::vector<std::int64_t> shape_for(std::int64_t count, const std::vector<std::int64_t> &asked) {
  std::vector<std::int64_t> shape = asked;
  const auto product = [&] { return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, checked_product); };
  const auto open = std::ranges::find(shape, -1);
  if (open != shape.end())
    *open = 1;
  const bool is_valid = !shape.empty() && std::ranges::min(shape) >= 0;
  if (is_valid && open != shape.end() && product() > 0)
    *open = count / product();
  if (!is_valid || product() != count)
    fail(Fault::unequal_length,
         asked.empty() ? "a shape needs at least one axis"
                       : fmt::format("{} cannot take the shape {}", counted(count, "item"), fmt::join(asked, " x ")));
  return shape;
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

Array detail::instances_at(const Array &owner, const LayoutNode &node, const HostCursor &first, std::int64_t count) {
  Composer composer;
  LayoutNode items = composer.adopt(owner.data(), node);
  const LayoutNode *container = container_of(node);
  if (container->pointer)
    composer.anchor(items, first.origin);
  composer.shift(items, first.bytes);
  LayoutNode root = composer.list_of(std::move(items), count);
  root.start = composer.add(first.item);
  root.owns_items = container->owns_items && !container->pointer;
  return composer.finish(std::move(root));
}

Array detail::repeated(const Array &one, const std::vector<std::int64_t> &shape) {
  Window window(one);
  window.repeat(shape);
  return window.array();
}

bool detail::is_contiguous(const Array &array) {
  return array.layout_tree().strides.empty() || Window(array).is_contiguous();
}

Type detail::wrapped_like(Type wrapper, Type inner) {
  switch (wrapper.kind()) {
  case Kind::list: return Type::list(inner);
  case Kind::nd_array: return Type::nd_array(inner, wrapper.rank());
  case Kind::fixed_array: return Type::fixed_array(inner, wrapper.length());
  default: return Type::option(inner);
  }
}

void detail::expect_axis(Type type, int axis) {
  if (axis < 0 || axis >= type.rank())
    throw Error({.fault = Fault::out_of_range,
                 .reason = fmt::format("{} has no axis {}", type.text(), axis),
                 .index = axis,
                 .extent = type.rank()});
}

void detail::expect_index(std::int64_t index, std::int64_t extent) {
  if (index < 0 || index >= extent)
    refuse_index(fmt::format("index {}", index), index, extent);
}

std::int64_t Array::count() const {
  const Data data(*data_);
  std::int64_t count = 1;
  for (int axis = 0; axis < type().rank(); ++axis)
    count *= data.extent(data.layout(), data.root(), axis);
  return count;
}

Device Array::device() const { return main_space_of(*this).device(); }

Layout Array::layout() const { return rule_like(layout_tree()); }

Array Array::field(std::string_view path) const {
  return Window(*this).array_of(only_field(layout_tree().element(), path));
}

std::vector<Column> Array::leaves() const {
  std::vector<Column> all;
  collect_leaves(*this, "", all);
  return all;
}

Array Array::slice(std::int64_t begin, std::int64_t end, int axis) const { return slice(Slice{begin, end}, axis); }

Array Array::slice(const Slice &indices, int axis) const {
  expect_axis(type(), axis);
  Window window(*this);
  const auto [begin, given_end, step] = indices;
  const std::int64_t end = given_end.value_or(window.extent(axis));
  if (step == 0)
    fail(Fault::out_of_range, "a slice cannot have a step of 0");
  if (step < 0 && end < begin)
    fail(Fault::out_of_range, fmt::format("the slice {}..{} ends before it begins", begin, end),
         "a negative step walks a range down from its last index, so give the lower bound first");
  for (const std::int64_t bound : {begin, end})
    if (bound < 0 || bound > window.extent(axis))
      refuse_index(fmt::format("the slice {}..{}", begin, end), bound, window.extent(axis));
  const std::int64_t count = end > begin ? 1 + std::abs((end - begin - 1) / step) : 0;
  window.narrow(axis, step > 0 ? begin : end - 1, count, step);
  return window.array();
}

Array Array::reshape(const std::vector<std::int64_t> &shape) const {
  Window window(*this);
  if (!window.reshape(shape_for(count(), shape)))
    fail(Fault::bad_layout,
         fmt::format("these items are not evenly spaced, so no view of them has the shape {}", fmt::join(shape, " x ")),
         "make a contiguous copy first");
  return window.array();
}

Array Array::transpose(const std::vector<int> &axes) const {
  std::vector<int> reversed(type().rank());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  if (!axes.empty() && !std::ranges::is_permutation(axes, reversed))
    fail(Fault::out_of_range,
         fmt::format("the order {} does not name each axis of {} once", fmt::join(axes, ", "), type().text()));
  Window window(*this);
  window.permute(axes.empty() ? reversed : axes);
  return window.array();
}

Array Array::flatten() const {
  const LayoutNode &row = layout_tree().element();
  if (row.type.kind() != Kind::list)
    fail(Fault::type, fmt::format("{} is not a list of lists", type().text()), "reshape joins the axes of an array");
  if (row.form != Extents::end_offset || !is_contiguous(*this))
    fail(Fault::bad_layout, "the rows do not lie one after another, so no view holds their items",
         "make a contiguous copy first");
  const Data data(*data_);
  throw_all(check_structure(data, "array"));
  if (count() == 0)
    return instances_at(*this, row.element(), {}, 0);
  const Run rows{data.first(data.layout(), data.root()), 1, count()};
  const auto reader = reader_of(*data_, row);
  const std::int64_t begin = reader.read(row.start, rows[0]);
  return instances_at(*this, row.element(), {0, begin, 0}, reader.read(row.end, rows[rows.count - 1]) - begin);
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
