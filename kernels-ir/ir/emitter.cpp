#include "kernels-ir/ir/emitter.h"

#include "kernels-ir/ir/fold.h"

#include <algorithm>

namespace ravel::ir {
namespace {

bool is_mergeable(const Op &op) {
  return op.nature() == Nature::pure || op.nature() == Nature::stable || op.nature() == Nature::check;
}

std::array<std::int64_t, 7> key_of(const Input &input) {
  return {static_cast<int>(input.source),
          input.path.argument,
          input.path.key().second,
          input.offset,
          input.value,
          static_cast<int>(input.type),
          reinterpret_cast<std::int64_t>(input.function)};
}

} // namespace

std::pair<Id, std::int64_t> split_constant(const Function &function, Id id) {
  const Op &op = function[id];
  if (op.code == Code::add && op.type == Scalar::i64)
    if (const auto addend = function.constant(op.operands[1]))
      return {op.operands[0], *addend};
  return {id, 0};
}

std::size_t Emitter::Hash::operator()(Id id) const {
  const Op &op = (*f)[id];
  std::uint64_t hash = static_cast<std::uint64_t>(op.value) * 31 + static_cast<int>(op.code);
  if (op.nature() != Nature::check)
    hash += address_of(op.path.node) + op.path.argument * std::uint64_t{0x9e3779b1};
  for (const Id operand : op.operands)
    hash = hash * 0x9e3779b97f4a7c15 + operand;
  return hash;
}

bool Emitter::Equal::operator()(Id a, Id b) const {
  const Op &x = (*f)[a];
  const Op &y = (*f)[b];
  return x.code == y.code && x.type == y.type && x.value == y.value && x.operands == y.operands &&
         (x.path == y.path || x.nature() == Nature::check);
}

Emitter::Emitter(Header header, Policy policy)
    : f_{std::move(header)}, policy_(policy), mergeable_(256, Hash{&f_}, Equal{&f_}) {
  for (const Input &input : f_.inputs)
    input_positions_.emplace(key_of(input), std::ssize(input_positions_));
  open({{}, Code::result, new_serial()});
}

Function Emitter::finish() {
  f_.body = close().ops;
  return std::move(f_);
}

int Emitter::new_serial() {
  depths_.push_back(-1);
  return static_cast<int>(depths_.size()) - 1;
}

void Emitter::open(Draft draft) {
  depths_[draft.serial] = static_cast<int>(open_.size());
  open_.push_back(std::move(draft));
}

Emitter::Draft Emitter::close() {
  Draft draft = std::move(open_.back());
  open_.pop_back();
  depths_[draft.serial] = -1;
  return draft;
}

bool Emitter::has_exited() const {
  return !open_.back().ops.empty() && f_[open_.back().ops.back()].nature() == Nature::exit;
}

Id Emitter::input(const Input &input) {
  const auto [entry, is_new] = input_positions_.emplace(key_of(input), std::ssize(f_.inputs));
  if (is_new)
    f_.inputs.push_back(input);
  return emit({.code = Code::input, .type = input.type, .value = entry->second});
}

Id Emitter::apply(Code code, std::vector<Id> operands) {
  const Scalar type = code >= Code::eq && code <= Code::le ? Scalar::boolean : f_[operands.back()].type;
  return emit({code, type, std::move(operands)});
}

Id Emitter::emit(Op op) {
  if (op.where.line == 0)
    op.where = where;
  if (const std::optional<Id> simpler = simplify(op))
    return *simpler;
  const auto id = static_cast<Id>(f_.ops.size());
  f_.ops.push_back(std::move(op));
  if (is_mergeable(f_[id]))
    if (const auto [equal, is_new] = mergeable_.insert(id); !is_new) {
      if (is_visible(*equal)) {
        f_.ops.pop_back();
        return *equal;
      }
      mergeable_.erase(equal);
      mergeable_.insert(id);
    }
  Draft &home = open_[home_depth(f_[id])];
  home.ops.push_back(id);
  serials_.push_back(home.serial);
  return id;
}

Id Emitter::emit_at(int depth, Op declaration) {
  const Id id = emit(std::move(declaration));
  open_.back().ops.pop_back();
  open_[depth].ops.push_back(id);
  serials_[id] = open_[depth].serial;
  return id;
}

void Emitter::splice(const Draft &draft) {
  for (const Id id : draft.ops) {
    open_.back().ops.push_back(id);
    serials_[id] = open_.back().serial;
  }
}

int Emitter::home_depth(const Op &op) const {
  if (op.code == Code::constant || op.code == Code::input)
    return 0;
  const bool is_guarded = op.code == Code::elementary || (op.code == Code::read_fixed && policy_.reads_are_guarded);
  if (!policy_.hoist || (op.nature() != Nature::pure && !is_guarded))
    return depth();
  int lowest = 0;
  for (const Id operand : op.operands)
    lowest = std::max(lowest, depth_of(operand));
  // Outside the outermost parallel loop, anything that is not pure would cost a launch of its own.
  if (is_guarded)
    lowest = std::max<int>(lowest, std::ranges::find(open_, Code::parallel, &Draft::owner) - open_.begin());
  // Only leaving a loop pays; leaving just a branch would be wasted work.
  for (int at = lowest; at < depth(); ++at)
    if (const Code inner = open_[at + 1].owner; inner == Code::for_ || inner == Code::loop || inner == Code::parallel)
      return at;
  return depth();
}

std::optional<Id> Emitter::simplify(Op &op) {
  const auto is_constant = [&](Id id) { return f_[id].code == Code::constant; };
  if (op.code == Code::check_divisor && f_.constant(op.operands[0]).value_or(0) != 0)
    return op.operands[0];
  if (op.is_access()) { // the constant part of its offset moves into `value`
    const std::optional<std::int64_t> known = f_.constant(op.operands[1]);
    const auto [offset, addend] = known ? std::pair(integer(0), *known) : split_constant(f_, op.operands[1]);
    op.operands[1] = offset;
    op.value = fold(Code::add, Scalar::i64, Scalar::i64, std::array{op.value, addend});
  }
  if (op.nature() != Nature::pure || op.operands.empty())
    return std::nullopt;
  const Scalar operand_type = f_[op.operands.back()].type;
  if (std::ranges::all_of(op.operands, is_constant) &&
      !(policy_.keep_products && op.code == Code::mul && is_float(op.type))) {
    std::array<std::int64_t, 3> words{};
    std::ranges::transform(op.operands, words.begin(), [&](Id id) { return f_[id].value; });
    return constant(op.type, fold(op.code, op.type, operand_type, std::span(words).first(op.operands.size())));
  }
  if (op.code == Code::select && (is_constant(op.operands[0]) || op.operands[1] == op.operands[2]))
    return op.operands[f_[op.operands[0]].value != 0 ? 1 : 2];
  if ((op.code == Code::cast || op.code == Code::bit_cast) && operand_type == op.type)
    return op.operands[0];
  if (const std::optional<Id> simpler = is_float(op.type) ? simplify_float(op) : std::nullopt)
    return simpler;
  // A choice between literals takes its type without the wide one ever being computed.
  if (const Op &inner = f_[op.operands[0]]; op.code == Code::cast && inner.code == Code::select &&
                                            (is_constant(inner.operands[1]) || is_constant(inner.operands[2])))
    return apply(Code::select, {inner.operands[0], cast(op.type, inner.operands[1]), cast(op.type, inner.operands[2])});
  return op.operands.size() == 2 && is_integer(op.type) ? simplify_integer(op) : std::nullopt;
}

/// Each iteration's copy of a reduced variable starts at the identity.
std::optional<Id> Emitter::simplify_float(const Op &op) {
  if (policy_.keep_products)
    return std::nullopt;
  if (op.code == Code::fma && f_.constant(op.operands[2]) == identity_of(Code::add, op.type))
    return apply(Code::mul, {op.operands[0], op.operands[1]});
  if (op.code == Code::add || op.code == Code::min || op.code == Code::max)
    for (const int side : {0, 1})
      if (f_.constant(op.operands[side]) == identity_of(op.code, op.type))
        return op.operands[1 - side];
  return std::nullopt;
}

/// Moves constants outward, so that an address ends as `x + c` and neighbouring fields share their `x`.
std::optional<Id> Emitter::simplify_integer(Op &op) {
  if ((op.code == Code::add || op.code == Code::mul) && f_.constant(op.operands[0]))
    std::swap(op.operands[0], op.operands[1]);
  const Id a = op.operands[0];
  const Id b = op.operands[1];
  const std::optional<std::int64_t> known = f_.constant(b);
  if (known == 0 && (op.code == Code::add || op.code == Code::sub || op.code == Code::shl || op.code == Code::shr))
    return a;
  if (known == 1 && (op.code == Code::mul || op.code == Code::div))
    return a;
  // An address must go on depending on its checked index while reads are being hoisted.
  if (known == 0 && op.code == Code::mul && !policy_.hoist)
    return b;
  if (op.type != Scalar::i64)
    return std::nullopt;

  const auto [left, left_addend] = split_constant(f_, a);
  const auto [right, right_addend] = split_constant(f_, b);
  if (op.code == Code::sub && known)
    return apply(Code::add, {a, apply(Code::neg, {b})});
  if (op.code == Code::add && known && left != a)
    return apply(Code::add, {left, apply(Code::add, {integer(left_addend), b})});
  if ((op.code == Code::add || op.code == Code::sub) && !known && (left != a || right != b))
    return apply(Code::add,
                 {apply(op.code, {left, right}), apply(op.code, {integer(left_addend), integer(right_addend)})});
  if (op.code == Code::mul && known && left != a)
    return apply(Code::add, {apply(Code::mul, {left, b}), apply(Code::mul, {integer(left_addend), b})});
  if (op.code == Code::mul && known && f_[a].code == Code::mul && f_.constant(f_[a].operands[1]))
    return apply(Code::mul, {f_[a].operands[0], apply(Code::mul, {f_[a].operands[1], b})});
  return std::nullopt;
}

} // namespace ravel::ir
