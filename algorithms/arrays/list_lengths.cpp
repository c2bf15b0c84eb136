#include "algorithms/arrays/list_lengths.h"

#include "algorithms/arrays/nested.h"
#include "lib/memo.h"
#include "lib/views.h"

#include <ravel/math.h>

namespace ravel::algorithms {
namespace {

LayoutNode leaf_at(const Word &word) {
  LayoutNode leaf(word.type);
  leaf.site = word.site;
  return leaf;
}

/// Only the way down `route`, which ends in a tuple of a row's count and any extents that it stores.
LayoutNode only_lengths(std::span<const LayoutNode *const> route) {
  const LayoutNode &node = *route.front();
  if (route.size() == 1) {
    std::vector<LayoutNode> words{leaf_at(ArrayBuilder::count_of(node))};
    std::vector<Type> types{words.front().type};
    for (const Word &extent : node.extents)
      types.push_back(words.emplace_back(leaf_at(extent)).type);
    LayoutNode tuple(Type::tuple(types));
    tuple.children = std::move(words);
    return tuple;
  }
  const LayoutNode inner = only_lengths(route.subspan(1));
  if (node.type.rank() > 0) {
    LayoutNode array = node;
    array.type = wrapped_like(node.type, inner.type);
    array.children = {inner};
    return array;
  }
  const Field field{node.type.fields()[route[1] - node.children.data()].name, inner.type};
  const bool has_flag = is_option(node.type);
  LayoutNode record(has_flag ? Type::record({node.type.fields().front(), field}) : Type::record({field}));
  record.children = has_flag ? std::vector{node.presence(), inner} : std::vector{inner};
  return record;
}

Array lengths_in(const ArrayBuilder &builder, const LayoutNode &sequence) {
  static auto *const layouts = new Memo<const LayoutNode *, const LayoutNode *>;
  return builder.as(*layouts->get(&sequence, [&] { return &intern(only_lengths(route_to(sequence))); }));
}

void write_lengths(const Place &to, const Place &from) {
  const auto is_row = [](Type words, Type) { return words.kind() == Kind::tuple; };
  walk_beside(to, from, is_row, [](const Place &words, const Place &row) {
    const int stored_extents = static_cast<int>(words.type().fields().size()) - 1;
    Var count = row.size();
    for (int axis = 0; axis < stored_extents; ++axis) {
      words[axis + 1] = row.extent(axis);
      if (axis > 0)
        count *= row.extent(axis);
    }
    if (words[0].type() == Scalar::i32)
      assert_(count <= INT32_MAX, "a row has too many items for 32-bit offsets");
    words[0] = cast(words[0].type(), count);
  });
}

} // namespace

void shape_lists_like(ArrayBuilder &builder, std::span<const Argument> parts, int axis, std::int64_t first) {
  static const auto *const kernel = new Kernel("measure_lists", {"to", "from"}, [](const Value &to, const Value &from) {
    for_each_index(to, [&](Values at) { write_lengths(place_at(to, at), place_at(from, at)); });
  });
  for (const LayoutNode *sequence : builder.inner_sequences()) {
    const Array lengths = lengths_in(builder, *sequence);
    std::int64_t end = first;
    for (const Argument &part : parts) {
      const std::int64_t begin = std::exchange(end, end + shape_of_items(part, "concatenate")[axis]);
      (*kernel)(builder.device(), lengths.slice(begin, end, axis), part);
    }
    builder.settle(*sequence);
  }
}

void shape_lists_like(ArrayBuilder &builder, const Argument &items, const Argument &indices) {
  static const auto *const kernel =
      new Kernel("take", {"to", "items", "indices"}, [](const Value &to, const Value &from, const Value &chosen) {
        for_each_index(
            to, [&](Values at) { write_lengths(place_at(to, at), place_at(from[chosen[at[0]]], at.subspan(1))); });
      });
  for (const LayoutNode *sequence : builder.inner_sequences()) {
    (*kernel)(builder.device(), lengths_in(builder, *sequence), items, indices);
    builder.settle(*sequence);
  }
}

Array shaped_like(Device device, const Argument &like, Contents contents) {
  const std::vector<std::int64_t> shape = shape_of_items(like, "similar");
  ArrayBuilder builder(std::move(device), plan_like(like.layout_tree()), contents);
  builder.set_shape(shape);
  shape_lists_like(builder, {&like, 1});
  return std::move(builder).finish();
}

} // namespace ravel::algorithms
