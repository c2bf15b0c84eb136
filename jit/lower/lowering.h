#pragma once

// Lowers one task to LLVM IR, for every target. A loop across vector lanes and plain scalar code go the same way:
// values that are the same in all lanes stay scalars, and control flow that lanes disagree on becomes a mask.
// The class names the file of each part.

#include "jit/lower/access_groups.h"
#include "jit/lower/arithmetic.h"
#include "jit/lower/gpu_limits.h"
#include "kernels-ir/analysis/lanes.h"

#include <array>
#include <set>
#include <unordered_map>

namespace ravel::jit {

/// Adds a function for each task of the program.
void lower(const Program &program, const TargetHooks &hooks, llvm::Module &module);

/// Instruction selection is quadratic in the length of a basic block, so longer ones are cut into pieces of this size.
constexpr std::size_t longest_block = 128;
/// Whether that matters enough to keep LLVM from joining the pieces again.
inline bool has_long_blocks(const Program &program) { return program.function.ops.size() > 16 * longest_block; }

inline bool holds_loop(const Function &f, const Op &op) {
  return f.contains(op, Code::for_) || f.contains(op, Code::loop) || f.contains(op, Code::parallel);
}

class Lowering {
public:
  Lowering(const Program &program, const TargetHooks &hooks, llvm::Function &function);

  void emit_task(const Task &task);

private:
  using Emit = llvm::function_ref<void()>;

  struct OpenLoop {
    const Op *op;
    llvm::BasicBlock *next;
    llvm::BasicBlock *exit;
    // Only where lanes diverge: those that have not left the loop, and those that are still in this iteration.
    llvm::AllocaInst *alive = nullptr;
    llvm::AllocaInst *active = nullptr;
  };

  /// A reduction's result so far, for one thread or for each lane.
  struct Accumulator {
    Id reduction;
    std::vector<llvm::AllocaInst *> values;
    llvm::AllocaInst *has_value = nullptr; ///< null if it always has one
  };
  using Accumulators = std::vector<Accumulator>;

  /// Where the lanes of a warp come together to share their long rows.
  struct Meeting {
    static constexpr int ticket_shift = 16;
    static constexpr int loop_mask = (1 << ticket_shift) - 1;

    llvm::BasicBlock *place = nullptr;
    /// The number of the loop that a thread waits in, from 1, or 0 for none. Above it a huge row has a ticket, also
    /// from 1: the number of the piece to run, or where the results of its pieces begin.
    llvm::AllocaInst *request = nullptr;
    std::vector<std::pair<Id, llvm::BasicBlock *>> rows{}; ///< each loop, with where its thread goes on

    int partial_words = 0;

    // What a state holds is known last, and is then loaded and stored at the ends of these blocks.
    llvm::BasicBlock *wakes = nullptr;
    llvm::BasicBlock *suspends = nullptr;
    llvm::Value *restored = nullptr; ///< the address of a lane's state
    llvm::Value *saved = nullptr;
    llvm::Value *restored_request = nullptr;
    llvm::Value *state_words = nullptr; ///< a stand-in until then
  };

  // task.cpp
  void emit_share(const Task &task);
  /// The quotient and remainder of a number that is not negative, by the units along that extent.
  std::pair<llvm::Value *, llvm::Value *> divide(llvm::Value *number, Id extent, llvm::Value *divisor);
  llvm::Value *partial_at(const Op &loop, llvm::Value *number);
  void store_partial(const Accumulators &totals, llvm::Value *partial);
  void add_partial(const Accumulators &totals, llvm::Value *partial);
  void emit_combination(const Task &task);
  llvm::Value *from_frame(Id id);
  void emit_exports(const Task &task);
  void skip_after_failure();
  llvm::Value *has_launch_failed();
  void end_task();
  /// Otherwise leaves as after a failed check.
  void go_on_if(llvm::Value *condition);
  llvm::Value *word(int index, Scalar type = Scalar::i64);
  llvm::Value *word_at(HeaderWord table, llvm::Value *index);
  llvm::Value *load_word(llvm::Value *address, Scalar type);
  void store_word(llvm::Value *address, llvm::Value *value, Scalar type);

