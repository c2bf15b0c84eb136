// A task's entry: what it takes from the frame, its share of a parallel loop, and what it leaves behind.

#include "jit/lower/lowering.h"

namespace ravel::jit {

void lower(const Program &program, const TargetHooks &hooks, llvm::Module &module) {
  for (int task = 0; task < std::ssize(program.schedule.tasks); ++task) {
    llvm::Function *function = hooks.declare_task(module, task);
    if (const Id loop = program.schedule.tasks[task].loop; loop != no_op && program.function[loop].role == Role::blocks)
      hooks.blocks()->bound_threads(*function, program.loops.at(loop).most_threads);
    function->setDoesNotThrow();
    Lowering(program, hooks, *function).emit_task(program.schedule.tasks[task]);
  }
}

void Lowering::emit_task(const Task &task) {
  const Schedule &schedule = program_.schedule;
  end_ = after_failure_ = new_block();
  for (const Id id : task.imports) {
    const Op &op = f_[id];
    values_[id] = op.code == Code::index ? word(header_words + schedule.host_indices.at(id)) : from_frame(id);
    if (op.code == Code::variable) {
      llvm::AllocaInst *variable = local(type_of(op.type));
      b_.CreateStore(std::exchange(values_[id], variable), variable);
    }
  }
  if (task.kind == Task::Kind::serial)
    skip_after_failure();
  emit_block(task.ops);
  switch (task.kind) {
  case Task::Kind::serial: emit_exports(task); break;
  case Task::Kind::parallel: emit_share(task); break;
  case Task::Kind::combine: emit_combination(task); break;
  }
  continue_at(end_);
  b_.CreateRetVoid();
  finish_meetings();
}

/// On a GPU the host does not wait between tasks, so each one looks for itself.
void Lowering::skip_after_failure() {
  const Schedule &schedule = program_.schedule;
  const bool runs_first = function_.getName() == task_name(0) && schedule.steps.front().task == 0;
  if (!program_.target.is_gpu() || !schedule.can_fail || runs_first)
    return;
  go_on_if(b_.CreateNot(has_launch_failed()));
}

llvm::Value *Lowering::has_launch_failed() {
  return b_.CreateIsNotNull(
      b_.CreateAlignedLoad(b_.getInt64Ty(), word_at(failure_word, b_.getInt64(0)), llvm::Align(8), true));
}

void Lowering::end_task() {
  b_.CreateBr(end_);
  b_.SetInsertPoint(new_block());
}

void Lowering::go_on_if(llvm::Value *condition) {
  llvm::BasicBlock *goes_on = new_block();
  b_.CreateCondBr(condition, goes_on, after_failure_);
  b_.SetInsertPoint(goes_on);
}

void Lowering::emit_share(const Task &task) {
  const Op &loop = f_[task.loop];
  const LoopShape &shape = program_.loops.at(task.loop);
  const Block &body = loop.blocks[0];
  const Accumulators totals = new_accumulators(loop);
  const BlockHooks *blocks = hooks_.blocks();
  llvm::Value *units = word(count_word, counter_type(loop));
  llvm::Value *length = extent_of(loop, loop.value - 1);
  const bool shares_rows = hooks_.group_size() > 1 && has_rows(f_, task);
  if (shares_rows)
    branch_on_phase();
  llvm::Value *group = hooks_.group_number(b_); // of the first phase
  const Share share = loop.role == Role::blocks  ? blocks->share_of_block(b_, units)
                      : blocks && totals.empty() ? blocks->share_of_thread(b_, units, shares_rows)
                                                 : hooks_.share(b_, units, shape.ordered);
  const auto smaller = [&](llvm::Value *a, llvm::Value *b) {
    return b_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, a, b);
  };
  const auto items = [&](llvm::Value *some) { return b_.CreateMul(some, like(some, shape.width)); };
  llvm::Value *units_per_row =
      b_.CreateUDiv(b_.CreateAdd(length, like(length, shape.width - 1)), like(length, shape.width));

