// A copy kernel has one argument, a tuple of the two sides. Their layouts are those of the pair, cut down to its
// leaves, which become unsigned integers: bits then arrive unchanged, and types of one shape share their code.

#include "jit/transfer/copy_kernel.h"

#include "jit/transfer/copy.h"
#include "lib/memo.h"

#include <ravel/kernel.h>
#include <ravel/math.h>
#include <ravel/parallel.h>

#include <algorithm>

namespace ravel::jit {
namespace {

enum class Loops : std::uint8_t {
  plain,
  tile_per_iteration, ///< on a CPU
  tile_per_block,     ///< on a GPU, where 16 x 16 threads in a row make one block
};

constexpr std::int64_t tile_side = 16;
constexpr std::int64_t most_unrolled = 16;

Value reversed_bytes(const Value &bits) {
  const int size = size_of(bits.type().scalar());
  Var result = bits;
  // Neighbouring bytes change places, then pairs of them, then halves.
  for (int width = 8; width < 8 * size; width *= 2) {
    const std::uint64_t every_other = ~std::uint64_t{0} / ((std::uint64_t{1} << width) + 1) >> (64 - 8 * size);
    const Value low(every_other);
    result = ((result & low) << width) | ((result >> width) & low);
  }
  return result;
}

Place element_at(const Place &array, Values indices) {
  return indices.empty() ? array : element_at(array[indices.front()], indices.subspan(1));
}

void move(const Place &from, const Place &to, bool swaps) {
  const Type type = to.type();
  if (type.kind() == Kind::scalar) {
    to = swaps ? reversed_bytes(from) : Value(from);
  } else if (is_sequence(type)) {
    // They differ only where a null has a row that is not empty.
    std::vector<Range> axes;
    axes.reserve(type.rank());
    for (int axis = 0; axis < type.rank(); ++axis)
      axes.emplace_back(from.type().rank() == 1 ? min(from.size(), to.size()) : from.extent(axis));
    parallel(axes, [&](Values at) { move(element_at(from, at), element_at(to, at), swaps); });
  } else if (type.kind() == Kind::fixed_array && type.length() > most_unrolled) {
    for_(type.length(), [&](const Value &k) { move(from[k], to[k], swaps); });
  } else {
    for (std::int64_t k = 0; k < part_count(type); ++k)
      move(from[k], to[k], swaps);
  }
}

void trace_copy(const Place &from, const Place &to, Loops loops, bool swaps) {
  const int rank = to.type().rank();
  const auto move_item = [&](Values at) { move(element_at(from, at), element_at(to, at), swaps); };
  std::vector<Range> axes;
  for (int axis = 0; axis < rank; ++axis) {
    const bool is_tiled = loops != Loops::plain && axis >= rank - 2;
    axes.emplace_back(is_tiled ? (to.extent(axis) + (tile_side - 1)) / tile_side : to.extent(axis));
  }
  if (loops == Loops::plain)
    return parallel(axes, [&](Values at) { move_item(at); });

  if (loops == Loops::tile_per_block)
    for (int axis = 0; axis < 2; ++axis)
      axes.emplace_back(tile_side);
  parallel(axes, [&](Values at) {
    const Value top = at[rank - 2] * tile_side;
    const Value left = at[rank - 1] * tile_side;
    const Value bottom = min(top + tile_side, to.extent(rank - 2));
    const Value right = min(left + tile_side, to.extent(rank - 1));
    const auto move_at = [&](const Value &row, const Value &column) {
      std::vector<Value> indices(at.begin(), at.begin() + rank - 2);
      indices.push_back(row);
      indices.push_back(column);
      move_item(indices);
    };
    if (loops == Loops::tile_per_iteration)
      return for_(range(top, bottom), [&](const Value &row) {
        for_(range(left, right), [&](const Value &column) { move_at(row, column); });
      });
    const Value row = top + at[rank];
    const Value column = left + at[rank + 1];
    if_((row < bottom) & (column < right), [&] { move_at(row, column); });
  });
}

const Kernel &kernel_for(Loops loops, bool swaps) {
  static auto *const known = new Memo<std::pair<Loops, bool>, Kernel>;
  return known->get({loops, swaps}, [&] {
    const auto body = [loops, swaps](Values sides) -> std::optional<Value> {
      trace_copy(sides[0][0], sides[0][1], loops, swaps);
      return std::nullopt;
    };
    const Vectorize vectorize = loops == Loops::plain ? Vectorize::automatic : Vectorize::never;
    return Kernel("copy", {"sides"}, KernelBody{body, false, Here::current()},
                  {.bounds_checks = false, .vectorize = vectorize});
  });
}

/// What of a box is compiled in.
struct BoxForm {
  int rank;
  Both<bool> has_unit_step;
  /// The first item goes into the base addresses, which leaves the vectorizer an index that starts at 0.
  Both<bool> starts_at_base;
  /// Leaves of 8 bytes go as two halves. The vectorizer stores the fields of one size together, and structs are
  /// written faster by whole registers than in one masked pass for each size.
  bool halves_long_leaves;

