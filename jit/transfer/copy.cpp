// ravel::copy and ravel::to: what they check before anything is written, and which leaves go between which memories.

#include "jit/transfer/copy.h"

#include "jit/transfer/raw_pointers.h"
#include "jit/transfer/transfer.h"
#include "lib/diagnostics.h"
#include "lib/labels.h"
#include "lib/leaf_copy.h"
#include "lib/memo.h"
#include "lib/on_host.h"
#include "lib/overlap.h"

#include <fmt/format.h>

#include <algorithm>

namespace ravel {
namespace jit {
namespace {

/// The offsets of this many items at a time come to the host, to be compared or to find opaque leaves by.
constexpr std::int64_t items_per_image = 1 << 19;
/// An array up to this size is arranged on the host and uploaded as it is, so that no kernel is compiled for it.
constexpr std::int64_t small_array = 256 << 10;

/// What can be checked of a pair without its data. It is remembered only if there is nothing to refuse.
class Checked {
public:
  explicit Checked(const Pair &pair) : uses_(uses_of(pair)), overlaps_(uses_) {}

  /// Whether writing the target could change the source. It throws if the target has two elements at one address.
  bool share_memory(const Both<Data> &data) const {
    const std::vector<Overlap> found = overlaps_.find(data);
    for (const Overlap &overlap : found)
      if (uses_[overlap.first].argument == target && uses_[overlap.second].argument == target && !overlap.very_same)
        throw Error({.fault = Fault::overlap,
                     .reason = "has elements that share memory, so a copy into it would lose some",
                     .path = "to" + uses_[overlap.first].leaf->path});
    return !found.empty();
  }

private:
  static std::vector<LeafUse> uses_of(const Pair &root) {
    std::vector<LeafUse> uses;
    for (const Side side : {target, source})
      for_each_pair(root, [&](const Pair &pair) {
        const LayoutNode &node = *pair.nodes[side];
        if (side == target && node.read_only)
          throw Error(not_writable(node, "to" + node.path));
        if (side == target && node.type.kind() == Kind::opaque && !node.type.node().object.assign)
          throw Error({.fault = Fault::unsupported,
                       .reason = fmt::format("is {}, which cannot be copied", node.type.text()),
                       .path = "to" + node.path,
                       .other_path = "from" + pair.nodes[source]->path});
        if (node.is_leaf() || has_borrowed_offsets(node))
          uses.push_back({side, &node, side == target && node.is_leaf()});
      });
    return uses;
  }

  std::vector<LeafUse> uses_;
  OverlapCheck overlaps_;
};

/// A copy between two arguments, whose leaves may each be anywhere.
class Copy {
public:
  Copy(const Argument &from, const Argument &to, bool uses_gpu, const CopyOptions &options, bool swap_bytes = false)
      : on_host_{{Data(from), Data(to)}, {&host_memory(), &host_memory()}, options, swap_bytes}, uses_gpu_(uses_gpu) {}

  const Both<Data> &data() const { return on_host_.data; }

  void match(const Pair &root, bool resize) const {
    for_each_outer_sequence(root, [&](const Pair &sequence) { match_extents(sequence, data(), resize); });
    if (is_sequence(root.type()) && std::ranges::none_of(root.children, &Pair::has_structure))
      return;
    for_each_box(root, data(), [&](const Pair &pair, const ItemBox &box) {
      if (pair.has_structure)
        with_structure(pair, box, [&](const Transfer &readable, const ItemBox &part) {
          match_lengths(pair, readable.data, part, resize);
        });
    });
  }

  /// `stream` takes the work on its own GPU.
  void run(const Pair &root, MemorySpace &stream = host_memory()) const {
    if (!uses_gpu_)
      return move_all(on_host_, root);
    std::vector<Both<MemorySpace *>> routes;
    for_each_pair(root, [&](const Pair &pair) {
      if (pair.is_leaf() && std::ranges::find(routes, spaces_of(pair)) == routes.end())
        routes.push_back(spaces_of(pair));
    });
    for (const Both<MemorySpace *> &spaces : routes) {
      const Pair &leaves = *select(root, [&](const Pair &pair) { return pair.is_leaf() && spaces_of(pair) == spaces; });
      Transfer transfer = on_host_;
      for (const Side side : {source, target})
        transfer.spaces[side] = spaces[side] == &stream.home() ? &stream : spaces[side];
      if (spaces != on_host_.spaces)
        move_all(transfer, leaves);
      else
        for_each_box(leaves, data(), [&](const Pair &pair, const ItemBox &box) {
          with_structure(pair, box,
                         [&](const Transfer &readable, const ItemBox &part) { move_items(readable, pair, part); });
        });
    }
  }

private:
  Both<MemorySpace *> spaces_of(const Pair &leaf) const {
    return {&data()[source].space_of(leaf.nodes[source]->site), &data()[target].space_of(leaf.nodes[target]->site)};
  }

  /// Visits parts of the box, with data whose lengths and nulls the host can read.
  void with_structure(const Pair &pair, const ItemBox &box,
                      FunctionRef<void(const Transfer &, const ItemBox &)> visit) const {
    if (!uses_gpu_)
      return visit(on_host_, box);
    for_each_part(box, items_per_image, [&](const ItemBox &part) {
      Both<HostImage> images{HostImage(data()[source]), HostImage(data()[target])};
      Transfer readable = on_host_;
      for (const Side side : {source, target}) {
        images[side].fetch(pair, side, part, HostImage::Content::structure);
        readable.data[side] = images[side].data();
      }
      visit(readable, part);
    });
  }

