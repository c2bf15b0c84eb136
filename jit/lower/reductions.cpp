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

/// Neighbours first, with the lower one on the left, so position 0 ends with all of them in order. Where order does
/// not matter a vector is halved instead, so that each step is narrower.
void Lowering::fold(const Accumulator &accumulator, int size, llvm::Value *position,
                    llvm::function_ref<llvm::Value *(llvm::Value *, int)> exchange, int folded) {
  const bool halves = width() > 1 && f_[accumulator.reduction].commutative && !accumulator.has_value;
  for (int step = folded; step < size; step *= 2) {
    const int distance = halves ? size / 2 / step : step;
    std::vector<llvm::Value *> others;
    others.reserve(accumulator.values.size());
    for (llvm::AllocaInst *own : accumulator.values)
      others.push_back(exchange(load(own), distance));
    // A combiner with an identity is one of ours, which cannot fail on what the other positions compute.
    llvm::Value *present = nullptr;
    if (accumulator.has_value)
      present = b_.CreateAnd(exchange(load(accumulator.has_value), distance),
                             b_.CreateIsNull(b_.CreateAnd(position, 2 * distance - 1)));
    if (width() > 1)
      accumulate(accumulator, others, present);
    else
      despite_failure([&] { accumulate(accumulator, others, present); });
  }
}

void Lowering::despite_failure(Emit body) {
  const llvm::SaveAndRestore next(after_failure_, new_block());
  body();
  continue_at(after_failure_);
}

void Lowering::fold_lanes_into(const Accumulator &total, const Accumulator &lanes) {
  fold(lanes, width(), lane_numbers(Scalar::i32), [&](llvm::Value *vector, int distance) {
    llvm::SmallVector<int> partners;
    for (int lane = 0; lane < width(); ++lane)
      partners.push_back(lane ^ distance);
    return b_.CreateShuffleVector(vector, partners);
  });
  add_to(total, lanes);
}

void Lowering::fold_group(const Accumulators &totals, Emit in_first_thread) {
  llvm::Value *position = hooks_.position_in_group(b_);
  for (const Accumulator &total : totals)
    fold(total, hooks_.group_size(), position,
         [&](llvm::Value *own, int distance) { return hooks_.exchange(b_, own, distance); });
  guarded(b_.CreateIsNull(position), false, in_first_thread);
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
