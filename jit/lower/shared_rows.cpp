// A parallel loop inside another, on a GPU. A thread runs a short row alone. With a longer one it goes to the task's
// one meeting place, where each thread also ends up once it has finished or failed. So the whole warp comes together
// there, whatever branches and loops its lanes were in. It runs the waiting rows, and their threads go back.
// How a warp splits a row depends on nothing but its length, so its reductions repeat.

#include "jit/lower/lowering.h"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/SaveAndRestore.h>
#include <llvm/Transforms/Utils/Local.h>

#include <algorithm>
#include <set>

namespace ravel::jit {
namespace {

/// Those that `row` or its combiners take from the iteration around it.
std::vector<Id> values_from_thread(const Function &f, const Op &outer, const Op &row) {
  std::set<Id> used{row.operands[0]};
  std::set<Id> own;
  const auto scan = [&](Id id, const Op &op) {
    own.insert(id);
    used.insert(op.operands.begin(), op.operands.end());
  };
  f.walk(row.blocks[0], scan);
  for (const Id reduction : row.reductions())
    f.walk(f[reduction].blocks[0], scan);
  std::vector<Id> found;
  f.walk(outer.blocks[0], [&](Id id, const Op &op) {
    if (used.contains(id) && !own.contains(id) && op.code != Code::reduction)
      found.push_back(id);
  });
  return found;
}

/// Whether the row reaches memory that the launch changes, which its thread may do before and after it too.
bool needs_order(const Function &f, const Op &row) {
  const auto reaches = [&](const Op &op) {
    return f.contains(op, Code::read) || f.contains(op, Code::write) || f.contains(op, Code::atomic);
  };
  return reaches(row) || std::ranges::any_of(row.reductions(), [&](Id each) { return reaches(f[each]); });
}

/// After `fold_warp`. A fused product rounds differently when its sides are swapped.
bool ends_in_all_lanes(const Function &f, const Op &reduction) {
  return !reduction.identities().empty() && reduction.commutative && !f.contains(reduction, Code::fma);
}

/// Paths lead through the meeting place from before a value's definition to its uses, since a warp may wake there.
void keep_values_across_meetings(llvm::Function &function) {
  const llvm::DominatorTree tree(function);
  std::vector<llvm::Instruction *> cut_off;
  for (llvm::Instruction &value : llvm::instructions(function))
    if (!std::ranges::all_of(value.uses(), [&](const llvm::Use &use) { return tree.dominates(&value, use); }))
      cut_off.push_back(&value);
  for (llvm::Instruction *value : cut_off)
    llvm::DemoteRegToStack(*value);
}

} // namespace

void Lowering::emit_row(Id id, const Op &loop) {
  llvm::BasicBlock *asks = new_block();
  llvm::BasicBlock *alone = new_block();
  llvm::BasicBlock *after = new_block();
  meeting_.rows.emplace_back(id, after);
  llvm::Value *length = extent_of(loop, 0);
  b_.CreateCondBr(b_.CreateICmpSGT(length, like(length, longest_row_of_thread)), asks, alone);
  b_.SetInsertPoint(asks);
  b_.CreateStore(b_.getInt32(meeting_.rows.size()), meeting_.request);
  b_.CreateBr(meeting_.place);
  b_.SetInsertPoint(alone);
  emit_inner_parallel(id, loop);
  continue_at(after);
}

void Lowering::emit_meeting(const Op &outer) {
  meeting_.partial_words = largest_partial_size(f_, outer);
  emit_waking();
  const llvm::SaveAndRestore flag(has_failed_, local(b_.getInt1Ty()));
  llvm::BasicBlock *end = new_block();
  const auto end_unless = [&](llvm::Value *condition) {
    const llvm::SaveAndRestore exit(after_failure_, end);
    go_on_if(condition);
  };
  b_.CreateStore(b_.getInt32(0), meeting_.request);
  continue_at(meeting_.place);
  llvm::Value *request = load(meeting_.request);
  end_unless(b_.CreateIsNotNull(lanes_where(b_.CreateIsNotNull(request))));

  suspend_at_huge_rows(request);
  llvm::Value *loop = b_.CreateAnd(request, Meeting::loop_mask);

  b_.CreateStore(b_.getFalse(), has_failed_);
  const bool orders =
      std::ranges::any_of(meeting_.rows, [&](const auto &row) { return needs_order(f_, f_[row.first]); });
  if (orders)
    hooks_.blocks()->order_warp(b_);
  for (std::size_t i = 0; i < meeting_.rows.size(); ++i)
    serve_rows(outer, meeting_.rows[i].first, b_.CreateICmpEQ(loop, b_.getInt32(i + 1)));
  if (orders)
    hooks_.blocks()->order_warp(b_);
  if (program_.schedule.can_fail)
    end_unless(b_.CreateIsNull(lanes_where(load(has_failed_))));

  llvm::SwitchInst *back = b_.CreateSwitch(loop, meeting_.place);
  for (std::size_t i = 0; i < meeting_.rows.size(); ++i)
    back->addCase(b_.getInt32(i + 1), meeting_.rows[i].second);
  end->moveAfter(b_.GetInsertBlock());
  b_.SetInsertPoint(end);
}

void Lowering::finish_meetings() {
  if (!meeting_.place)
    return;
  keep_values_across_meetings(function_);
  save_and_restore_state();
}

llvm::Value *Lowering::lanes_where(llvm::Value *condition) {
  return hooks_.blocks()->ballot(b_, condition, b_.getInt32(~0U));
}

llvm::Value *Lowering::from_lane(llvm::Value *value, llvm::Value *lane) {
  return hooks_.blocks()->shuffle(b_, value, lane, b_.getInt32(~0U));
}

llvm::Value *Lowering::highest_lane(llvm::Value *lanes) {
  return b_.CreateSub(b_.getInt32(warp_size - 1),
                      b_.CreateBinaryIntrinsic(llvm::Intrinsic::ctlz, lanes, b_.getFalse()));
}

/// Long rows come first, one to the warp. Then each group of lanes takes those of its own threads.
void Lowering::serve_rows(const Op &outer, Id id, llvm::Value *asks) {
  const Op &row = f_[id];
  const auto number = [&](std::uint32_t value) { return b_.getInt32(value); };
  llvm::AllocaInst *waits = local(b_.getInt1Ty());
  b_.CreateStore(asks, waits);

  llvm::BasicBlock *again = new_block();
  llvm::BasicBlock *round = new_block();
  llvm::BasicBlock *done = new_block();
  continue_at(again);
  llvm::Value *waiting = lanes_where(load(waits));
  b_.CreateCondBr(b_.CreateIsNull(waiting), done, round);
  b_.SetInsertPoint(round);
  llvm::Value *lane = hooks_.position_in_group(b_);
  llvm::Value *length = extent_of(row, 0);
  llvm::Value *long_rows =
      lanes_where(b_.CreateAnd(load(waits), b_.CreateICmpSGT(length, like(length, longest_row_of_group))));
  llvm::Value *own_group =
      b_.CreateShl(number((1U << lanes_in_group) - 1), b_.CreateAnd(lane, number(warp_size - lanes_in_group)));
  llvm::Value *is_whole_warp = b_.CreateIsNotNull(long_rows);
  llvm::Value *candidates = b_.CreateSelect(is_whole_warp, long_rows, b_.CreateAnd(waiting, own_group));
  llvm::Value *has_row = b_.CreateIsNotNull(candidates);
  llvm::Value *owner = highest_lane(candidates);
  llvm::Value *is_owner = b_.CreateICmpEQ(owner, lane);
  b_.CreateStore(b_.CreateAnd(load(waits), b_.CreateNot(is_owner)), waits);

  const Accumulators variables = variables_of(row);
  const llvm::SaveAndRestore own_values(values_);
  for (const Id value : values_from_thread(f_, outer, row)) {
    const bool is_variable = f_[value].code == Code::variable;
    llvm::Value *given = from_lane(is_variable ? load(llvm::cast<llvm::AllocaInst>(values_[value])) : narrowest(value),
                                   b_.CreateAnd(owner, warp_size - 1));
    values_[value] = is_variable ? local(given->getType()) : given;
    if (is_variable)
      b_.CreateStore(given, values_[value]);
  }
  llvm::Value *ticket =
      b_.CreateLShr(from_lane(load(meeting_.request), b_.CreateAnd(owner, warp_size - 1)), Meeting::ticket_shift);
  llvm::Value *size = b_.CreateSelect(is_whole_warp, number(warp_size), number(lanes_in_group));
  const Accumulators parts = new_accumulators(row);
  despite_failure([&] { guarded(has_row, false, [&] { emit_part_of_row(id, parts, ticket, size); }); });
  fold_warp(parts, size);
  guarded(is_phase(Phase::pieces), false, [&] {
    guarded(is_owner, false, [&] { store_partial(parts, piece_result(hooks_.group_number(b_))); });
    end_task();
  });

  for (std::size_t i = 0; i < parts.size(); ++i) {
    std::vector<llvm::AllocaInst *> leaves = parts[i].values;
    if (parts[i].has_value)
      leaves.push_back(parts[i].has_value);
    if (!ends_in_all_lanes(f_, f_[parts[i].reduction]))
      for (llvm::AllocaInst *leaf : leaves)
        b_.CreateStore(from_lane(load(leaf), b_.CreateAnd(lane, b_.CreateNeg(size))), leaf);
    despite_failure([&] { guarded(is_owner, false, [&] { add_to(variables[i], parts[i]); }); });
  }
  b_.CreateBr(again);
  b_.SetInsertPoint(done);
}

llvm::Value *Lowering::piece_result(llvm::Value *number) {
  return row_table(piece_results_word, b_.CreateMul(number, like(number, meeting_.partial_words)));
}

/// With a ticket, it runs a piece of the row or gathers the results of all its pieces, and otherwise the whole row.
void Lowering::emit_part_of_row(Id id, const Accumulators &parts, llvm::Value *ticket, llvm::Value *size) {
  const Op &row = f_[id];
  const bool ordered = program_.loops.at(id).ordered;
  llvm::Value *length = extent_of(row, 0);
  llvm::AllocaInst *begin = local(length->getType());
  llvm::AllocaInst *end = local(length->getType());
  b_.CreateStore(like(length, 0), begin);
  b_.CreateStore(length, end);
  guarded(b_.CreateIsNotNull(ticket), false, [&] {
    const auto wide = [&](llvm::Value *number) { return b_.CreateZExt(number, b_.getInt64Ty()); };
    llvm::Value *shift = log_of_piece_length();
    llvm::Value *first = b_.CreateSub(ticket, b_.getInt32(1));
    llvm::Value *takes_piece = is_phase(Phase::pieces);
    for (const auto &[bound, piece] : {std::pair(begin, first), std::pair(end, ticket)}) {
      llvm::Value *item =
          b_.CreateBinaryIntrinsic(llvm::Intrinsic::umin, b_.CreateShl(wide(piece), shift), wide(length));
      b_.CreateStore(b_.CreateSelect(takes_piece, b_.CreateTrunc(item, length->getType()), like(length, 0)), bound);
    }
    if (parts.empty())
      return;
    llvm::Value *others =
        b_.CreateTrunc(b_.CreateLShr(wide(b_.CreateSub(length, like(length, 1))), shift), b_.getInt32Ty());
    llvm::Value *last = b_.CreateSelect(takes_piece, first, b_.CreateAdd(ticket, others));
    forbid_unrolling(for_lanes_part(first, last, b_.getInt32(warp_size), ordered,
                                    [&](llvm::Value *piece) { add_partial(parts, piece_result(piece)); }));
  });
  across_lanes(row, 1, parts, [&](Emit) {
    for_lanes_part(load(begin), load(end), size, ordered, [&](llvm::Value *index) {
      values_[row.blocks[0].front()] = index;
      emit_iteration(row);
    });
  });
}

/// Lanes take turns at the numbers, unless a reduction needs them in order. It gives what `count` does.
llvm::Value *Lowering::for_lanes_part(llvm::Value *begin, llvm::Value *end, llvm::Value *size, bool ordered,
                                      llvm::function_ref<void(llvm::Value *)> body) {
  llvm::Value *position = b_.CreateAnd(hooks_.position_in_group(b_), b_.CreateSub(size, b_.getInt32(1)));
  llvm::Value *offset = b_.CreateZExt(position, end->getType());
  llvm::Value *step = b_.CreateZExt(size, end->getType());
  if (ordered) {
    llvm::Value *log_of_size = b_.CreateZExt(highest_lane(size), end->getType());
    llvm::Value *each =
        b_.CreateLShr(b_.CreateAdd(b_.CreateSub(end, begin), b_.CreateSub(step, like(end, 1))), log_of_size);
    offset = b_.CreateMul(offset, each);
    end = b_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, b_.CreateAdd(b_.CreateAdd(begin, offset), each), end);
    step = like(end, 1);
  }
  return count(b_.CreateAdd(begin, offset), end, [&](llvm::Value *number) {
    body(number);
    return b_.CreateAdd(number, step);
  });
}

} // namespace ravel::jit
