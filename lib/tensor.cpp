#include "lib/tensor.h"

#include "lib/aggregate_type.h"
#include "lib/allocation.h"
#include "lib/borrow.h"
#include "lib/diagnostics.h"
#include "lib/memo.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace ravel::detail {
namespace {

/// All of a tensor that its layout depends on.
struct Form {
  const LayoutNode *item;
  std::int64_t unit; ///< the bytes that strides are counted in
  int rank;
  bool is_strided;
  bool read_only;

  auto operator<=>(const Form &) const = default;
};

/// The stride of an axis without a second item means nothing, and libraries leave anything there.
std::int64_t stride_of(const Tensor &tensor, std::size_t axis) {
  return tensor.shape[axis] > 1 ? tensor.strides[axis] : 0;
}

bool is_dense(const Tensor &tensor) {
  std::uint64_t bytes = tensor.item_bytes;
  bool fits = true;
  for (std::size_t axis = tensor.shape.size(); axis-- > 0; bytes *= tensor.shape[axis])
    fits &= tensor.shape[axis] == 1 || static_cast<std::uint64_t>(tensor.strides[axis]) == bytes;
  return fits || bytes == 0;
}

/// A launch finds items that coincide, but not those that share only some of their bytes.
void expect_items_apart(const Tensor &tensor) {
  std::vector<std::pair<Wide, std::int64_t>> axes;
  for (std::size_t axis = 0; axis < tensor.shape.size(); ++axis)
    if (const Wide stride = stride_of(tensor, axis); stride != 0)
      axes.emplace_back(std::max(stride, -stride), tensor.shape[axis]);
  std::ranges::sort(axes);
  Wide reach = tensor.item_bytes;
  for (const auto &[stride, extent] : axes) {
    if (stride < reach)
      fail(Fault::overlap, "the strides of a writable array let its items share bytes",
           "make it read-only, or copy it");
    reach += stride * (extent - 1);
  }
}

Form form_of(const Tensor &tensor, Spacing spacing) {
  if (tensor.shape.size() > max_rank)
    fail(Fault::too_large, fmt::format("an array has {} axes, and the limit is {}", tensor.shape.size(), max_rank));
  Form form{tensor.item, tensor.item_bytes, static_cast<int>(tensor.shape.size()), false, tensor.read_only};
  if (is_dense(tensor))
    return form;
  std::int64_t common = 0;
  for (std::size_t axis = 0; axis < tensor.shape.size(); ++axis)
    common = std::gcd(common, stride_of(tensor, axis));
  const bool is_column = spacing == Spacing::fixed && form.rank == 1 && tensor.strides[0] >= tensor.item_bytes;
  if (is_column || common % tensor.item_bytes != 0)
    form.unit = common;
  if (form.unit < tensor.item_bytes && !tensor.read_only)
    expect_items_apart(tensor);
  form.is_strided = !is_column;
  return form;
}

/// `word(i)` says where number `i` of the extents and strides is kept, and `slot` is that of the items.
template <class Locate> LayoutNode sequence_of(const Form &form, int slot, const Locate &word) {
  LayoutNode root(form.rank == 1 ? Type::list(form.item->type) : Type::nd_array(form.item->type, form.rank));
  for_each_node(root.children.emplace_back(*form.item), [&](LayoutNode &node) {
    if (!node.is_leaf())
      return;
    node.site = {.slot = slot, .offset = node.site.offset, .stride = form.unit};
    node.read_only = node.immutable = form.read_only;
  });
  for (int axis = 0; axis < form.rank; ++axis) {
    root.extents.push_back(word(axis));
    if (form.is_strided)
      root.strides.push_back(word(form.rank + axis));
  }
  return root;
}

/// The extents, and the strides if the form has any.
void write_axes(const Tensor &tensor, const Form &form, std::int64_t *words) {
  for (int axis = 0; axis < form.rank; ++axis) {
    words[axis] = tensor.shape[axis];
    if (form.is_strided)
      words[form.rank + axis] = stride_of(tensor, axis) / form.unit;
  }
}

/// Its slots are the lowest address, the index of the first item from there, and the axes.
const LayoutNode &array_layout(const Form &form) {
  static auto *const known = new Memo<Form, const LayoutNode *>;
  return *known->get(form, [&] {
    LayoutNode root = sequence_of(form, 0, [](int i) { return Word::in_slot(2 + i); });
    if (form.is_strided)
      root.start = Word::in_slot(1);
    return &intern(std::move(root));
  });
}

/// Like that of a `std::span` or a `View`.
const LayoutNode &container_layout(const Form &form) {
  static auto *const known = new Memo<Form, const LayoutNode *>;
  return *known->get(form, [&] {
    const auto stored = [](int i) { return Word{.source = Word::Source::stored, .site = {.offset = 8 * i}}; };
    LayoutNode root = sequence_of(form, -1, [&](int i) { return stored(1 + i); });
    root.pointer = stored(0);
    root.element_bytes = form.unit;
    return &intern(std::move(root));
  });
}

/// Rewrites the layout of items that lie `step` bytes apart in one buffer as that of a single item.
class ItemFinder {
public:
  bool gather(LayoutNode &node, std::int64_t step) {
    if (is_sequence(node.type) || is_option(node.type))
      return false;
    if (node.is_leaf()) {
      const Site site = std::exchange(node.site, {.offset = node.site.offset});
      read_only |= std::exchange(node.read_only, false);
      node.immutable = false;
      first = std::min(first, site.offset);
      return !node.bits && site.block == 0 && site.skipped == 0 && site.skipped_slot < 0 && site.stride == step &&
             std::exchange(slot, site.slot).value_or(site.slot) == site.slot;
    }
    if (node.type.kind() == Kind::fixed_array && node.element_bytes == 0)
      node.element_bytes = step /= std::max<std::int64_t>(node.type.length(), 1);
    return std::ranges::all_of(node.children, [&](LayoutNode &child) { return gather(child, step); });
  }

