// Arrays that own their memory, and copies between any two pieces of data.

#include "lib/allocation.h"
#include "lib/diagnostics.h"
#include "lib/leaf_copy.h"
#include "lib/on_host.h"
#include "lib/overlap.h"

#include <ravel/array.h>

#include <fmt/format.h>

#include <algorithm>

namespace ravel {

using namespace detail;

namespace {

LeafCopy every_leaf(const LayoutNode &from, const LayoutNode &to) {
  return {from, to, [](const LayoutNode &) { return true; }};
}

ArrayData copy_on_host(const Data &source, const Layout &layout) {
  const Plan plan = plan_layout(source.layout().type, layout);
  ArrayData array = allocate_array(plan, take_census(source, plan));
  every_leaf(source.layout(), *plan.layout).run(source, Data(array));
  return array;
}

Array finish_on(Device device, const ArrayData &on_host) {
  if (device.is_gpu())
    expect_aligned(on_host);
  return Array(std::make_shared<ArrayData>(move_array(on_host, device.memory())));
}

void expect_writable(const Argument &to) {
  for_each_node(to.layout_tree(), [&](const LayoutNode &node) {
    if (node.read_only || to.is_read_only())
      throw Error({.fault = Fault::read_only, .reason = "is const", .path = "to" + node.path});
  });
}

/// Whether writing `to` could change `from`. It throws if `to` has two elements at one address.
bool share_memory(const Data &from, const Data &to) {
  std::vector<LeafUse> uses;
  for (const int side : {0, 1})
    for_each_node((side == 0 ? from : to).layout(), [&](const LayoutNode &node) {
      if (node.is_leaf() || has_borrowed_offsets(node))
        uses.push_back({side, &node, side == 1 && node.is_leaf()});
    });
  const std::vector<Overlap> overlaps = OverlapCheck(uses).find(std::array{from, to});
  for (const Overlap &overlap : overlaps)
    if (uses[overlap.first].argument == 1 && uses[overlap.second].argument == 1 && !overlap.very_same)
      throw Error({.fault = Fault::overlap,
                   .reason = "has elements that share memory, so a copy into it would lose some",
                   .path = "to" + uses[overlap.first].leaf->path});
  return !overlaps.empty();
}

void copy_data(const Argument &from, const Argument &to, bool resize) {
  expect_writable(to);
  const LeafCopy leaves = every_leaf(from.layout_tree(), to.layout_tree());
  const OnHost source(from, "from");
  const OnHost target(to, "to");
  leaves.match_lengths(source.data(), target.data(), resize);
  if (share_memory(source.data(), target.data())) {
    const ArrayData before = copy_on_host(source.data(), Layout::soa());
    every_leaf(*before.layout, to.layout_tree()).run(Data(before), target.data());
  } else {
    leaves.run(source.data(), target.data());
  }
  target.upload_changes();
}

} // namespace

Array::Array(std::shared_ptr<const ArrayData> data) : data_(std::move(data)) {}

Type Array::type() const { return data_->layout->type; }
const LayoutNode &Array::layout_tree() const { return *data_->layout; }
std::int64_t Array::size() const { return shape().front(); }

std::vector<std::int64_t> Array::shape() const {
  const Data data(*data_);
  return data.shape(data.layout(), data.root());
}

bool Array::is_on(Device device) const {
  bool all = true;
  for_each_node(*data_->layout, [&](const LayoutNode &node) {
    all &= node.type.kind() != Kind::scalar || &Data(*data_).space_of(node.site) == &device.memory();
  });
  return all;
}

Array to(Device device, const Argument &from, const Layout &layout) {
  if (!is_sequence(from.type()))
    fail(Fault::type, fmt::format("an Array is a list or an N-d array, and {} is neither", from.type().text()),
         "pass a container such as std::vector or std::span, or use ravel::columns on a struct of columns");
  return finish_on(device, copy_on_host(OnHost(from, "from").data(), layout));
}

void copy(const Argument &from, const Argument &to) { copy_data(from, to, false); }

void detail::copy_resizing(const Argument &from, const Argument &to) { copy_data(from, to, true); }

} // namespace ravel
