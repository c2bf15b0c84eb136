#include "kernels-ir/analysis/launch_values.h"
#include "kernels-ir/analysis/streams.h"
#include "kernels-ir/ir/rewriter.h"
#include "kernels-ir/passes/for_gpu.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace ravel::ir {
namespace {

/// Of all the steps together. More would cost more in compiling than it saves.
constexpr std::size_t most_operations = 256;
/// What a thread may hold before its registers limit how many threads a GPU runs.
constexpr std::int64_t most_bytes_read = 96;
constexpr std::int64_t sector_bytes = 32;

class SeveralSteps : public Rewriter {
public:
  explicit SeveralSteps(const Function &f) : Rewriter(f, {.hoist = true}), known_(find_known_at_launch(f)) {}

private:
  struct Plan {
    int steps;
    std::set<Id> bases; ///< that must be aligned
  };

  Id rewrite(Id /*id*/, const Op &op) override {
    if (op.code == Code::for_ && in_thread_)
      if (const std::optional<Plan> plan = plan_serial(op))
        return emit_serial(op, *plan);
    if (op.code != Code::parallel || in_thread_)
      return copy(op);
    in_thread_ = true;
    const std::optional<Plan> plan = plan_parallel(op);
    const Id result = plan ? emit_parallel(op, *plan) : copy(op);
    in_thread_ = false;
    return result;
  }

  /// Each reduction gets one operand a step, so that they come in one order however the steps are interleaved.
  bool is_straight(const Op &loop) const {
    std::set<Id> reductions;
    return std::ranges::all_of(loop.blocks[0], [&](Id id) {
      const Op &op = in[id];
      if (op.code == Code::contribute)
        return reductions.insert(op.operands[0]).second;
      return op.blocks.empty() && op.nature() != Nature::exit && op.code != Code::atomic && op.code != Code::barrier &&
             !op.is_warp_operation() && !op.calls_library();
    });
  }

  static std::set<Id> bases_to_align(const Streams &streams, int steps) {
    std::set<Id> bases;
    for (const Stream &stream : streams.rising)
      if (stream.has_neighbours || (steps > 1 && stream.is_dense()))
        bases.insert(stream.base);
    return bases;
  }

  std::optional<Plan> plan_serial(const Op &loop) const {
    const Block &body = loop.blocks[0];
    if (in.constant(loop.operands[0]) != 0 || !known_[loop.operands[1]] || !is_straight(loop) ||
        body.size() * Streams::most_steps > most_operations ||
        std::ranges::any_of(body, [&](Id id) { return in[id].can_fail(); }))
      return std::nullopt;
    return Plan{Streams::most_steps, bases_to_align(Streams(in, loop, known_), Streams::most_steps)};
  }

  std::optional<Plan> plan_parallel(const Op &loop) const {
    const std::size_t operations = loop.blocks[0].size();
    if (loop.role != Role::plain || loop.value != 1 || operations > most_operations || !is_straight(loop))
      return std::nullopt;
    const Streams streams(in, loop, known_);
    std::int64_t steps = 1;
    std::int64_t bytes_read = 0;
    // Several steps put neighbouring threads further apart, which must not part those that shared a sector.
    bool may_spread = !streams.has_others;
    for (const Stream &stream : streams.rising) {
      bytes_read += stream.writes ? 0 : stream.bytes;
      if (stream.is_dense())
        steps = std::max(steps, widest_access / std::gcd(widest_access, stream.stride));
      else
        may_spread &= stream.stride >= sector_bytes;
    }
    steps = may_spread ? std::min<std::int64_t>(steps, Streams::most_steps) : 1;
    while (steps > 1 && (steps * bytes_read > most_bytes_read || steps * operations > most_operations))
      steps /= 2;
    Plan plan{static_cast<int>(steps), bases_to_align(streams, static_cast<int>(steps))};
    return plan.bases.empty() ? std::nullopt : std::optional(std::move(plan));
  }

  Id plus(Id a, Id b) { return out.apply(Code::add, {a, b}); }
  Id times(Id a, int factor) { return out.apply(Code::mul, {a, out.integer(factor)}); }
  Id over(Id a, int divisor) {
    return out.apply(Code::shr, {a, out.integer(std::countr_zero(static_cast<unsigned>(divisor)))});
  }
  Id at_least_0(Id a) { return out.apply(Code::max, {a, out.integer(0)}); }

