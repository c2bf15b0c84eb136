#include "kernels-ir/analysis/agreement.h"
#include "kernels-ir/ir/rewriter.h"
#include "kernels-ir/passes/passes.h"
#include "lib/diagnostics.h"
#include "lib/memory.h"

#include <ravel/detail/function_ref.h>
#include <ravel/detail/reflect.h>

#include <fmt/format.h>

namespace ravel::ir {
namespace {

/// A block's memory is on the stack of the thread that runs it.
constexpr std::int64_t most_block_bytes = 1 << 20;

/// Computing it again in a later turn gives the same, and a check that passed once passes again.
bool can_be_repeated(const Op &op) {
  return op.nature() == Nature::pure || op.nature() == Nature::stable || op.hands_on();
}
bool waits_for_use(const Op &op) { return can_be_repeated(op) && !op.can_fail(); }

/// A turn is a stretch of a thread's work that all threads do before any goes on: a parallel loop of its own.
class Split : public Rewriter {
public:
  explicit Split(const Function &f) : Rewriter(f), turns_(f.ops.size()), needed_in_(f.ops.size()) {}

private:
  Id rewrite(Id id, const Op &op) override {
    if (op.role == Role::threads) {
      split(op);
      return no_op;
    }
    if (!threads_) {
      const Id result = copy(op);
      if (op.role == Role::blocks)
        out.function().ops[result].role = Role::plain;
      return result;
    }
    if (op.code == Code::barrier || op.code == Code::reduction) // the latter have been inlined
      return no_op;
    for (const Id operand : op.operands)
      provide(operand);
    if (op.nature() == Nature::exit && turn_ && op.value >= turn_->open_loops) {
      save_variables();
      return out.emit({.code = Code::continue_, .value = op.value});
    }
    if (turn_ && op.is_loop())
      ++turn_->open_loops;
    const Id result = copy(op);
    if (turn_ && op.is_loop())
      --turn_->open_loops;
    if (kept_.contains(id) && op.code != Code::variable)
      save(id, result);
    return result;
  }

  void rewrite_all(const Block &block) override {
    if (!threads_ || turn_)
      return Rewriter::rewrite_all(block);
    Block turn;
    for (const Id id : block) {
      if (!ends_turn(id)) {
        turn.push_back(id);
        continue;
      }
      emit_turn(std::exchange(turn, {}));
      rewrite_one(id);
    }
    emit_turn(turn);
  }

  bool ends_turn(Id id) const { return agreement_->runs_once(id) && !waits_for_use(in[id]); }

  void split(const Op &threads) {
    threads_ = &threads;
    agreement_.emplace(in, threads);
    most_threads_ = in.most_threads(threads);
    const Block body(threads.blocks[0].begin() + threads.value, threads.blocks[0].end());
    ++turn_count_;
    plan(body, true);
    rewrite_all(body);
    threads_ = nullptr;
  }

  /// Numbers the turns, and finds what one of them leaves for another.
  void plan(const Block &block, bool is_between_turns) {
    for (const Id id : block) {
      const Op &op = in[id];
      const bool ends = is_between_turns && ends_turn(id);
      turns_[id] = turn_count_;
      for (const Id operand : op.operands)
        if (!waits_for_use(op) && op.code != Code::reduction)
          need(operand);
      for (const Block &inner : op.blocks) {
        turn_count_ += ends ? 1 : 0;
        plan(inner, ends);
      }
      turn_count_ += ends ? 1 : 0;
    }
  }

  void need(Id id) {
    if (turns_[id] == 0 || ends_turn(id) || std::exchange(needed_in_[id], turn_count_) == turn_count_)
      return;
    if (can_be_repeated(in[id])) {
      for (const Id operand : in[id].operands)
        need(operand);
    } else if (turns_[id] != turn_count_ && !kept_.contains(id)) {
      std::int64_t &bytes = out.function().shared_bytes;
      kept_[id] = round_up(bytes, buffer_alignment);
      bytes = kept_[id] + most_threads_ * size_of(in[id].type);
      if (bytes > most_block_bytes)
        fail_at(threads_->where, Fault::too_large,
                fmt::format("a block keeps more than {} bytes of variables across its barriers", most_block_bytes));
    }
  }

  /// Makes a value from outside this turn available in it.
  void provide(Id id) {
    if (mapped(id) != no_op && out.is_visible(mapped(id)))
      return;
    if (kept_.contains(id))
      return bind(id, restore(id));
    for (const Id operand : in[id].operands)
      provide(operand);
    bind(id, copy(in[id]));
  }