  Transfer on_host_;
  bool uses_gpu_;
};

/// `space` is the main one of that side.
void expect_usable(const Argument &side, const MemorySpace &space, const char *name) {
  if (!side.layout_tree().needs_structure_check)
    return;
  expect_host_pointers(Data(side), name);
  expect_sound(Data(side), &space != &host_memory(), name);
}

/// A copy that stays on one GPU is queued like a launch. Any other reads its source, and so reports its failures.
void prepare_source(const Argument &from, const MemorySpace &space, const MemorySpace &destination) {
  if (&space != &destination && &space != &host_memory())
    wait_for_writers(from);
  expect_usable(from, space, "from");
}

using Wanted = FunctionRef<bool(const LayoutNode &)>;

void copy_data(const Argument &from, const Argument &to, const Wanted *wanted, bool resize, const CopyOptions &options,
               bool swap_bytes) {
  if (to.is_read_only())
    throw Error({.fault = Fault::read_only, .reason = "is const", .path = "to"});
  expect_valid(options);
  const auto pair_with = [&](const LayoutNode &given) {
    const Pair &all = pair_up(given, to.layout_tree());
    return wanted ? select(all, [&](const Pair &part) { return part.is_leaf() && (*wanted)(*part.nodes[target]); })
                  : &all;
  };
  const Pair *pair = pair_with(from.layout_tree());
  if (!pair)
    return;
  static auto *const known = new Memo<const Pair *, Checked>;
  const Checked &checked = known->get(pair, [&] { return Checked(*pair); });
  MemorySpace &space = main_space_of(from);
  const MemorySpace &destination = main_space_of(to);
  prepare_source(from, space, destination);
  expect_usable(to, destination, "to");

  const bool uses_gpu = &space != &destination || &space != &host_memory();
  const Copy copy(from, to, uses_gpu, options, swap_bytes);
  copy.match(*pair, resize);
  if (!checked.share_memory(copy.data()))
    return copy.run(*pair);
  const ArrayData before =
      duplicate(from, Layout::soa(), &space == &host_memory() ? cpu({.threads = options.threads}) : space.device());
  Copy(argument_for(before), to, uses_gpu, options, swap_bytes).run(*pair_with(*before.layout));
}

std::int64_t bytes_of(const Plan &plan, const Census &census) {
  std::int64_t bytes = 0;
  for (const BufferPlan &buffer : plan.buffers)
    bytes += std::min(buffer_bytes(buffer, census), small_array + 1);
  return bytes;
}

} // namespace

void expect_valid(const CopyOptions &options) {
  if (options.threads < 0)
    fail(Fault::no_device, fmt::format("a copy cannot have {} threads", options.threads), "0 means all of them");
}

void copy_leaves(const Argument &from, const Argument &to, Wanted wanted, bool resize) {
  copy_data(from, to, &wanted, resize, {}, false);
}

void copy_swapping(const Argument &from, const Argument &to, const CopyOptions &options, bool swap_bytes) {
  copy_data(from, to, nullptr, false, options, swap_bytes);
}

ArrayData duplicate(const Argument &from, const Layout &layout, const Device &device) {
  const Plan &plan = plan_for(from.type(), layout);
  const Pair &all = pair_up(from.layout_tree(), *plan.layout);
  const MemorySpace &origin = main_space_of(from);
  prepare_source(from, origin, device.memory());
  const bool is_on_gpu = &origin != &host_memory();
  HostImage lengths{Data(from)};
  if (is_on_gpu && std::ranges::any_of(all.children, &Pair::has_sequence))
    lengths.fetch(HostImage::Content::structure);
  const Census census = count_all(all, lengths.data());

  const bool is_arranged_on_host = !is_on_gpu && (!device.is_gpu() || bytes_of(plan, census) <= small_array);
  MemorySpace &space = is_arranged_on_host ? host_memory() : device.stream();
  ArrayData array = allocate_unwritten(plan, census, space);
  if (device.is_gpu())
    expect_aligned(array);
  const CopyOptions options{.threads = device.threads()};
  const Transfer filling{{lengths.data(), Data(array)}, {&host_memory(), &space}, options};
  if (is_arranged_on_host) {
    fill_all(filling, all);
    if (device.is_gpu())
      return move_array(array, device.stream());
    return array;
  }
  // Leaves that go from the host to the GPU travel with the lengths.
  const auto goes_first = [&](const Pair &part) {
    return !part.is_leaf() || (!is_on_gpu && part.type().kind() == Kind::scalar);
  };
  if (const Pair *first = select(all, goes_first))
    fill_all(filling, *first);
  if (const Pair *rest = select(all, [&](const Pair &part) { return !goes_first(part); }))
    Copy(from, argument_for(array), true, options).run(*rest, space);
  return array;
}

} // namespace jit

Array to(Device device, const Argument &from, const Layout &layout) {
  if (!detail::is_sequence(from.type()))
    detail::fail(Fault::type, fmt::format("an Array is a list or an N-d array, and {} is neither", from.type().text()),
                 "pass a container such as std::vector or std::span, or use ravel::columns on a struct of columns");
  return detail::labelled_like(detail::as_array(jit::duplicate(from, layout, device)), {&from, 1});
}

void copy(const Argument &from, const Argument &to) { copy(from, to, {}); }

void copy(const Argument &from, const Argument &to, const CopyOptions &options) {
  jit::copy_swapping(from, to, options, false);
}

void detail::copy_resizing(const Argument &from, const Argument &to) {
  jit::copy_data(from, to, nullptr, true, {}, false);
}

} // namespace ravel
