#include "kernels-ir/analysis/intervals.h"

#include "kernels-ir/ir/fold.h"

#include <algorithm>

namespace ravel::ir {
namespace {

std::vector<Id> operands_of(const Survey &survey, Id id) {
  const Op &op = survey.function[id];
  if (op.code == Code::index) {
    const auto [begin, end] = survey.bounds_of(id);
    return begin == no_op ? std::vector{end} : std::vector{end, begin};
  }
  if (op.code == Code::check_index || op.code == Code::check_divisor)
    return {op.operands[0]};
  const bool on_integers = std::ranges::none_of(op.operands, [&](Id x) { return is_float(survey.function[x].type); });
  return op.nature() == Nature::pure && (on_integers || survey.is_known_at_launch(id)) ? op.operands
                                                                                       : std::vector<Id>();
}

template <class Apply> Interval at_corners(const Interval &a, const Interval &b, const Apply &apply) {
  const auto [low, high] =
      std::minmax({apply(a.low, b.low), apply(a.low, b.high), apply(a.high, b.low), apply(a.high, b.high)});
  return {low, high};
}

/// Before wrapping; nothing where there is no rule.
std::optional<Interval> unwrapped(const Op &op, const Interval &a, const Interval &b, const Interval &c) {
  const bool fits_products = a.high <= highest(Scalar::i64) && b.high <= highest(Scalar::i64);
  switch (op.code) {
  case Code::cast: return op.type == Scalar::boolean ? std::nullopt : std::optional(a);
  case Code::add: return Interval{a.low + b.low, a.high + b.high};
  case Code::sub: return Interval{a.low - b.high, a.high - b.low};
  case Code::neg: return Interval{-a.high, -a.low};
  case Code::min: return Interval{std::min(a.low, b.low), std::min(a.high, b.high)};
  case Code::max: return Interval{std::max(a.low, b.low), std::max(a.high, b.high)};
  case Code::select: return Interval{std::min(b.low, c.low), std::max(b.high, c.high)};
  case Code::mul: return fits_products ? std::optional(at_corners(a, b, std::multiplies())) : std::nullopt;
  case Code::div: return b.low > 0 ? std::optional(at_corners(a, b, std::divides())) : std::nullopt;
  case Code::rem:
    return b.low > 0 && a.low >= 0 ? std::optional(Interval{0, std::min(a.high, b.high - 1)}) : std::nullopt;
  case Code::shr:
    return b.low >= 0 && b.high < 64 ? std::optional(at_corners(
                                           a, b, [](Wide x, Wide count) { return x >> count; }))
                                     : std::nullopt;
  case Code::bit_and:
    return a.low >= 0 || b.low >= 0 ? std::optional(Interval{0, b.low >= 0 ? b.high : a.high}) : std::nullopt;
  default: return std::nullopt;
  }
}

Interval exactly(Scalar type, std::int64_t word) { return {widen(type, word), widen(type, word)}; }

} // namespace

Interval range_after(const Op &op, const Interval &a, const Interval &b, const Interval &c) {
  const std::optional<Interval> result = unwrapped(op, a, b, c);
  return result && result->low >= lowest(op.type) && result->high <= highest(op.type) ? *result : whole(op.type);
}

Intervals::Intervals(const Survey &survey, std::vector<Id> values)
    : slice_(survey.function, std::move(values), [&](Id id) { return operands_of(survey, id); }), survey_(&survey) {}

Intervals::Found Intervals::evaluate(std::span<const std::int64_t> inputs, std::pmr::memory_resource *memory,
                                     std::span<const Pin> pins) const {
  Found found(slice_, memory);
  std::pmr::vector<Interval> &all = found.intervals_;
  all.reserve(slice_.steps().size());
  const auto interval_of = [&](const Slice::Step &step) -> Interval {
    const Op &op = *step.op;
    if (op.code == Code::constant || op.code == Code::input)
      return exactly(op.type, op.code == Code::constant ? op.value : inputs[op.value]);
    if (step.is_leaf)
      return whole(op.type);
    const auto operand = [&](std::size_t i) -> const Interval & { return all[step.operands[i]]; };
    if (op.code == Code::index) {
      if (const auto pin = std::ranges::find(pins, step.id, &Pin::index); pin != pins.end())
        return {pin->value, pin->value};
      return {survey_->bounds_of(step.id).first == no_op ? 0 : operand(1).low, operand(0).high - 1};
    }
    if (op.nature() == Nature::check)
      return operand(0);

    const std::size_t count = op.operands.size();
    std::array<std::int64_t, 3> words{};
    bool all_exact = true;
    for (std::size_t i = 0; i < count; ++i) {
      if (operand(i).is_empty())
        return operand(i);
      all_exact &= operand(i).is_exact();
      words[i] = static_cast<std::int64_t>(operand(i).low);
    }
    if (all_exact) // floats too, as their words
      return exactly(op.type, fold(op.code, op.type, slice_.steps()[step.operands[count - 1]].op->type,
                                   std::span(words).first(count)));
    return range_after(op, operand(0), operand(count > 1 ? 1 : 0), operand(count - 1));
  };
  for (const Slice::Step &step : slice_.steps())
    all.push_back(interval_of(step));
  return found;
}

std::vector<bool> find_boundable(const Survey &survey) {
  std::vector<bool> boundable(survey.function.ops.size());
  survey.function.walk([&](Id id, const Op &op) {
    const std::vector<Id> operands = operands_of(survey, id);
    const auto count = std::ranges::count_if(operands, [&](Id operand) -> bool { return boundable[operand]; });
    const bool one_is_enough =
        op.code == Code::bit_and || op.code == Code::rem || op.code == Code::min || op.code == Code::max;
    boundable[id] = survey.is_known_at_launch(id) || size_of(op.type) <= 2 ||
                    (count > 0 && (one_is_enough || count == std::ssize(operands)));
  });
  return boundable;
}

} // namespace ravel::ir