  auto operator<=>(const BoxForm &) const = default;
};

/// The kernel's argument. Its slots are the extents, each side's start and steps, and then the bases.
class Sides {
public:
  Sides(const Pair &pair, const BoxForm &form) : form_(form) {
    std::vector<LayoutNode> sides;
    for (const Side side : {source, target}) {
      LayoutNode items = mirror(pair, side, {});
      LayoutNode &array = sides.emplace_back(Type::nd_array(items.type, form.rank));
      array.children.push_back(std::move(items));
      array.owns_items = true;
      if (!form.starts_at_base[side])
        array.start = Word::in_slot(start_slot(side));
      for (int axis = 0; axis < form.rank; ++axis) {
        array.extents.push_back(Word::in_slot(axis));
        const bool is_unit = axis == form.rank - 1 && form.has_unit_step[side];
        array.strides.push_back(is_unit ? Word{.value = 1} : Word::in_slot(start_slot(side) + 1 + axis));
      }
    }
    layout_ = &intern(tuple_of(std::move(sides)));
  }

  /// `reach` has the items of each side from the one at its bases on.
  ArrayData bind(const Transfer &transfer, const ItemBox &box, const Both<Stretch> &reach) const {
    const std::size_t count = first_base() + bases_.size();
    ArrayData array{layout_, std::vector<std::int64_t>(count), std::vector<Buffer>(count, Buffer())};
    for (const Side side : {source, target}) {
      array.slots[start_slot(side)] = box.first[side].item - reach[side].begin;
      for (int axis = 0; axis < box.rank; ++axis) {
        array.slots[axis] = box.storage[axis].extent;
        array.slots[start_slot(side) + 1 + axis] = box.storage[axis].step[side];
      }
    }
    const Both<bool> is_on_host{transfer.is_on_host(source), transfer.is_on_host(target)};
    for (std::size_t i = 0; i < bases_.size(); ++i) {
      const auto &[side, site, owner, spare_entries] = bases_[i];
      const Data &data = transfer.data[side];
      const HostCursor &first = box.first[side];
      array.slots[first_base() + i] = data.locate(
          site, owner.list ? HostCursor{} : HostCursor{first.origin, reach[side].begin * owner.per_item, first.bytes});
      if (is_on_host[side])
        continue;
      // Streams are ordered by the bytes that their work may touch.
      const std::int64_t items = owner.list ? data.read(owner.list->item_count, first) : reach[side].size();
      const std::int64_t entries = items * owner.per_item + spare_entries;
      array.buffers[first_base() + i] = {&transfer.spaces[side]->home(), nullptr,
                                         site.block == 0 ? entries * site.stride
                                                         : divide_up(entries, site.block) * site.block_stride};
    }
    return array;
  }

private:
  /// The items that some sites have entries for.
  struct Owner {
    const LayoutNode *list = nullptr; ///< null for those of the box
    std::int64_t per_item = 1;
  };

  struct Base {
    Side side;
    Site site;
    Owner owner;
    std::int64_t spare_entries = 0;
  };

  int start_slot(Side side) const { return form_.rank + side * (1 + form_.rank); }
  int first_base() const { return form_.rank + 2 * (1 + form_.rank); }

  static LayoutNode tuple_of(std::vector<LayoutNode> members) {
    std::vector<Type> types;
    types.reserve(members.size());
    for (const LayoutNode &member : members)
      types.push_back(member.type);
    LayoutNode node(Type::tuple(types));
    node.children = std::move(members);
    return node;
  }

