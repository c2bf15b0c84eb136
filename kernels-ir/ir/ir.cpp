#include "kernels-ir/ir/ir.h"

#include <algorithm>

namespace ravel::ir {
namespace {

template <class Test> bool any_directly_inside(const Op &op, const Test &test) {
  return std::ranges::any_of(op.blocks, [&](const Block &block) { return std::ranges::any_of(block, test); });
}

} // namespace

int Function::most_threads(const Op &threads) const {
  std::int64_t count = 1;
  for (const Id extent : threads.extents())
    count *= constant(extent).value_or(most_threads_in_block);
  return static_cast<int>(std::min<std::int64_t>(count, most_threads_in_block));
}

bool Function::contains(const Op &op, Code code) const {
  return any_directly_inside(op, [&](Id id) { return ops[id].code == code || contains(ops[id], code); });
}

bool Function::exits(const Op &op, int loops_inside) const {
  if (op.nature() == Nature::exit)
    return op.value >= loops_inside;
  return any_directly_inside(op, [&](Id id) { return exits(ops[id], loops_inside + (op.is_loop() ? 1 : 0)); });
}

bool Function::leaves_early(const Op &loop) const {
  return any_directly_inside(loop, [&](Id id) { return exits(ops[id]); });
}

} // namespace ravel::ir