  std::optional<int> slot;
  std::int64_t first = INT64_MAX; ///< the lowest offset
  bool read_only = false;
};

/// From one item to the next, as its first leaf tells.
std::int64_t step_of(const LayoutNode &node) {
  if (node.children.empty())
    return node.site.stride;
  const bool is_split = node.type.kind() == Kind::fixed_array && node.element_bytes == 0;
  return step_of(node.children.front()) * (is_split ? node.type.length() : 1);
}

} // namespace

const LayoutNode &tensor_item(LayoutNode tree) { return intern(std::move(tree)); }

const LayoutNode &number_item(Type number) {
  static auto *const known = new Memo<const TypeNode *, const LayoutNode *>;
  return *known->get(&number.node(), [&] {
    LayoutNode node(number);
    for (const Field &part : number.fields())
      node.children.emplace_back(part.type).site.offset = part.name == "im" ? size_of(part.type.scalar()) : 0;
    return &intern(std::move(node));
  });
}

std::vector<std::int64_t> dense_strides(std::span<const std::int64_t> shape, std::int64_t item_bytes) {
  std::vector<std::int64_t> strides(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; item_bytes = checked_product(item_bytes, shape[axis]))
    strides[axis] = item_bytes;
  return strides;
}

Tensor as_column(Tensor tensor) {
  const auto refuse = [](std::size_t axis) {
    fail(Fault::bad_layout, fmt::format("the items of a column do not follow each other along axis {}", axis),
         "make a copy in row-major order");
  };
  const bool is_empty = std::ranges::count(tensor.shape, 0) > 0; // and so its strides mean nothing
  for (std::size_t axis = tensor.shape.size() - 1; axis > 0; --axis) {
    const std::int64_t length = tensor.shape[axis];
    LayoutNode row(Type::fixed_array(tensor.item->type, length));
    row.element_bytes = length > 1 && !is_empty ? tensor.strides[axis] : tensor.item_bytes;
    if (row.element_bytes < tensor.item_bytes)
      refuse(axis);
    tensor.item_bytes = length > 0 ? (length - 1) * row.element_bytes + tensor.item_bytes : 0;
    row.element_bytes = std::max<std::int64_t>(row.element_bytes, 1);
    row.children.push_back(*tensor.item);
    tensor.item = &intern(std::move(row));
  }
  if (tensor.shape.size() > 1 && tensor.shape[0] > 1 && !is_empty && tensor.strides[0] < tensor.item_bytes)
    refuse(0);
  tensor.shape = tensor.shape.first(1);
  tensor.strides = tensor.strides.first(1);
  return tensor;
}

