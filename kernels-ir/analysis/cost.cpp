#include "kernels-ir/analysis/cost.h"

#include "kernels-ir/analysis/dependence.h"
#include "kernels-ir/analysis/slice.h"

#include <algorithm>

namespace ravel::ir {
namespace {

constexpr double assumed_steps = 8;
// Per lane. A gather is no faster than separate loads, and keeps the core from overlapping them with other work.
constexpr double gather_cost = 3;
constexpr double scatter_cost = 5;
constexpr double atomic_cost = 30;

double scalar_cost(const Op &op) {
  switch (op.code) {
  case Code::constant:
  case Code::variable:
  case Code::get:
  case Code::set: return 0;
  case Code::elementary: return op.calls_library() ? 40 : 10;
  case Code::atomic: return atomic_cost;
  case Code::div:
  case Code::rem:
  case Code::sqrt: return 10;
  case Code::if_: return 4;
  default: return 1;
  }
}

class Estimate {
public:
  Estimate(const Function &f, const Lanes &lanes, int register_bytes)
      : f_(f), lanes_(lanes), register_bytes_(register_bytes) {}

  void add(const Block &block, double repeats, double idling) {
    for (const Id id : block) {
      const Op &op = f_[id];
      scalar += repeats * scalar_cost(op) * lanes_.width();
      vector += repeats * idling * vector_cost(id, op, block);
      atomics += op.code == Code::atomic && !op.fetches && !f_.is_shared(op.path) ? repeats * (atomic_cost - 2) : 0;
      has_inner_loop |= op.repeats();
      carried += op.code == Code::variable && !lanes_.is_uniform(id) ? 1 : 0;
      if (lanes_.spread(id) == Spread::varying || (op.is_access() && !lanes_.is_uniform(op.operands[1])))
        note_size(op);
      // Some lanes idle while a divergent loop waits for the slowest.
      const bool idles = op.repeats() && lanes_.diverges(op);
      if (idles)
        obstacles.push_back(id);
      for (const Block &inner : op.blocks)
        add(inner, repeats * (op.repeats() ? assumed_steps : 1), idles ? (op.code == Code::loop ? 3 : 2) : idling);
    }
  }

  double scalar = 0;
  double vector = 0;
  double atomics = 0;
  int narrowest = 8;
  int widest = 1;
  int carried = 0; ///< vectors that live from one step of a loop to the next
  bool has_inner_loop = false;
  bool goes_lane_by_lane = false;
  std::vector<Id> obstacles;

private:
  /// How many reads of the block, this one included, one load for each lane would serve.
  int fields_beside(const Op &read, const Block &block) const {
    if (!is_indexed_read(read, lanes_))
      return 1;
    return static_cast<int>(std::ranges::count_if(block, [&](Id id) {
      const Op &other = f_[id];
      return other.code == read.code && other.operands == read.operands && size_of(other.type) == size_of(read.type) &&
             std::abs(other.value - read.value) < register_bytes_;
    }));
  }

  double vector_cost(Id id, const Op &op, const Block &block) {
    const double registers = std::max(1, lanes_.width() * size_of(op.type) / register_bytes_);
    if (is_read_of_bits(f_, op, lanes_))
      return 4 + lanes_.width() / 4.0;
    const bool is_scattered =
        op.is_access() && (lanes_.spread(op.operands[1]) == Spread::varying || !lanes_.is_uniform(op.operands[0]));
    const bool divides =
        (op.code == Code::div || op.code == Code::rem) && is_integer(op.type) && !lanes_.is_uniform(id);
    if (is_scattered || divides || op.code == Code::atomic) {
      goes_lane_by_lane = true;
      obstacles.push_back(id);
      if (const int fields = fields_beside(op, block); fields >= fewest_fields_for_rows)
        return lanes_.width() * gather_cost / fields + 4;
      return lanes_.width() * (divides || op.code == Code::atomic ? scalar_cost(op) + 3
                               : op.code == Code::write           ? scatter_cost
                                                                  : gather_cost);
    }
    if (op.is_access() && !lanes_.is_uniform(op.operands[1]))
      return registers * (lanes_.offsets(op.operands[1])[1] == size_of(op.type) ? 1 : 4);
    return scalar_cost(op) * (lanes_.spread(id) == Spread::varying ? registers : 1);
  }