  /// How many times the second body runs.
  Id whole_groups(Id count, const Plan &plan) {
    Id bits = out.integer(0);
    for (const Id base : plan.bases)
      bits = base == *plan.bases.begin() ? mapped(base) : out.apply(Code::bit_or, {bits, mapped(base)});
    const Id is_aligned =
        out.apply(Code::eq, {out.apply(Code::bit_and, {bits, out.integer(widest_access - 1)}), out.integer(0)});
    return out.apply(Code::select, {is_aligned, over(count, plan.steps), out.integer(0)});
  }

  template <class Fill> void count(Id begin, Id end, bool is_left_over, const Fill &fill) {
    Block body = out.block(Code::for_, [&] { fill(out.emit({Code::index})); }).ops;
    out.emit(
        {.code = Code::for_, .operands = {begin, end}, .value = is_left_over ? 1 : 0, .blocks = {std::move(body)}});
  }

  void one_step_at_a_time(const Op &loop, Id begin, Id end) {
    count(begin, end, true, [&](Id index) { inline_block(loop.blocks[0], {&index, 1}); });
  }

  Id emit_serial(const Op &loop, const Plan &plan) {
    const Id end = mapped(loop.operands[1]);
    const Id groups = whole_groups(at_least_0(end), plan);
    count(out.integer(0), groups, false, [&](Id group) { emit_steps(loop, plan, group); });
    one_step_at_a_time(loop, times(groups, plan.steps), end);
    return no_op;
  }

  Id emit_parallel(const Op &loop, const Plan &plan) {
    const Id end = at_least_0(mapped(loop.operands[0]));
    const Id groups = whole_groups(end, plan);
    const Id saved = times(groups, plan.steps - 1);
    // A thread of a reduction takes the same items however they are aligned, so that its result is the same.
    const bool keeps_groups = !loop.reductions().empty() && plan.steps > 1;
    const Id units = keeps_groups ? plus(over(plus(end, out.integer(-1)), plan.steps), out.integer(1))
                                  : out.apply(Code::sub, {end, saved});
    Op result{.code = Code::parallel, .operands = {units}, .value = 1, .where = loop.where};
    for (const Id reduction : loop.reductions())
      result.operands.push_back(mapped(reduction));
    const auto rest = [&](Id unit) {
      if (!keeps_groups)
        return inline_block(loop.blocks[0], std::array{plus(unit, saved)});
      const Id first = times(unit, plan.steps);
      one_step_at_a_time(loop, first, out.apply(Code::min, {plus(first, out.integer(plan.steps)), end}));
    };
    const auto body = [&] {
      const Id unit = out.emit({Code::index});
      Op branch{.code = Code::if_, .operands = {out.apply(Code::lt, {unit, groups})}};
      branch.blocks.push_back(out.block(Code::if_, [&] { emit_steps(loop, plan, unit); }).ops);
      branch.blocks.push_back(out.block(Code::if_, [&] { rest(unit); }).ops);
      out.emit(std::move(branch));
    };
    result.blocks = {out.block(Code::parallel, body).ops};
    return out.emit(std::move(result));
  }

  /// A parallel loop's steps go side by side, an operation at a time, and a serial loop's one after another.
  void emit_steps(const Op &loop, const Plan &plan, Id group) {
    std::map<Id, Id> unmasked;
    for (const Id base : plan.bases) {
      unmasked[base] = mapped(base);
      bind(base, out.apply(Code::bit_and, {mapped(base), out.integer(-widest_access)}));
    }
    const Block &body = loop.blocks[0];
    std::vector<std::unordered_map<Id, Id>> values(plan.steps);
    const auto emit = [&](int step, Id id) {
      const Op &op = in[id];
      for (const Id operand : op.operands)
        if (const auto own = values[step].find(operand); own != values[step].end())
          bind(operand, own->second);
      if (id == body.front())
        bind(id, plus(times(group, plan.steps), out.integer(step)));
      else if (step > 0 && splits_into_blocks(in, op, body.front()))
        bind(id, plus(values[0][id], out.integer(op.code == Code::bit_and ? step : 0)));
      else
        rewrite_one(id);
      values[step][id] = mapped(id);
    };
    const int length = static_cast<int>(body.size());
    for (int i = 0; i < plan.steps * length; ++i)
      loop.code == Code::parallel ? emit(i % plan.steps, body[i / plan.steps]) : emit(i / length, body[i % length]);
    for (const auto &[base, value] : unmasked)
      bind(base, value);
  }

  std::vector<bool> known_;
  bool in_thread_ = false;
};

} // namespace

Function take_several_steps(const Function &function) { return SeveralSteps(function).run(); }

} // namespace ravel::ir