  // Sets the indices of the outer axes, and gives the unit's position along the last.
  const auto enter_row = [&](llvm::Value *unit) {
    if (loop.value == 1)
      return unit;
    auto [row, position] = divide(unit, loop.extents().back(), units_per_row);
    for (std::int64_t axis = loop.value - 2; axis > 0; --axis)
      std::tie(row, values_[body[axis]]) = divide(row, loop.operands[axis], extent_of(loop, axis));
    values_[body[0]] = row;
    return position;
  };

  plan_streaming(loop, shape);
  // A thread that fails leaves its loops, but still meets the rest of its group.
  despite_failure([&] {
    skip_after_failure();
    across_lanes(loop, shape.width, totals, [&](Emit after_each) {
      if (share.is_single)
        return guarded(b_.CreateICmpSLT(share.first, share.last), false, [&] {
          values_[body[loop.value - 1]] = enter_row(share.first);
          emit_iteration(loop);
        });
      if (loop.value == 1 && !share.step)
        return emit_lane_loop(loop, items(share.first), smaller(items(share.last), length), after_each);
      count(share.first, share.last, [&](llvm::Value *unit) {
        llvm::Value *position = enter_row(unit);
        if (share.step) {
          values_[body[loop.value - 1]] = position;
          emit_iteration(loop);
          return b_.CreateAdd(unit, share.step);
        }
        llvm::Value *run = smaller(b_.CreateSub(units_per_row, position), b_.CreateSub(share.last, unit));
        emit_lane_loop(loop, items(position), smaller(items(b_.CreateAdd(position, run)), length), after_each);
        return b_.CreateAdd(unit, run);
      });
    });
  });
  finish_streaming();
  if (shares_rows)
    emit_meeting(loop);
  if (!totals.empty())
    fold_group(totals, [&] { store_partial(totals, partial_at(loop, group)); });
}

std::pair<llvm::Value *, llvm::Value *> Lowering::divide(llvm::Value *number, Id extent, llvm::Value *divisor) {
  const LaunchValues *given = hooks_.launch_values();
  const std::optional<int> position = given ? given->position_of_divisor(extent) : std::nullopt;
  if (!position) {
    llvm::Value *quotient = b_.CreateUDiv(number, divisor);
    return {quotient, b_.CreateSub(number, b_.CreateMul(quotient, divisor))};
  }
  const unsigned bits = number->getType()->getIntegerBitWidth();
  const auto part = [&](LaunchValues::DivisorWord which) {
    return word(program_.word_count() + *position + which, bits == 32 ? Scalar::i32 : Scalar::i64);
  };
  const auto wide = [&](llvm::Value *value) { return b_.CreateZExt(value, b_.getIntNTy(2 * bits)); };
  llvm::Value *product = b_.CreateMul(wide(b_.CreateShl(number, 1)),
                                      wide(part(bits == 32 ? LaunchValues::inverse_32 : LaunchValues::inverse_64)));
  llvm::Value *quotient =
      b_.CreateLShr(b_.CreateTrunc(b_.CreateLShr(product, bits), number->getType()), part(LaunchValues::shift));
  return {quotient, b_.CreateAdd(number, b_.CreateMul(quotient, part(LaunchValues::negative)))};
}

llvm::Value *Lowering::partial_at(const Op &loop, llvm::Value *number) {
  return word_at(partials_word, b_.CreateMul(number, like(number, partial_size(f_, loop))));
}

void Lowering::store_partial(const Accumulators &totals, llvm::Value *partial) {
  int next = 0;
  const auto put = [&](llvm::Value *value, Scalar type) {
    store_word(b_.CreateConstGEP1_64(b_.getInt64Ty(), partial, next++), value, type);
  };
  for (const Accumulator &total : totals) {
    put(total.has_value ? load(total.has_value) : b_.getTrue(), Scalar::boolean);
    for (std::size_t i = 0; i < total.values.size(); ++i)
      put(load(total.values[i]), f_[f_[total.reduction].operands[i]].type);
  }
}

