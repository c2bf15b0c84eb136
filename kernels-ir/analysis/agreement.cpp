#include "kernels-ir/analysis/agreement.h"

#include "lib/diagnostics.h"

#include <algorithm>

namespace ravel::ir {

Agreement::Agreement(const Function &function, const Op &threads)
    : f_(function), threads_(threads), values_(f_.ops.size()), control_(f_.ops.size()), owners_(f_.ops.size(), no_op),
      in_grid_(f_.ops.size()), once_(f_.ops.size()) {
  // Agreement only ever narrows, so this settles.
  do {
    changed_ = false;
    loops_ = {{no_op, Among::block}};
    visit(threads.blocks[0], no_op, Among::block);
  } while (changed_);

  f_.walk(threads.blocks[0], [&](Id id, const Op &op) {
    if (op.code == Code::barrier && control_[id] != Among::block)
      fail_at(op.where, Fault::race,
              "a barrier stands under a condition that may differ between the threads of a block",
              "take it out of the branch or loop, and let no thread leave before it: guard the work instead");
    if (op.is_warp_operation() && control_[id] == Among::thread)
      fail_at(op.where, Fault::race, "a shuffle or vote stands under a condition that may differ within a warp",
              "take it out of the branch or loop, or branch on warp_index or on a vote");
  });
  find_once();
}

void Agreement::raise(Id id, Among level) {
  changed_ |= level > values_[id];
  values_[id] = std::max(values_[id], level);
}

void Agreement::visit(const Block &block, Id owner, Among control) {
  for (const Id id : block) {
    const Op &op = f_[id];
    owners_[id] = owner;
    in_grid_[id] = true;
    control_[id] = control;
    // The order of an inner parallel loop is each thread's own business.
    const Among inside =
        op.code == Code::parallel || op.code == Code::reduction ? Among::thread : std::max(control, value_of(op));
    if (op.is_loop()) {
      raise(id, inside);
      loops_.push_back({id, Among::block});
      visit(op.blocks[0], id, values_[id]);
      loops_.pop_back();
    } else if (op.nature() == Nature::exit) {
      visit_exit(op, control);
    } else if (op.code == Code::set) {
      raise(op.operands[0], inside);
    } else if (op.code == Code::reduction) {
      for (const Id variable : op.variables())
        raise(variable, Among::thread);
    } else if (op.code == Code::index) {
      raise(id, owner == no_op ? Among::thread : values_[owner]);
    } else {
      raise(id, value_of(op));
    }
    for (const Block &inner : std::span(op.blocks).subspan(op.is_loop() ? 1 : 0))
      visit(inner, id, inside);
    control = std::max(control, loops_.back().staying);
  }
}

void Agreement::visit_exit(const Op &exit, Among control) {
  const std::span left = std::span(loops_).last(exit.value + 1);
  for (OpenLoop &loop : left) {
    loop.staying = std::max(loop.staying, control);
    const bool ends_it = exit.code == Code::break_ || &loop != &left.front();
    if (ends_it && f_[loop.id].repeats())
      raise(loop.id, control);
  }
}

Agreement::Among Agreement::value_of(const Op &op) const {
  if (op.fetches)
    return Among::thread;
  if (op.code == Code::shuffle)
    return std::max(Among::warp, values_[op.operands[1]]);
  if (op.code == Code::ballot || splits_at_warps(op))
    return Among::warp;
  Among level = Among::block;
  for (const Id operand : op.operands)
    level = std::max(level, values_[operand]);
  return level;
}

/// Such as `thread_index < 32` and `thread_index / 64`.
bool Agreement::splits_at_warps(const Op &op) const {
  if (op.operands.size() != 2 ||
      (threads_.value > 1 && f_.constant(threads_.extents().back()).value_or(1) % warp_size != 0))
    return false;
  const Id x = threads_.blocks[0][threads_.value - 1];
  const bool is_on_left = op.operands[0] == x;
  const std::optional<std::int64_t> known = f_.constant(op.operands[is_on_left ? 1 : 0]);
  if (!known || (!is_on_left && op.operands[1] != x))
    return false;
  switch (op.code) {
  case Code::lt:
  case Code::le: return (*known & (warp_size - 1)) == (is_on_left == (op.code == Code::lt) ? 0 : warp_size - 1);
  case Code::div: return is_on_left && *known % warp_size == 0;
  case Code::shr: return is_on_left && *known >= std::countr_zero(unsigned{warp_size});
  default: return false;
  }
}

Id Agreement::target_of(Id exit) const {
  Id loop = exit;
  for (std::int64_t left = 0; left <= f_[exit].value; ++left)
    do
      loop = owners_[loop];
    while (loop != no_op && !f_[loop].is_loop());
  return loop;
}

bool Agreement::is_inside(Id id, Id outer) const {
  while (id != no_op && id != outer)
    id = owners_[id];
  return id == outer;
}

void Agreement::mark_once(Id id) {
  if (id == no_op || !in_grid_[id] || once_[id])
    return;
  once_[id] = changed_ = true;
  mark_once(owners_[id]);
  for (const Id operand : f_[id].operands)
    mark_once(operand);
  if (f_[id].code == Code::for_)
    mark_once(f_[id].blocks[0].front());
}

void Agreement::find_once() {
  // The innermost loop around an operation that runs once, or `no_op` for the loop over threads.
  const auto loop_that_runs_once = [&](Id id) {
    do
      id = owners_[id];
    while (id != no_op && !(once_[id] && f_[id].is_loop()));
    return id;
  };
  const auto leaves_turn = [&](Id id) {
    return f_[id].nature() == Nature::exit && is_inside(loop_that_runs_once(id), target_of(id));
  };
  const auto must_run_once = [&](Id id, const Op &op) {
    if (op.code != Code::set)
      return op.code == Code::barrier || (control_[id] == Among::block && leaves_turn(id));
    // A counter that all threads step alike is better kept once than for each of them.
    const Id variable = op.operands[0];
    return once_[variable] || (values_[variable] == Among::block && !is_inside(variable, loop_that_runs_once(id)));
  };
  do {
    changed_ = false;
    f_.walk(threads_.blocks[0], [&](Id id, const Op &op) {
      if (must_run_once(id, op))
        mark_once(id);
    });
  } while (changed_);

  f_.walk(threads_.blocks[0], [&](Id id, const Op &op) {
    if (once_[id] || !leaves_turn(id))
      return;
    for (Id outer = owners_[id]; outer != target_of(id); outer = owners_[outer])
      if (once_[outer])
        fail_at(op.where, Fault::unsupported, "a single thread cannot leave a branch that its block runs together",
                "put the rest of the thread's work under an if instead");
  });
}

} // namespace ravel::ir
