#include "kernels-ir/analysis/narrow_values.h"

#include "kernels-ir/analysis/launch_values.h"

#include <algorithm>

namespace ravel::ir {
namespace {

bool is_comparison(const Op &op) { return op.code >= Code::eq && op.code <= Code::le; }

bool is_linear(const Op &op) {
  constexpr Code codes[] = {Code::add, Code::sub, Code::mul, Code::neg, Code::min, Code::max, Code::select};
  return op.type == Scalar::i64 && std::ranges::count(codes, op.code) > 0;
}

/// The operands that count or locate items.
std::span<const Id> index_operands(const Op &op) {
  if (op.is_access())
    return std::span(op.operands).subspan(1, 1);
  if (op.code == Code::parallel)
    return op.extents();
  const bool takes_indices = op.code == Code::for_ || op.code == Code::check_index || op.code == Code::guarded;
  return takes_indices ? std::span(op.operands) : std::span<const Id>();
}

/// By operation. Only these are assumed to be small, since a seed or a time often is not.
std::vector<bool> find_indices(const Function &f) {
  std::vector<bool> is_index(f.ops.size());
  for (Id id = f.ops.size(); id-- > 0;)
    for (const Id operand : is_index[id] && is_linear(f[id]) ? std::span(f[id].operands) : index_operands(f[id]))
      is_index[operand] = true;
  return is_index;
}

} // namespace

NarrowValues::NarrowValues(const Function &function, bool bounds_offsets)
    : f_(function), known_(find_known_at_launch(function)) {
  for (const Op &op : f_.ops)
    ranges_.push_back(op.code == Code::constant && op.type == Scalar::i64 ? Interval{op.value, op.value}
                                                                          : whole(op.type));
  const std::vector<bool> is_index = find_indices(f_);
  f_.walk([&](Id id, const Op &op) {
    if (known_[id] || op.code == Code::index)
      return;
    assume_operands(op, is_index[id]);
    if (op.code == Code::for_)
      ranges_[op.blocks[0].front()] = {ranges_[op.operands[0]].low,
                                       std::max(ranges_[op.operands[0]].low, ranges_[op.operands[1]].high - 1)};
    if (op.code == Code::parallel) {
      for (int axis = 0; axis < op.value; ++axis)
        ranges_[op.blocks[0][axis]] = {0, std::max<Wide>(ranges_[op.operands[axis]].high - 1, 0)};
      if (op.value > 1 && std::ranges::all_of(op.extents(), [&](Id extent) -> bool { return known_[extent]; }))
        boxes_.push_back(&op);
    }
    // Only what describes a sequence is read without a path.
    const bool is_offset = bounds_offsets && op.code == Code::read_fixed && !op.path.node;
    assumes_offsets_ |= is_offset;
    ranges_[id] = is_offset ? Interval{0, limit - 1} : range_of(op);
  });
}

void NarrowValues::assume_operands(const Op &op, bool is_index) {
  const bool meets_narrow =
      std::ranges::any_of(op.operands, [&](Id operand) { return !known_[operand] && fits(operand); });
  const bool would_gain = meets_narrow && (is_comparison(op) || op.code == Code::div || op.code == Code::rem ||
                                           (is_index && is_linear(op)));
  for (const Id operand : would_gain ? std::span(op.operands) : index_operands(op))
    if (known_[operand] && f_[operand].type == Scalar::i64 && !f_.constant(operand) && !fits(operand)) {
      assumed_.push_back(operand);
      ranges_[operand] = {1 - limit, limit - 1};
    }
}

Interval NarrowValues::range_of(const Op &op) const {
  if (op.operands.empty() || !is_integer(op.type))
    return whole(op.type);
  const auto operand = [&](std::size_t i) { return ranges_[op.operands[std::min(i, op.operands.size() - 1)]]; };
  if (op.code == Code::check_index) // an extent is never negative
    return {0, std::max<Wide>(std::min(operand(0).high, operand(1).high - 1), 0)};
  if (op.hands_on())
    return operand(0);
  if (op.nature() != Nature::pure || std::ranges::any_of(op.operands, [&](Id x) { return is_float(f_[x].type); }))
    return whole(op.type);
  // Whatever the divisor, neither is further from 0 than the dividend.
  if (const Wide most = std::max(-operand(0).low, operand(0).high);
      (op.code == Code::div || op.code == Code::rem) && fits(op.operands[0]))
    return {-most, most};
  return range_after(op, operand(0), operand(1), operand(2));
}

bool NarrowValues::fits(Id id) const {
  return f_[id].type == Scalar::i64 && ranges_[id].low >= lowest(Scalar::i32) &&
         ranges_[id].high <= highest(Scalar::i32);
}

bool NarrowValues::works_on_halves(Id id) const {
  const Op &op = f_[id];
  const bool gives_narrow = fits(id) && (is_linear(op) || op.code == Code::div || op.code == Code::rem ||
                                         op.code == Code::shr || op.code == Code::bit_and);
  const bool only_reads = is_comparison(op) || op.code == Code::check_index || op.code == Code::check_length ||
                          (op.code == Code::cast && is_float(op.type));
  const std::span numbers = std::span(op.operands).subspan(op.code == Code::select ? 1 : 0);
  return (gives_narrow || only_reads) && std::ranges::all_of(numbers, [&](Id operand) { return fits(operand); });
}

bool NarrowValues::counts_in_halves(const Op &loop) const {
  if (loop.value > 1)
    return std::ranges::count(boxes_, &loop) > 0 &&
           std::ranges::all_of(loop.extents(), [&](Id extent) { return fits(extent); });
  // A grid's step can be as large as its count.
  const std::int64_t most = loop.role == Role::plain ? limit + limit / 2 : limit;
  return fits(loop.operands[0]) && ranges_[loop.operands[0]].high <= most;
}

bool NarrowValues::hold(FunctionRef<std::int64_t(Id)> value_of) const {
  const auto is_small = [&](Id id) {
    const std::int64_t value = value_of(id);
    return value > -limit && value < limit;
  };
  const auto has_few_iterations = [&](const Op *loop) {
    Wide iterations = 1;
    for (const Id extent : loop->extents())
      iterations = std::clamp<Wide>(iterations * value_of(extent), 0, limit);
    return iterations < limit;
  };
  return std::ranges::all_of(assumed_, is_small) && std::ranges::all_of(boxes_, has_few_iterations);
}

} // namespace ravel::ir
