#include "script/generators.h"

#include "lib/allocation.h"
#include "lib/diagnostics.h"

#include <ravel/random.h>

#include <fmt/format.h>

#include <random>

namespace ravel::script {

using namespace detail;

namespace {

void choose_lengths(const LayoutNode &node, std::int64_t instances, std::mt19937_64 &random, Census &census) {
  constexpr std::int64_t most_rows = std::int64_t{1} << 28;
  if (node.type.kind() == Kind::fixed_array)
    instances = checked_product(instances, node.type.length());
  if (is_sequence(node.type)) {
    if (instances > most_rows)
      fail(Fault::too_large, fmt::format("random data of more than {} rows", most_rows));
    Rows &rows = census[node.number];
    for (std::int64_t row = 0; row < instances; ++row) {
      std::int64_t items = 1;
      for (int axis = 0; axis < node.type.rank(); ++axis)
        items = checked_product(items, rows.extents.emplace_back(random() % 8));
      rows.items += items;
    }
    instances = rows.items;
  }
  for (const LayoutNode &child : node.children)
    choose_lengths(child, instances, random, census);
}

} // namespace

Array integer_range(std::int64_t begin, std::int64_t end) {
  const auto count = static_cast<std::int64_t>(std::clamp<Wide>(Wide{end} - begin, 0, highest(Scalar::i64)));
  const Array array = zeros(cpu(), Scalar::i64, {count});
  const Data data(array.data());
  data.for_each_element(data.layout(), data.root(), [&](const HostCursor &at) {
    store_word(data.locate(data.layout().element().site, at), Scalar::i64, begin++);
  });
  return array;
}

Array random_array(Type element, std::int64_t count, std::uint64_t seed) {
  if (element.is_plain())
    return ravel::random(cpu(), element, {count}, seed);
  const Plan plan = plan_layout(array_type(element, {count}), Layout::soa());
  std::mt19937_64 random(seed);
  Census census = census_of_shape(plan, {count});
  choose_lengths(plan.layout->element(), count, random, census);
  const Array array = as_array(allocate_array(plan, census));
  for (const BufferPlan &buffer : plan.buffers)
    if (const LayoutNode &leaf = find_node(*plan.layout, buffer.node); leaf.type.kind() == Kind::scalar) {
      const Scalar type = leaf.type.scalar();
      const std::int64_t entries = buffer_bytes(buffer, census) / size_of(type);
      Array column = wrap(type, Layout::soa(), {pointer_at(array.data().slots[buffer.slot])}, {entries});
      copy(ravel::random(cpu(), type, {entries}, random()), column);
    }
  return array;
}

} // namespace ravel::script