  // lowering.cpp
  void emit(Id id, const Op &op);

  llvm::Value *scalar(Id id);
  llvm::Value *vector(Id id);
  bool fits(Id id) const { return hooks_.narrow_values() && hooks_.narrow_values()->fits(id); }
  bool works_on_halves(Id id) const { return hooks_.narrow_values() && hooks_.narrow_values()->works_on_halves(id); }
  /// Of an i64 that `fits`.
  llvm::Value *low_half(Id id) { return b_.CreateTrunc(held(id), b_.getInt32Ty()); }
  /// A scalar in as few bits as it needs.
  llvm::Value *narrowest(Id id) { return fits(id) ? low_half(id) : scalar(id); }
  /// A scalar as it was computed or loaded, which for an i64 may be only its low half.
  llvm::Value *held(Id id);
  /// The type of a parallel loop's counters.
  Scalar counter_type(const Op &loop) const;
  /// Its extent along an axis, in that type.
  llvm::Value *extent_of(const Op &loop, std::int64_t axis);
  static llvm::Value *like(llvm::Value *other, std::int64_t number) {
    return llvm::ConstantInt::getSigned(other->getType(), number);
  }
  llvm::Value *value(Id id, bool as_vector) { return as_vector ? vector(id) : scalar(id); }
  bool is_uniform(Id id) const { return !lanes_ || lanes_->is_uniform(id); }
  bool is_varying(Id id) const { return lanes_ && lanes_->spread(id) == Spread::varying; }
  int width() const { return lanes_ ? lanes_->width() : 1; }
  llvm::Type *type_of(Scalar type, int lanes = 1) { return register_type(b_.getContext(), type, lanes); }
  llvm::AllocaInst *local(llvm::Type *type);
  llvm::Value *load(llvm::AllocaInst *local) { return b_.CreateLoad(local->getAllocatedType(), local); }
  /// Stores to the lanes of the current mask.
  void blend(llvm::AllocaInst *local, llvm::Value *value);
  llvm::Value *lane_numbers(Scalar type);

  // checks.cpp
  void emit_check(Id id, const Op &op);
  /// For an index that grows by 1 from each lane to the next.
  llvm::Value *lanes_out_of_range(llvm::Value *first_index, llvm::Value *extent);
  /// Offers the words of a `Failure` for the launch's record, and goes to `after_failure_`.
  void leave_with_failure(const std::array<llvm::Value *, 3> &failure);
  /// Leaves as after a failed check if the target has an interrupt flag and it is set.
  void poll_interrupt();

  // control_flow.cpp
  void emit_block(const Block &block);
  void emit_if(const Op &op);
  void emit_loop(const Op &op);
  /// For a loop of few steps, on which a GPU's driver would spend registers for nothing.
  static void forbid_unrolling(llvm::Instruction &back_edge);
  /// The same, given what `count` gave.
  static void forbid_unrolling(llvm::Value *end_of_count);
  void emit_exit(const Op &op);
  /// One run of the body of a parallel loop or a scope.
  void emit_iteration(const Op &loop);

  /// Runs iterations [begin, end) of a parallel loop's last axis, `width()` at a time.
  void emit_lane_loop(const Op &loop, llvm::Value *begin, llvm::Value *end, Emit after_each);
  /// Whether a step along a row may run with no lane on, and is cheaper than a mispredicted branch around it.
  bool can_run_idle(const Op &loop) const;
  /// `for (i = begin; i < end; i = body(i))`, which gives the last i.
  llvm::Value *count(llvm::Value *begin, llvm::Value *end, llvm::function_ref<llvm::Value *(llvm::Value *)> body);
  /// Runs `body` if a scalar holds, or with a vector as the mask. Unless it is `harmless`, only if some lane is on.
  void guarded(llvm::Value *condition, bool harmless, Emit body);
  /// Whether it is cheaper to run these operations with no lane on than to branch around them.
  bool is_harmless(std::span<const Id> ops) const;
  llvm::Value *both(llvm::Value *a, llvm::Value *b) { return a && b ? b_.CreateAnd(a, b) : a ? a : b; }
  llvm::Value *current_mask();
  /// A mask of that many lanes, at most `width()`.
  llvm::Value *first_lanes(llvm::Value *number);
  llvm::Value *mask_bits(llvm::Value *mask);
  llvm::Value *any(llvm::Value *mask);
  llvm::BasicBlock *new_block();
  void continue_at(llvm::BasicBlock *block);

