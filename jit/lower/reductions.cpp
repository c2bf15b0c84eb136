// Reductions. Lanes of a vector and threads of a warp fold their partial results by the same tree.

#include "jit/lower/lowering.h"

#include <llvm/Support/SaveAndRestore.h>

namespace ravel::jit {

Lowering::Accumulators Lowering::new_accumulators(const Op &loop) {
  Accumulators all;
  for (const Id id : loop.reductions()) {
    Accumulator &accumulator = all.emplace_back(Accumulator{id, {}});
    for (const Id variable : f_[id].variables())
      accumulator.values.push_back(local(type_of(f_[variable].type, width())));
    if (f_[id].identities().empty())
      accumulator.has_value = local(type_of(Scalar::boolean, width()));
    reset(accumulator);
  }
  return all;
}

Lowering::Accumulators Lowering::variables_of(const Op &loop) {
  Accumulators all;
  for (const Id id : loop.reductions()) {
    all.push_back({id, {}});
    for (const Id variable : f_[id].variables())
      all.back().values.push_back(llvm::cast<llvm::AllocaInst>(values_[variable]));
  }
  return all;
}

void Lowering::reset(const Accumulator &accumulator) {
  const auto clear = [&](llvm::AllocaInst *local) {
    b_.CreateStore(llvm::Constant::getNullValue(local->getAllocatedType()), local);
  };
  for (std::size_t i = 0; i < accumulator.values.size(); ++i) {
    if (accumulator.has_value)
      clear(accumulator.values[i]);
    else
      b_.CreateStore(value(f_[accumulator.reduction].identities()[i], width() > 1), accumulator.values[i]);
  }
  if (accumulator.has_value)
    clear(accumulator.has_value);
}

void Lowering::accumulate(const Accumulator &into, const std::vector<llvm::Value *> &values, llvm::Value *present) {
  const Block &combiner = f_[into.reduction].blocks[0];
  const std::size_t leaves = values.size();
  llvm::Value *had_value = into.has_value ? load(into.has_value) : nullptr;
  const llvm::SaveAndRestore all_lanes(mask_, static_cast<llvm::Value *>(nullptr));
  guarded(both(present, had_value), is_harmless(combiner), [&] {
    for (std::size_t i = 0; i < leaves; ++i) {
      values_[combiner[i]] = load(into.values[i]);
      values_[combiner[leaves + i]] = values[i];
    }
    emit_block(combiner);
    for (std::size_t i = 0; i < leaves; ++i)
      blend(into.values[i], value(f_[combiner.back()].operands[i], width() > 1));
  });
  if (!had_value)
    return;
  guarded(both(present, b_.CreateNot(had_value)), true, [&] {
    for (std::size_t i = 0; i < leaves; ++i)
      blend(into.values[i], values[i]);
    blend(into.has_value, llvm::ConstantInt::getTrue(had_value->getType()));
  });
}

/// Neighbours come first, with the lower one on the left, so position 0 ends with all of them in order.
void Lowering::fold_step(const Accumulator &accumulator, llvm::function_ref<llvm::Value *(llvm::Value *)> exchange,
                         llvm::function_ref<llvm::Value *()> is_left) {
  std::vector<llvm::Value *> others;
  others.reserve(accumulator.values.size());
  for (llvm::AllocaInst *own : accumulator.values)
    others.push_back(exchange(load(own)));
  // A combiner with an identity is one of ours, which cannot fail on what the other positions compute.
  llvm::Value *present = accumulator.has_value ? exchange(load(accumulator.has_value)) : nullptr;
  accumulate(accumulator, others, present ? b_.CreateAnd(present, is_left()) : nullptr);
}

void Lowering::fold_warp(const Accumulators &parts, llvm::Value *size) {
  const auto step = [&](llvm::Value *distance) {
    llvm::Value *next = b_.CreateShl(distance, 1);
    const auto exchange = [&](llvm::Value *own) { return hooks_.blocks()->exchange(b_, own, distance); };
    const auto is_left = [&] {
      return b_.CreateIsNull(b_.CreateAnd(hooks_.position_in_group(b_), b_.CreateSub(next, b_.getInt32(1))));
    };
    for (const Accumulator &part : parts)
      despite_failure([&] { fold_step(part, exchange, is_left); });
    return next;
  };
  // Five copies of more than one number's step would take long to compile, and save little.
  if (size == b_.getInt32(warp_size) && parts.size() == 1 && parts[0].values.size() == 1 && !parts[0].has_value)
    for (llvm::Value *distance = b_.getInt32(1); distance != size;)
      distance = step(distance);
  else if (!parts.empty())
    forbid_unrolling(count(b_.getInt32(1), size, step));
}

void Lowering::despite_failure(Emit body) {
  const llvm::SaveAndRestore next(after_failure_, new_block());
  body();
  continue_at(after_failure_);
}

/// Where order does not matter the vector is halved, so that each step is narrower.
void Lowering::fold_lanes_into(const Accumulator &total, const Accumulator &lanes) {
  const bool halves = f_[lanes.reduction].commutative && !lanes.has_value;
  for (int step = 1; step < width(); step *= 2) {
    const int distance = halves ? width() / 2 / step : step;
    llvm::SmallVector<int> partners;
    for (int lane = 0; lane < width(); ++lane)
      partners.push_back(lane ^ distance);
    fold_step(
        lanes, [&](llvm::Value *vector) { return b_.CreateShuffleVector(vector, partners); },
        [&] { return b_.CreateIsNull(b_.CreateAnd(lane_numbers(Scalar::i32), 2 * distance - 1)); });
  }
  add_to(total, lanes);
}

void Lowering::fold_group(const Accumulators &totals, Emit in_first_thread) {
  if (hooks_.group_size() > 1)
    fold_warp(totals, b_.getInt32(hooks_.group_size()));
  guarded(b_.CreateIsNull(hooks_.position_in_group(b_)), false, in_first_thread);
}

void Lowering::add_to(const Accumulator &total, const Accumulator &folded) {
  const auto first = [&](llvm::AllocaInst *local) {
    return local->getAllocatedType()->isVectorTy() ? b_.CreateExtractElement(load(local), std::uint64_t{0})
                                                   : load(local);
  };
  std::vector<llvm::Value *> values;
  values.reserve(folded.values.size());
  for (llvm::AllocaInst *leaf : folded.values)
    values.push_back(first(leaf));
  const llvm::SaveAndRestore scalar_code(lanes_, static_cast<const Lanes *>(nullptr));
  accumulate(total, values, folded.has_value ? first(folded.has_value) : nullptr);
}

void Lowering::across_lanes(const Op &loop, int lanes, const Accumulators &totals, llvm::function_ref<void(Emit)> run) {
  std::optional<Lanes> analysis;
  const llvm::SaveAndRestore vector_code(lanes_,
                                         lanes > 1 ? &std::as_const(analysis.emplace(f_, loop, lanes)) : nullptr);
  const Accumulators partials = lanes_ ? new_accumulators(loop) : totals;
  for (const Accumulator &partial : partials)
    accumulators_.insert_or_assign(partial.reduction, partial);
  // A lane gathers every W-th element, which only a commutative combiner allows. Others fold after each vector.
  const auto fold_those = [&](bool commutative) {
    for (std::size_t i = 0; i < partials.size() && lanes_; ++i)
      if (f_[partials[i].reduction].commutative == commutative) {
        fold_lanes_into(totals[i], partials[i]);
        reset(partials[i]);
      }
  };
  run([&] { fold_those(false); });
  fold_those(true);
}

void Lowering::emit_inner_parallel(Id id, const Op &loop) {
  const llvm::SaveAndRestore row(is_in_row_, true);
  llvm::Value *length = extent_of(loop, 0);
  across_lanes(loop, program_.loops.at(id).width, variables_of(loop),
               [&](Emit after_each) { emit_lane_loop(loop, like(length, 0), length, after_each); });
}

} // namespace ravel::jit
