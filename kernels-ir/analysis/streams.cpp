#include "kernels-ir/analysis/streams.h"

#include <algorithm>
#include <bit>
#include <map>

namespace ravel::ir {
namespace {

/// Values that share their parts could otherwise take exponential time.
constexpr int deepest = 8;
constexpr std::int64_t longest_stride = 1 << 20;

std::optional<std::int64_t> stride_of(const Function &f, Id id, Id index, int depth) {
  const Op &op = f[id];
  if (id == index || op.code == Code::constant)
    return id == index ? 1 : 0;
  if (splits_into_blocks(f, op, index))
    return op.code == Code::bit_and ? 1 : 0;
  if (depth == deepest || op.type != Scalar::i64 || (op.code != Code::add && op.code != Code::mul))
    return std::nullopt;
  const std::optional<std::int64_t> left = stride_of(f, op.operands[0], index, depth + 1);
  const std::optional<std::int64_t> right =
      op.code == Code::add ? stride_of(f, op.operands[1], index, depth + 1) : f.constant(op.operands[1]);
  if (!left || !right)
    return std::nullopt;
  const Wide stride = op.code == Code::add ? Wide{*left} + *right : Wide{*left} * *right;
  return stride >= 0 && stride <= longest_stride ? std::optional(static_cast<std::int64_t>(stride)) : std::nullopt;
}

int trailing_zeros(const Function &f, Id id, int depth) {
  constexpr int plenty = 12;
  const Op &op = f[id];
  if (op.code == Code::constant)
    return std::min(std::countr_zero(static_cast<std::uint64_t>(op.value)), plenty);
  if (depth == deepest)
    return 0;
  const auto of = [&](int operand) { return trailing_zeros(f, op.operands[operand], depth + 1); };
  switch (op.code) {
  case Code::add:
  case Code::sub: return std::min(of(0), of(1));
  case Code::mul: return std::min(of(0) + of(1), plenty);
  case Code::bit_and: return std::max(of(0), of(1));
  default: return 0;
  }
}

} // namespace

Streams::Streams(const Function &function, const Op &loop, const std::vector<bool> &known) {
  std::map<std::tuple<Id, Id, bool>, std::size_t> numbers;
  for (const Id id : loop.blocks[0]) {
    const Op &op = function[id];
    if (!op.is_access() || (known[op.operands[0]] && known[op.operands[1]]))
      continue;
    const std::int64_t stride = stride_of(function, op.operands[1], loop.blocks[0].front(), 0).value_or(0);
    if (stride == 0 || !known[op.operands[0]]) {
      has_others = true;
      continue;
    }
    const bool writes = op.code == Code::write;
    const auto [entry, is_new] = numbers.try_emplace({op.operands[0], op.operands[1], writes}, rising.size());
    if (is_new)
      rising.push_back({op.operands[0], stride, writes});
    Stream &stream = rising[entry->second];
    const std::int64_t size = size_of(op.type);
    stream.bytes += stream.fields.insert(op.value).second ? size : 0;
    stream.has_neighbours |= stream.fields.contains(op.value - size) || stream.fields.contains(op.value + size);
  }
}

bool splits_into_blocks(const Function &function, const Op &op, Id index) {
  if ((op.code != Code::shr && op.code != Code::bit_and) || op.operands[0] != index)
    return false;
  const auto by = static_cast<std::uint64_t>(function.constant(op.operands[1]).value_or(0));
  return op.code == Code::shr ? by >= std::uint64_t{std::countr_zero(unsigned{Streams::most_steps})}
                              : by + 1 >= Streams::most_steps && std::has_single_bit(by + 1);
}

std::int64_t evident_alignment(const Function &function, Id value) {
  return std::int64_t{1} << trailing_zeros(function, value, 0);
}

} // namespace ravel::ir