  void note_size(const Op &op) {
    if (op.type == Scalar::boolean && !op.is_access())
      return;
    widest = std::max(widest, size_of(op.type));
    narrowest = std::min(narrowest, size_of(op.type));
  }

  const Function &f_;
  const Lanes &lanes_;
  int register_bytes_;
};

Estimate estimate(const Function &f, const Op &loop, const Lanes &lanes, int register_bytes) {
  Estimate result(f, lanes, register_bytes);
  result.add(loop.blocks[0], 1, 1);
  for (const Id reduction : loop.reductions()) {
    result.add(f[reduction].blocks[0], 1, 1);
    result.carried += static_cast<int>(f[reduction].value);
  }
  return result;
}

/// Rows whose lengths come from the data are usually short.
bool may_be_short(const Function &f, const Op &loop) {
  return std::ranges::any_of(Slice(f, {loop.extents().back()}).steps(),
                             [](const Slice::Step &step) { return step.op->is_access(); });
}

/// Each step of an inner loop or a reduction waits on the one before, so further vectors in flight are nearly free.
int vectors_in_flight(const Function &f, const Op &loop, const Estimate &cost, int register_bytes) {
  const bool reduces = !loop.reductions().empty() && !may_be_short(f, loop) &&
                       std::ranges::all_of(loop.reductions(), [&](Id each) { return f[each].commutative; });
  if (cost.goes_lane_by_lane || calls_library(f, loop) || (!cost.has_inner_loop && !reduces))
    return 1;

  const int spare_registers = register_bytes == 64 ? 16 : 8;
  return 4 * cost.carried <= spare_registers ? 4 : 2 * cost.carried <= spare_registers || cost.has_inner_loop ? 2 : 1;
}

} // namespace

bool calls_library(const Function &function, const Op &loop) {
  bool found = false;
  function.walk(loop.blocks[0], [&](Id, const Op &op) { found |= op.calls_library(); });
  return found;
}

WidthChoice choose_width(const Function &function, const Op &loop, int register_bytes, Vectorize wish) {
  if (function.contains(loop, Code::shuffle) || function.contains(loop, Code::ballot))
    return {warp_size};
  if (wish == Vectorize::never)
    return {};
  const Lanes lanes(function, loop, register_bytes / 4);
  const Estimate cost = estimate(function, loop, lanes, register_bytes);
  if (wish == Vectorize::automatic && cost.vector > 0.9 * cost.scalar)
    return {1, cost.obstacles};
  // The narrowest data fills a register, as long as the widest needs no more than two.
  const int in_one_register = register_bytes / cost.widest;
  const int width = register_bytes / std::max(cost.narrowest, cost.widest / 2);
  // A gather takes as long for idle lanes as for the others.
  if (cost.goes_lane_by_lane && may_be_short(function, loop))
    return {in_one_register, cost.obstacles};
  const std::optional<std::int64_t> length = function.constant(loop.extents().back());
  int in_flight = in_one_register * vectors_in_flight(function, loop, cost, register_bytes);
  while (in_flight > width && in_flight > length.value_or(in_flight))
    in_flight /= 2;
  int chosen = std::min(std::max(width, in_flight), 64);
  // Only AVX-512 can mask items of one or two bytes, so elsewhere a known length had better leave no tail.
  if (length && register_bytes < 64 && cost.narrowest < 4)
    while (chosen > shortest_row && *length % chosen != 0)
      chosen /= 2;
  return {chosen, cost.obstacles};
}

IterationCost iteration_cost(const Function &function, const Op &loop) {
  const Lanes one(function, loop, 1);
  const Estimate cost = estimate(function, loop, one, 8);
  return {cost.scalar, cost.atomics, !cost.has_inner_loop};
}

} // namespace ravel::ir