void Lowering::add_partial(const Accumulators &totals, llvm::Value *partial) {
  int next = 0;
  const auto take = [&](Scalar type) {
    return load_word(b_.CreateConstGEP1_64(b_.getInt64Ty(), partial, next++), type);
  };
  for (const Accumulator &total : totals) {
    llvm::Value *present = take(Scalar::boolean);
    std::vector<llvm::Value *> values;
    for (const Id variable : f_[total.reduction].variables())
      values.push_back(take(f_[variable].type));
    accumulate(total, values, total.has_value ? present : nullptr);
  }
}

/// One group runs this, or on a GPU several, if there are many partial results.
void Lowering::emit_combination(const Task &task) {
  const Op &loop = f_[task.loop];
  const Accumulators totals = new_accumulators(loop);
  const bool has_groups = hooks_.group_size() > 1; // and so never more than some thousand partial results
  llvm::Value *partials = word(count_word, has_groups ? Scalar::i32 : Scalar::i64);
  const Share share = hooks_.share(b_, partials, true);
  despite_failure([&] {
    skip_after_failure();
    llvm::Value *last = count(share.first, share.last, [&](llvm::Value *number) {
      add_partial(totals, partial_at(loop, number));
      return b_.CreateAdd(number, like(number, 1));
    });
    if (hooks_.unrolls_loops())
      forbid_unrolling(last);
  });

  fold_group(totals, [&] {
    if (has_groups) {
      llvm::Value *are_many = b_.CreateICmpSGT(partials, like(partials, most_combined_at_once));
      guarded(are_many, false,
              [&] { store_partial(totals, partial_at(loop, b_.CreateAdd(partials, hooks_.group_number(b_)))); });
      go_on_if(b_.CreateNot(are_many));
      // Read again here, so that they hold no registers during the fold.
      for (const Id reduction : loop.reductions())
        for (const Id id : f_[reduction].variables())
          b_.CreateStore(from_frame(id), values_[id]);
    }
    const Accumulators variables = variables_of(loop);
    for (std::size_t i = 0; i < totals.size(); ++i)
      add_to(variables[i], totals[i]);
    emit_exports(task);
  });
}

llvm::Value *Lowering::from_frame(Id id) {
  return load_word(word_at(frame_word, b_.getInt64(program_.schedule.frame_slots.at(id))), f_[id].type);
}

void Lowering::emit_exports(const Task &task) {
  for (const Id id : task.exports)
    store_word(word_at(frame_word, b_.getInt64(program_.schedule.frame_slots.at(id))),
               f_[id].code == Code::variable ? load(llvm::cast<llvm::AllocaInst>(values_[id])) : scalar(id),
               f_[id].type);
}

llvm::Value *Lowering::word(int index, Scalar type) {
  llvm::LoadInst *loaded = b_.CreateAlignedLoad(memory_type(type, 1), hooks_.word_address(b_, index), llvm::Align(8));
  loaded->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(b_.getContext(), {}));
  return from_memory(loaded, type);
}

llvm::Value *Lowering::word_at(HeaderWord table, llvm::Value *index) {
  return b_.CreateGEP(b_.getInt64Ty(), b_.CreateIntToPtr(word(table), b_.getPtrTy(hooks_.address_space())), index);
}

// A value takes the low bytes of its word, and the host extends it when it reads the frame.
llvm::Value *Lowering::load_word(llvm::Value *address, Scalar type) {
  return from_memory(b_.CreateAlignedLoad(memory_type(type, 1), address, llvm::Align(8)), type);
}

void Lowering::store_word(llvm::Value *address, llvm::Value *value, Scalar type) {
  b_.CreateAlignedStore(to_memory(value, type), address, llvm::Align(8));
}

} // namespace ravel::jit