  // reductions.cpp
  /// Calls `run` to emit a parallel loop's iterations, with what they contribute going to `totals`.
  void across_lanes(const Op &loop, int lanes, const Accumulators &totals,
                    llvm::function_ref<void(Emit after_each)> run);
  void emit_inner_parallel(Id id, const Op &loop);
  Accumulators new_accumulators(const Op &loop);
  Accumulators variables_of(const Op &loop);
  void reset(const Accumulator &accumulator);
  /// `present` is null, or says which lanes have a value.
  void accumulate(const Accumulator &into, const std::vector<llvm::Value *> &values, llvm::Value *present);
  /// With the neighbour that `exchange` gives. `is_left` says where that is due, and is asked only if it matters.
  void fold_step(const Accumulator &accumulator, llvm::function_ref<llvm::Value *(llvm::Value *)> exchange,
                 llvm::function_ref<llvm::Value *()> is_left);
  /// In each aligned run of `size` lanes of a warp.
  void fold_warp(const Accumulators &parts, llvm::Value *size);
  void fold_lanes_into(const Accumulator &total, const Accumulator &lanes);
  void fold_group(const Accumulators &totals, Emit in_first_thread);
  /// Combines a folded accumulator's first lane into a scalar one.
  void add_to(const Accumulator &total, const Accumulator &folded);
  /// A failed check in `body` leaves only `body`.
  void despite_failure(Emit body);

  // memory_access.cpp
  void emit_access(Id id, const Op &op, const AccessGroups &groups);
  void emit_read(Id id, const Op &op);
  void emit_write(const Op &op);
  bool emit_group(const std::vector<Id> &members);
  llvm::Value *address(const Op &op, bool for_each_lane);
  llvm::Align alignment(Scalar type) const;
  /// Memory holds a bool as a byte.
  llvm::Value *to_memory(llvm::Value *value, Scalar type);
  llvm::Value *from_memory(llvm::Value *value, Scalar type);
  llvm::Type *memory_type(Scalar type, int lanes) {
    return type_of(type == Scalar::boolean ? Scalar::u8 : type, lanes);
  }

  // bit_access.cpp
  /// For a read that `is_read_of_bits`.
  llvm::Value *read_bytes_of_bits(const Op &op);

  // streaming.cpp
  void plan_streaming(const Op &loop, const LoopShape &shape);
  /// Of all lanes.
  void store_vector(const Op &write, llvm::Value *vector, llvm::Value *address);
  void finish_streaming();
  /// How many iterations from `begin` a first step must do for the stores of later ones to be aligned, or null.
  llvm::Value *lanes_before_alignment(const Op &loop, llvm::Value *begin, llvm::Value *end);
  /// After a step of the loop.
  void prefetch_for(const Op &loop);
  void prefetch(const Op &access, llvm::Value *distance);

  // grid.cpp
  void emit_thread(const Op &threads);
  void emit_barrier();
  llvm::Value *warp_operation(const Op &op);
  llvm::Value *shared_memory();

  // merged_access.cpp
  AccessGroups group_accesses(const Block &block) const;
  void emit_merged(const std::vector<Id> &members);
  /// As one access of `length` places. They are in order, and several may be to one place.
  void emit_run(const std::vector<Id> &run, int length);

