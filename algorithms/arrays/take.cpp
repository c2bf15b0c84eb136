#include "algorithms/arrays/list_lengths.h"
#include "algorithms/arrays/nested.h"
#include "lib/labels.h"
#include "lib/memo.h"
#include "lib/opaque_leaves.h"
#include "lib/presence.h"
#include "lib/views.h"

#include <ravel/array_ops.h>

#include <algorithm>
#include <numeric>

namespace ravel {

using namespace algorithms;

namespace {

void take_numbers(const ArrayBuilder &builder, const Argument &items, const Argument &indices) {
  static const auto *const kernel =
      new Kernel("take", {"to", "items", "indices"}, [](const Value &to, const Value &from, const Value &chosen) {
        for_each_index(to, [&](Values at) {
          walk_beside(
              place_at(to, at), place_at(from[chosen[at[0]]], at.subspan(1)),
              [](Type, Type part) { return part.is_plain(); }, [](const Place &a, const Place &b) { a = b; });
        });
      });
  static auto *const opened = new Memo<const LayoutNode *, const LayoutNode *>;
  const LayoutNode *layout = builder.plan().layout;
  (*kernel)(builder.device(), builder.as(*opened->get(layout, [&] { return &intern(with_open_options(*layout)); })),
            items, indices);
}

/// An argument with host copies of the `wanted` nodes that are on a GPU.
class Fetched {
public:
  Fetched(const Argument &argument, FunctionRef<bool(const LayoutNode &)> wanted) : data_(argument) {
    if (argument.array())
      data_ = Data(copy_.emplace(move_array(*argument.array(), host_memory(), wanted)));
  }
  Fetched(const Fetched &) = delete;
  Fetched &operator=(const Fetched &) = delete;

  const Data &data() const { return data_; }

private:
  std::optional<ArrayData> copy_;
  Data data_;
};

/// Opaque leaves are on the host, but the offsets and flags above them may not be.
bool leads_to_opaque(const LayoutNode &node) {
  return node.type.node().has_opaque || (is_option(node.parent->type) && node.parent->type.node().has_opaque);
}

/// Between two instances of one type whose lists are as long.
struct OpaqueCopy {
  Data from;
  Data to;

  void item(const LayoutNode &source, const HostCursor &at, const LayoutNode &target, const HostCursor &into) const {
    const Type type = source.type;
    if (!type.node().has_opaque || (is_option(type) && !is_present(from, source, at)))
      return;
    if (type.kind() == Kind::opaque)
      read_opaque(from, source, at, pointer_at(to.locate(target.site, into)));
    else if (type.kind() == Kind::fixed_array)
      for (std::int64_t k = 0; k < type.length(); ++k)
        item(source.element(), from.element(source, at, {&k, 1}), target.element(), to.element(target, into, {&k, 1}));
    else if (is_sequence(type))
      for (std::int64_t which = 0, runs = from.run_count(source, at); which < runs; ++which)
        run(source.element(), from.run(source, at, which), target.element(), to.run(target, into, which));
    else
      for (std::size_t i = 0; i < source.children.size(); ++i)
        item(source.children[i], at, target.children[i], into);
  }

  void run(const LayoutNode &source, const Run &items, const LayoutNode &target, const Run &into) const {
    for (std::int64_t i = 0; i < items.count; ++i)
      item(source, items[i], target, into[i]);
  }
};

std::int64_t index_at(const Data &list, std::int64_t position, std::int64_t extent) {
  const std::int64_t index =
      list.scalar_at(list.layout().element(), list.element(list.layout(), list.root(), {&position, 1}));
  expect_index(index, extent);
  return index;
}

/// For rows without items, where no kernel comes to use an index.
void check_indices(const Argument &indices, std::int64_t count, std::int64_t extent) {
  const Fetched chosen(indices, [](const LayoutNode &) { return true; });
  for (std::int64_t position = 0; position < count; ++position)
    index_at(chosen.data(), position, extent);
}

void take_opaque(const Argument &items, const Argument &indices, const Argument &result) {
  const Fetched chosen(indices, [](const LayoutNode &) { return true; });
  const Fetched source(items, &leads_to_opaque);
  const Fetched target(result, &leads_to_opaque);
  const OpaqueCopy copy{source.data(), target.data()};
  const LayoutNode &from = copy.from.layout();
  const LayoutNode &to = copy.to.layout();
  const std::int64_t extent = copy.from.extent(from, copy.from.root(), 0);
  std::vector<std::int64_t> at(from.type.rank());
  // The result is row-major, so its items are counted off.
  const std::vector<std::int64_t> shape = copy.to.shape(to, copy.to.root());
  const std::int64_t count = std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, checked_product);
  for (std::int64_t item = 0; item < count; ++item) {
    at.front() = item;
    for (std::size_t axis = at.size() - 1; axis > 0; --axis) {
      at[axis] = at.front() % shape[axis];
      at.front() /= shape[axis];
    }
    at.front() = index_at(chosen.data(), at.front(), extent);
    copy.item(from.element(), copy.from.element(from, copy.from.root(), at), to.element(), {0, item, 0});
  }
}

} // namespace

Array take(Device device, const Argument &items, const Argument &indices, const std::optional<Layout> &layout) {
  std::vector<std::int64_t> shape = shape_of_items(items, "take");
  const std::int64_t extent = std::exchange(shape.front(), count_integers(indices, "indices"));
  if (std::find(shape.begin() + 1, shape.end(), 0) != shape.end())
    check_indices(indices, shape.front(), extent);
  ArrayBuilder builder(device, layout ? plan_for(items.type(), *layout) : plan_like(items.layout_tree()));
  builder.set_shape(shape);
  shape_lists_like(builder, items, indices);
  take_numbers(builder, items, indices);
  Array result = std::move(builder).finish();
  if (items.type().node().has_opaque) {
    device.wait();
    take_opaque(items, indices, result);
  }
  return labelled_like(result, {&items, 1});
}

} // namespace ravel