  Site rebased(Site site, Side side, const Owner &owner, std::int64_t spare_entries = 0) {
    if (site.slot < 0 && owner.list)
      return site;
    const Site base{site.slot, 0, site.block == 0 ? site.stride : 0, site.block, site.block_stride};
    const auto [entry, is_new] =
        numbers_.try_emplace({side, site.slot, base.stride, owner.per_item}, static_cast<int>(bases_.size()));
    if (is_new)
      bases_.push_back({side, base, owner});
    std::int64_t &spare = bases_[entry->second].spare_entries;
    spare = std::max(spare, spare_entries + site.skipped);
    site.slot = first_base() + entry->second;
    return site;
  }

  LayoutNode mirror(const Pair &pair, Side side, const Owner &owner) {
    const LayoutNode &node = *pair.nodes[side];
    if (node.is_leaf() && form_.halves_long_leaves && size_of(node.type.scalar()) == 8) {
      std::vector<LayoutNode> halves(2, LayoutNode(Scalar::u32));
      halves[0].site = halves[1].site = rebased(node.site, side, owner);
      halves[1].site.offset += 4;
      return tuple_of(std::move(halves));
    }
    if (node.is_leaf()) {
      LayoutNode leaf(with_size(size_of(node.type.scalar()), [](auto bits) { return scalar_of<decltype(bits)>(); }));
      leaf.site = rebased(node.site, side, owner);
      return leaf;
    }
    if (node.type.rank() == 0) {
      std::vector<LayoutNode> fields;
      fields.reserve(pair.children.size());
      for (const Pair &field : pair.children)
        fields.push_back(mirror(field, side, owner));
      return tuple_of(std::move(fields));
    }
    const bool is_fixed = node.type.kind() == Kind::fixed_array;
    const Owner inner = is_fixed
                            ? Owner{owner.list, owner.per_item * (node.element_bytes == 0 ? node.type.length() : 1)}
                            : Owner{&node};
    LayoutNode element = mirror(pair.children.front(), side, inner);
    LayoutNode array = node;
    array.type = is_fixed                         ? Type::fixed_array(element.type, node.type.length())
                 : node.type.kind() == Kind::list ? Type::list(element.type)
                                                  : Type::nd_array(element.type, node.type.rank());
    array.children.clear();
    array.children.push_back(std::move(element));
    if (is_fixed)
      return array;
    // The copy has been checked for overlap and bad offsets as a whole, so the launch need not look again.
    array.owns_items = true;
    array.resize = nullptr;
    array.item_count = {};
    if (array.pointer)
      array.site = rebased(array.site, side, owner);
    for (Word *word : array.words())
      if (word->source == Word::Source::stored)
        word->site = rebased(word->site, side, owner, 1);
    return array;
  }

  BoxForm form_;
  const LayoutNode *layout_ = nullptr;
  std::vector<Base> bases_;
  std::map<std::tuple<Side, int, std::int64_t, std::int64_t>, int> numbers_;
};

} // namespace

void copy_by_kernel(const Transfer &transfer, const Pair &pair, const ItemBox &given) {
  ItemBox box = given;
  Loops loops = Loops::plain;
  if (const std::optional<int> crossed = crossed_axis(box); crossed && !pair.has_sequence) {
    std::swap(box.storage[*crossed], box.storage[box.rank - 2]);
    loops = transfer.is_on_host(target) ? Loops::tile_per_iteration : Loops::tile_per_block;
  }
  const Route &route = route_of(pair);
  BoxForm form{box.rank,
               {},
               {},
               route.fills_mixed_structs && transfer.is_on_host(target) && !transfer.swap_bytes &&
                   loops == Loops::plain};
  Both<Stretch> reach{box.hull(source), box.hull(target)};
  for (const Side side : {source, target}) {
    form.has_unit_step[side] = box.last().step[side] == 1;
    reach[side].begin -= route.block[side] == 0 ? 0 : reach[side].begin % route.block[side];
    form.starts_at_base[side] = box.first[side].item == reach[side].begin;
  }
  static auto *const known = new Memo<std::pair<const Pair *, BoxForm>, Sides>;
  const ArrayData sides = known->get({&pair, form}, [&] { return Sides(pair, form); }).bind(transfer, box, reach);
  const Argument argument = argument_for(sides);
  const Device device =
      transfer.is_on_host(target) ? cpu({.threads = transfer.options.threads}) : transfer.spaces[target]->device();
  kernel_for(loops, transfer.swap_bytes).launch(device, {&argument, 1});
}

} // namespace ravel::jit
