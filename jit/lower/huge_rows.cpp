// Rows that would keep one warp busy long after all others have ended. A warp that meets any adds them to a list, saves
// its live values and ends. The host launches the task twice more, without waiting. First all the listed rows' items
// are split evenly among many warps, each of which takes on the state of its row's thread and runs one piece. Then the
// suspended warps go on, and fold the pieces' results in order where they would have run the row.
//
// Rows are listed in any order, but a piece's length follows from their total length alone, so results repeat.
// If the list overflows there are no pieces, and every warp runs its own rows from then on.

#include "jit/lower/lowering.h"

#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include <algorithm>
#include <bit>

namespace ravel::jit {
namespace {

// A list's first word has the number of rows in its low bits, and their length in shortest pieces above those.
// A row's word has the length of the rows before it there, and below it its thread's place among the states.
constexpr int low_bits = 24;
constexpr std::int64_t low_mask = (1 << low_bits) - 1;
/// In the first word. Places count from the second warp, so that a row's word is not 0 once it is written.
constexpr std::int64_t overflowed = 1 << (low_bits - 1);
/// So that the lengths of a full list fit their bits.
constexpr std::uint64_t longest_listed_row = std::uint64_t{1} << 37;

constexpr int lane_bits = std::countr_zero(unsigned{warp_size});

llvm::Value *low_part(Builder &b, llvm::Value *word) {
  return b.CreateAnd(b.CreateTrunc(word, b.getInt32Ty()), low_mask);
}

} // namespace

llvm::Value *Lowering::row_word(RowWord which, Scalar type) {
  return load_word(hooks_.blocks()->row_word_address(b_, which), type);
}

llvm::Value *Lowering::row_table(RowWord table, llvm::Value *index) {
  return b_.CreateGEP(b_.getInt64Ty(), b_.CreateIntToPtr(row_word(table), b_.getPtrTy(hooks_.address_space())), index);
}

llvm::Value *Lowering::is_phase(Phase phase) {
  return b_.CreateICmpEQ(row_word(phase_word, Scalar::i32), b_.getInt32(static_cast<int>(phase)));
}

/// By how many bits a piece is longer than the shortest, given a list's first word.
llvm::Value *Lowering::piece_scale(llvm::Value *totals) {
  llvm::Value *excess = b_.CreateLShr(b_.CreateLShr(totals, low_bits), row_word(log_of_pieces_word));
  return b_.CreateSub(b_.getInt64(64), b_.CreateBinaryIntrinsic(llvm::Intrinsic::ctlz, excess, b_.getFalse()));
}

llvm::Value *Lowering::log_of_piece_length() {
  return b_.CreateAdd(piece_scale(load_word(row_table(list_word, b_.getInt32(0)), Scalar::i64)),
                      b_.getInt64(log_of_shortest_piece));
}

/// The first cell of a lane's state, which holds its request. The others follow at intervals of a warp.
llvm::Value *Lowering::state_at(RowWord states, llvm::Value *warp, llvm::Value *lane) {
  return row_table(states, b_.CreateAdd(b_.CreateShl(b_.CreateMul(warp, meeting_.state_words), lane_bits), lane));
}

void Lowering::branch_on_phase() {
  meeting_ = {.place = new_block(), .request = local(b_.getInt32Ty()), .wakes = new_block()};
  meeting_.state_words = b_.Insert(new llvm::FreezeInst(b_.getInt32(0)));
  llvm::BasicBlock *starts = new_block();
  b_.CreateCondBr(is_phase(Phase::start), starts, meeting_.wakes);
  b_.SetInsertPoint(starts);
}

void Lowering::emit_waking() {
  const llvm::IRBuilderBase::InsertPointGuard here(b_);
  b_.SetInsertPoint(meeting_.wakes);
  const auto number = [&](std::int32_t value) { return b_.getInt32(value); };
  const auto entry_of = [&](llvm::Value *row) {
    return load_word(b_.CreateConstGEP1_64(b_.getInt64Ty(), row_table(list_word, row), 1), Scalar::i64);
  };
  llvm::Value *warp = hooks_.group_number(b_);
  llvm::Value *lane = hooks_.position_in_group(b_);
  llvm::Value *takes_piece = is_phase(Phase::pieces);
  llvm::Value *totals = load_word(row_table(list_word, number(0)), Scalar::i64);
  llvm::Value *rows = low_part(b_, totals);
  go_on_if(b_.CreateIsNotNull(rows));
  if (program_.schedule.can_fail)
    go_on_if(b_.CreateIsNull(lanes_where(has_launch_failed())));
  llvm::Value *has_pieces = b_.CreateICmpULT(rows, number(overflowed));
  llvm::Value *shift = b_.CreateAdd(piece_scale(totals), b_.getInt64(low_bits));
  const auto first_piece = [&](llvm::Value *entry, llvm::Value *row) {
    return b_.CreateAdd(b_.CreateTrunc(b_.CreateLShr(entry, shift), b_.getInt32Ty()), row);
  };
  go_on_if(b_.CreateOr(b_.CreateNot(takes_piece),
                       b_.CreateAnd(has_pieces, b_.CreateICmpULT(warp, first_piece(totals, rows)))));

  // A piece's row is the last that does not start after it. A suspended warp is found under one of its rows.
  llvm::AllocaInst *row = local(b_.getInt32Ty());
  b_.CreateStore(b_.CreateSelect(takes_piece, number(0), warp), row);
  llvm::Value *end =
      count(number(0), b_.CreateSelect(takes_piece, number(log_of_most_huge_rows), number(0)), [&](llvm::Value *step) {
        llvm::Value *tried = b_.CreateAdd(load(row), b_.CreateLShr(number(1 << (log_of_most_huge_rows - 1)), step));
        tried = b_.CreateBinaryIntrinsic(llvm::Intrinsic::umin, tried, b_.CreateSub(rows, number(1)));
        b_.CreateStore(b_.CreateSelect(b_.CreateICmpULE(first_piece(entry_of(tried), tried), warp), tried, load(row)),
                       row);
        return b_.CreateAdd(step, number(1));
      });
  forbid_unrolling(end);
  llvm::Value *place = low_part(b_, entry_of(load(row)));
  llvm::Value *suspended = b_.CreateSub(b_.CreateLShr(place, lane_bits), number(1));
  go_on_if(b_.CreateOr(takes_piece, b_.CreateICmpEQ(suspended, warp)));

  meeting_.restored =
      state_at(states_word, suspended, b_.CreateSelect(takes_piece, b_.CreateAnd(place, warp_size - 1), lane));
  llvm::Value *saved = load_word(meeting_.restored, Scalar::i32);
  // The saved ticket is the row's number plus 1, and a lane with none reads the first word.
  llvm::Value *listed = b_.CreateLShr(saved, Meeting::ticket_shift);
  llvm::Value *first = first_piece(load_word(row_table(list_word, listed), Scalar::i64), listed);
  llvm::Value *ticket = b_.CreateSelect(takes_piece, b_.CreateSub(b_.CreateAdd(warp, number(2)), first), first);
  ticket = b_.CreateSelect(b_.CreateAnd(has_pieces, b_.CreateIsNotNull(listed)), ticket, number(0));
  llvm::Value *request =
      b_.CreateOr(b_.CreateAnd(saved, Meeting::loop_mask), b_.CreateShl(ticket, Meeting::ticket_shift));
  meeting_.restored_request = b_.CreateSelect(b_.CreateAnd(takes_piece, b_.CreateIsNotNull(lane)), number(0), request);
  b_.CreateStore(meeting_.restored_request, meeting_.request);
  guarded(b_.CreateNot(has_pieces), false, [&] { mark_overflow(); });
  meeting_.wakes = b_.GetInsertBlock();
  b_.CreateBr(meeting_.place);
}

/// An exchange, so that the count of rows cannot go on rising until it wraps.
void Lowering::mark_overflow() { update_next_list(llvm::AtomicRMWInst::Xchg, b_.getInt64(overflowed)); }

llvm::Value *Lowering::update_next_list(llvm::AtomicRMWInst::BinOp how, llvm::Value *with) {
  return b_.CreateAtomicRMW(how, row_table(next_list_word, b_.getInt32(0)), with, llvm::Align(8),
                            llvm::AtomicOrdering::Monotonic, hooks_.atomic_scope(b_.getContext()));
}

void Lowering::suspend_at_huge_rows(llvm::Value *request) {
  // A request with a ticket matches no loop.
  const bool is_narrow =
      std::ranges::all_of(meeting_.rows, [&](const auto &row) { return counter_type(f_[row.first]) == Scalar::i32; });
  llvm::Value *longest = row_word(longest_of_warp_word, is_narrow ? Scalar::i32 : Scalar::i64);
  llvm::Value *length = like(longest, 0);
  for (std::size_t i = 0; i < meeting_.rows.size(); ++i)
    length = b_.CreateSelect(b_.CreateICmpEQ(request, b_.getInt32(i + 1)),
                             b_.CreateSExt(extent_of(f_[meeting_.rows[i].first], 0), length->getType()), length);
  llvm::Value *is_huge = both(b_.CreateICmpUGT(length, longest),
                              is_narrow ? nullptr : b_.CreateICmpULT(length, b_.getInt64(longest_listed_row)));
  llvm::Value *huge = lanes_where(is_huge);
  guarded(b_.CreateIsNotNull(huge), false, [&] {
    llvm::Value *weight =
        b_.CreateLShr(b_.CreateAdd(length, like(length, (1 << log_of_shortest_piece) - 1)), log_of_shortest_piece);
    llvm::Value *added = b_.CreateOr(b_.CreateShl(b_.CreateZExt(weight, b_.getInt64Ty()), low_bits), 1);
    llvm::Value *before = update_next_list(llvm::AtomicRMWInst::Add, b_.CreateSelect(is_huge, added, b_.getInt64(0)));
    llvm::Value *row = low_part(b_, before);
    llvm::Value *ticket = b_.CreateAdd(row, b_.getInt32(1));
    llvm::Value *room = b_.CreateUDiv(
        b_.CreateMul(row_word(most_huge_rows_word, Scalar::i32), b_.getInt32(usual_state_words)), meeting_.state_words);
    guarded(b_.CreateIsNull(lanes_where(b_.CreateAnd(is_huge, b_.CreateICmpUGE(row, room)))), false, [&] {
      llvm::Value *lane = hooks_.position_in_group(b_);
      llvm::Value *warp = from_lane(row, highest_lane(huge));
      llvm::Value *place = b_.CreateOr(b_.CreateShl(b_.CreateAdd(warp, b_.getInt32(1)), lane_bits), lane);
      guarded(is_huge, false, [&] {
        store_word(row_table(next_list_word, ticket),
                   b_.CreateOr(b_.CreateAnd(before, ~low_mask), b_.CreateZExt(place, b_.getInt64Ty())), Scalar::i64);
      });
      meeting_.saved = state_at(next_states_word, warp, lane);
      store_word(meeting_.saved,
                 b_.CreateSelect(is_huge, b_.CreateOr(request, b_.CreateShl(ticket, Meeting::ticket_shift)), request),
                 Scalar::i32);
      meeting_.suspends = b_.GetInsertBlock();
      end_task();
    });
    mark_overflow();
  });
}

/// Once the locals are values, those that live across the meeting place are its phi nodes.
void Lowering::save_and_restore_state() {
  std::vector<llvm::AllocaInst *> locals;
  for (llvm::Instruction &each : function_.getEntryBlock())
    if (auto *local = llvm::dyn_cast<llvm::AllocaInst>(&each))
      locals.push_back(local);
  // So that a lane saves no undefined value.
  b_.SetInsertPointPastAllocas(&function_);
  for (llvm::AllocaInst *local : locals)
    b_.CreateStore(llvm::Constant::getNullValue(local->getAllocatedType()), local);
  llvm::DominatorTree tree(function_);
  llvm::PromoteMemToReg(locals, tree);

  int words = 1;
  for (llvm::PHINode &value : meeting_.place->phis()) {
    if (value.getIncomingValueForBlock(meeting_.wakes) == meeting_.restored_request)
      continue;
    const auto cell = [&](llvm::Value *first) {
      return b_.CreateConstGEP1_64(b_.getInt64Ty(), first, std::uint64_t{warp_size} * words);
    };
    const Scalar kind = value.getType()->isIntegerTy(1) ? Scalar::boolean : Scalar::i64;
    b_.SetInsertPoint(meeting_.suspends->getTerminator());
    store_word(cell(meeting_.saved), &value, kind);
    b_.SetInsertPoint(meeting_.wakes->getTerminator());
    llvm::Type *type = kind == Scalar::boolean ? b_.getInt8Ty() : value.getType();
    value.setIncomingValueForBlock(
        meeting_.wakes, from_memory(b_.CreateAlignedLoad(type, cell(meeting_.restored), llvm::Align(8)), kind));
    ++words;
  }
  meeting_.state_words->replaceAllUsesWith(b_.getInt32(std::max(words, usual_state_words)));
}

} // namespace ravel::jit