  // shared_rows.cpp
  void emit_row(Id id, const Op &loop);
  /// After all of a thread's own iterations.
  void emit_meeting(const Op &outer);
  /// After all of the task.
  void finish_meetings();
  void serve_rows(const Op &outer, Id id, llvm::Value *asks);
  /// One lane's, of `size` that share the row.
  void emit_part_of_row(Id id, const Accumulators &parts, llvm::Value *ticket, llvm::Value *size);
  /// Runs `body` on this lane's numbers in [begin, end), which `size` lanes share.
  llvm::Value *for_lanes_part(llvm::Value *begin, llvm::Value *end, llvm::Value *size, bool ordered,
                              llvm::function_ref<void(llvm::Value *)> body);
  llvm::Value *piece_result(llvm::Value *number);
  /// Of a ballot, or -1 if there is none.
  llvm::Value *highest_lane(llvm::Value *lanes);
  llvm::Value *lanes_where(llvm::Value *condition);
  llvm::Value *from_lane(llvm::Value *value, llvm::Value *lane);

  // huge_rows.cpp
  /// Opens the meeting. What follows runs only in the first phase.
  void branch_on_phase();
  /// The way to the meeting place in the other phases.
  void emit_waking();
  void suspend_at_huge_rows(llvm::Value *request);
  void save_and_restore_state();
  void mark_overflow();
  llvm::Value *update_next_list(llvm::AtomicRMWInst::BinOp how, llvm::Value *with);
  llvm::Value *state_at(RowWord states, llvm::Value *warp, llvm::Value *lane);
  llvm::Value *piece_scale(llvm::Value *totals);
  llvm::Value *log_of_piece_length();
  llvm::Value *is_phase(Phase phase);
  llvm::Value *row_word(RowWord which, Scalar type = Scalar::i64);
  llvm::Value *row_table(RowWord table, llvm::Value *index);

  // atomics.cpp
  void emit_atomic(Id id, const Op &op);
  // These give the value that the place had. With `is_alone`, no other thread can reach it.
  llvm::Value *update_each_lane(const Op &op, bool is_alone);
  llvm::Value *emit_scalar_atomic(const Op &op, llvm::Value *address, llvm::ArrayRef<llvm::Value *> operands,
                                  bool is_alone);
  llvm::Value *update_by_swapping(const Op &op, llvm::Value *address,
                                  llvm::function_ref<llvm::Value *(llvm::Value *)> change);

  const Program &program_;
  const Function &f_;
  const TargetHooks &hooks_;
  llvm::Function &function_;
  Builder b_;
  /// By operation: what `held` gives unless the value is varying, and a variable's local.
  std::vector<llvm::Value *> values_;
  std::unordered_map<Id, llvm::Value *> declared_under_; ///< the mask where each variable was declared
  const Lanes *lanes_ = nullptr;                         ///< null in scalar code
  /// Null if all lanes are on. Outside harmless code, at least one is.
  llvm::Value *mask_ = nullptr;
  llvm::Value *lanes_in_loop_ = nullptr; ///< how many lanes of this step lie before the loop's end
  bool is_in_row_ = false;               ///< the lanes go to a parallel loop inside another
  llvm::Value *is_streaming_ = nullptr;  ///< whether the loop moves more than the caches hold
  std::set<Path> streamed_;              ///< the leaves whose writes then go around them
  std::vector<OpenLoop> loops_;
  std::unordered_map<Id, Accumulator> accumulators_; ///< where each reduction's contributions go
  llvm::BasicBlock *end_ = nullptr;                  ///< of the task
  llvm::BasicBlock *after_failure_ = nullptr;
  /// For each `after_failure_`, the block in which all checks that go there record their failure.
  std::unordered_map<llvm::BasicBlock *, llvm::BasicBlock *> recorders_;
  llvm::Value *shared_memory_ = nullptr; ///< made when it is first needed
  Meeting meeting_;
  llvm::AllocaInst *has_failed_ = nullptr; ///< set by a failed check, while a thread works for others
};

} // namespace ravel::jit