  void emit_turn(const Block &ops) {
    if (out.has_exited() || std::ranges::all_of(ops, [&](Id id) { return waits_for_use(in[id]); }))
      return;
    bool uses_warps = false;
    std::set<Id> variables;
    turn_.emplace();
    in.walk(ops, [&](Id, const Op &op) {
      uses_warps |= op.is_warp_operation();
      if ((op.code == Code::get || op.code == Code::set) && kept_.contains(op.operands[0]))
        (op.code == Code::set ? turn_->changed : variables).insert(op.operands[0]);
    });
    variables.insert(turn_->changed.begin(), turn_->changed.end());
    for_each_thread(uses_warps, [&] {
      for (const Id variable : variables) {
        bind(variable, copy(in[variable]));
        if (std::ranges::count(ops, variable) == 0)
          out.set(mapped(variable), restore(variable));
      }
      for (const Id id : ops)
        if (!waits_for_use(in[id]) && !variables.contains(id))
          rewrite_one(id);
      if (!out.has_exited())
        save_variables();
    });
    turn_.reset();
  }

  /// Lanes run along x, or through the whole block where they must be those of a warp.
  void for_each_thread(bool uses_warps, FunctionRef<void()> body) {
    std::vector<Id> extents;
    Id count = out.integer(1);
    for (const Id extent : threads_->extents())
      count = out.apply(Code::mul, {count, extents.emplace_back(mapped(extent))});
    const Block &indices = threads_->blocks[0];
    if (!uses_warps)
      return loop_along(extents, 0, out.integer(0), body);
    loop(Code::parallel, count, [&](Id number) {
      turn_->thread_number = number;
      for (std::size_t axis = extents.size(); axis-- > 1;) {
        bind(indices[axis], out.apply(Code::rem, {number, extents[axis]}));
        number = out.apply(Code::div, {number, extents[axis]});
      }
      bind(indices[0], number);
      body();
    });
  }

  void loop_along(const std::vector<Id> &extents, std::size_t axis, Id outer, FunctionRef<void()> body) {
    const bool is_last = axis + 1 == extents.size();
    loop(is_last ? Code::parallel : Code::for_, extents[axis], [&](Id index) {
      bind(threads_->blocks[0][axis], index);
      turn_->thread_number = out.apply(Code::add, {out.apply(Code::mul, {outer, extents[axis]}), index});
      is_last ? body() : loop_along(extents, axis + 1, turn_->thread_number, body);
    });
  }

  void loop(Code code, Id count, FunctionRef<void(Id)> body) {
    Block ops = out.block(code, [&] { body(out.emit({Code::index})); }).ops;
    out.emit({.code = code,
              .operands = code == Code::for_ ? std::vector{out.integer(0), count} : std::vector{count},
              .value = code == Code::for_ ? 0 : 1,
              .blocks = {std::move(ops)},
              .where = threads_->where});
  }

  Op access(Code code, Id id) {
    if (!kept_path_.node)
      kept_path_ = out.function().add_shared({"a value kept across a barrier", {}}, host_layout<std::uint8_t>());
    const Id offset = out.apply(Code::mul, {turn_->thread_number, out.integer(size_of(in[id].type))});
    return {code, in[id].type, {out.integer(kept_.at(id)), offset}, 0, kept_path_};
  }

  Id restore(Id id) { return out.emit(access(Code::read, id)); }

  void save(Id id, Id value) {
    Op write = access(Code::write, id);
    write.operands.push_back(value);
    out.emit(std::move(write));
  }

  void save_variables() {
    for (const Id variable : turn_->changed)
      save(variable, out.get(mapped(variable)));
  }

  struct Turn {
    Id thread_number = no_op;
    std::set<Id> changed{}; ///< variables that are kept
    int open_loops = 0;
  };

  const Op *threads_ = nullptr;
  std::optional<Agreement> agreement_;
  std::int64_t most_threads_ = 0;
  int turn_count_ = 0;
  std::vector<int> turns_; ///< by operation; 0 outside a thread's work
  std::vector<int> needed_in_;
  std::map<Id, std::int64_t> kept_; ///< the offset of each value's array in the block's memory
  Path kept_path_;
  std::optional<Turn> turn_;
};

} // namespace

Function split_at_barriers(const Function &function) { return Split(function).run(); }

} // namespace ravel::ir
