#include "kernels-ir/analysis/dependence.h"
#include "kernels-ir/passes/for_gpu.h"

namespace ravel::ir {
namespace {

bool is_worth_sharing(const Function &f, const Dependence &on_thread, const Op &row) {
  return !on_thread.are_fixed(row.extents()) ||
         Dependence(f, row).accesses_in(row.blocks[0]).scattered < on_thread.accesses_in(row.blocks[0]).scattered;
}

bool holds_row_to_share(const Function &f, const Op &outer) {
  if (outer.role != Role::plain || !f.contains(outer, Code::parallel))
    return false;
  const Dependence on_thread(f, outer);
  bool found = false;
  f.walk(outer.blocks[0],
         [&](Id, const Op &op) { found = found || (op.code == Code::parallel && is_worth_sharing(f, on_thread, op)); });
  return found;
}

bool search(const Function &f, const Block &block) {
  for (const Id id : block)
    for (const Block &inner : f[id].blocks)
      if (f[id].code == Code::parallel ? holds_row_to_share(f, f[id]) : search(f, inner))
        return true;
  return false;
}

} // namespace

bool has_rows_to_share(const Function &function) { return search(function, function.body); }

} // namespace ravel::ir