Array array_over(const Tensor &tensor, MemorySpace &space, std::shared_ptr<void> owner, Spacing spacing) {
  const Form form = form_of(tensor, spacing);
  const std::size_t slots = 2 + form.rank * (form.is_strided ? 2 : 1);
  ArrayData array{&array_layout(form), std::vector<std::int64_t>(slots), std::vector<Buffer>(slots)};
  write_axes(tensor, form, &array.slots[2]);
  const ItemRange range =
      form.is_strided ? item_range(tensor.shape, std::span(array.slots).last(form.rank))
                      : ItemRange{0, std::accumulate(tensor.shape.begin(), tensor.shape.end(), 1L, checked_product)};
  if (tensor.address == 0 && range.count > 0)
    fail(Fault::bad_layout, "an array has elements but a null pointer");
  const std::int64_t bytes = range.count > 0 ? checked_product(range.count - 1, form.unit) + tensor.item_bytes : 0;
  array.slots[0] = tensor.address - range.before * form.unit;
  array.slots[1] = range.before;
  array.buffers[0] = {&space, std::move(owner), bytes};
  if (&space != &host_memory())
    expect_aligned(array);
  return as_array(std::move(array));
}

Argument TensorArgument::hold(const Tensor &tensor) {

  if (tensor.shape.empty())
    return Argument(words_[0]).redirected(*tensor.item, pointer_at(tensor.address), nullptr);
  const Form form = form_of(tensor, Spacing::variable);
  words_[0] = tensor.address;
  write_axes(tensor, form, &words_[1]);
  return Argument(words_[0]).redirected(container_layout(form), words_.data(), nullptr);
}

const LayoutNode &side_by_side(const std::vector<std::string> &names, std::span<const LayoutNode *const> parts,
                               std::int64_t spacing) {
  std::vector<LayoutNode> children;
  std::vector<Type> members;
  for (const LayoutNode *part : parts) {
    const std::int64_t offset = spacing * std::ssize(children);
    LayoutNode &child = children.emplace_back(*part);
    child.site.offset += offset;
    for (Word *word : child.words())
      word->site.offset += word->source == Word::Source::stored ? offset : 0;
    members.push_back(child.type);
  }
  LayoutNode whole(aggregate_type(names, members));
  whole.children = std::move(children);
  return intern(std::move(whole));
}

std::optional<ArrayAsTensor> ArrayAsTensor::of(const Array &array) {
  const Data data(array.data());
  const LayoutNode &root = data.layout();
  LayoutNode item = root.element();
  const std::int64_t step = step_of(item);
  ItemFinder finder;
  if (!finder.gather(item, step) || !finder.slot)
    return std::nullopt;
  for_each_node(item, [&](LayoutNode &node) { node.site.offset -= node.is_leaf() ? finder.first : 0; });

  const std::int64_t address = data.slot(*finder.slot) + finder.first + data.first(root, data.root()).item * step;
  ArrayAsTensor tensor{&intern(std::move(item)), step - finder.first, address, array.shape(), {}, finder.read_only};
  for (int axis = 0; axis < root.type.rank(); ++axis)
    tensor.strides.push_back(data.stride(root, data.root(), axis) * step);
  // The characters of a text stay together.
  while (tensor.item->type.kind() == Kind::fixed_array && tensor.item->type.element().kind() != Kind::opaque) {
    tensor.shape.push_back(tensor.item->type.length());
    tensor.strides.push_back(tensor.item->element_bytes);
    tensor.room = tensor.item->element_bytes;
    tensor.item = &intern(tensor.item->element());
  }
  return tensor;
}

} // namespace ravel::detail
