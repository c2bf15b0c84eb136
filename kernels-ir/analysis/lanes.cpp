#include "kernels-ir/analysis/lanes.h"

#include "kernels-ir/ir/fold.h"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace ravel::ir {

Lanes::Lanes(const Function &function, const Op &loop, int width)
    : f_(function), width_(width), spreads_(function.ops.size(), Spread::uniform) {
  if (width == 1)
    return;
  lane_index_ = loop.blocks[0][loop.value - 1];
  spreads_[lane_index_] = Spread::linear;
  std::vector<std::int64_t> &lanes = offsets_[lane_index_];
  lanes.resize(width);
  std::iota(lanes.begin(), lanes.end(), 0);
  // Values only ever become varying and loops divergent, so this settles.
  do {
    changed_ = false;
    visit_loop(loop, 0);
    for (const Id reduction : loop.reductions())
      visit(f_[reduction].blocks[0], 0);
  } while (changed_);
  find_unmasked_sets(loop.blocks[0]);
}

/// In a loop without continue_, a lane that is idle directly in the body has left the loop for good.
void Lanes::find_unmasked_sets(const Block &block) {
  std::unordered_set<Id> read_later;
  for (auto id = block.rbegin(); id != block.rend(); ++id) {
    const Op &op = f_[*id];
    if (op.is_loop() && !f_.contains(op, Code::continue_))
      for (const Id inner : op.blocks[0])
        if (const Op &set = f_[inner]; set.code == Code::set && !read_later.contains(set.operands[0]) &&
                                       std::ranges::count(block, set.operands[0]) > 0)
          unmasked_sets_.insert(inner);
    f_.walk({*id}, [&](Id, const Op &each) {
      if (each.code == Code::get)
        read_later.insert(each.operands[0]);
    });
    for (const Block &inner : op.blocks)
      find_unmasked_sets(inner);
  }
}

bool Lanes::diverges(const Op &loop) const { return std::ranges::count(divergent_, &loop) > 0; }

void Lanes::make_varying(Id id) { changed_ |= std::exchange(spreads_[id], Spread::varying) != Spread::varying; }

void Lanes::make_divergent(const Op &loop) {
  if (diverges(loop))
    return;
  divergent_.push_back(&loop);
  changed_ = true;
}

void Lanes::visit_loop(const Op &op, int divergence) {
  if (op.code == Code::for_ && !(is_uniform(op.operands[0]) && is_uniform(op.operands[1]))) {
    make_divergent(op);
    if (!is_uniform(op.operands[0]))
      make_varying(op.blocks[0].front());
  }
  open_loops_.push_back({&op, divergence + (diverges(op) ? 1 : 0)});
  visit(op.blocks[0], open_loops_.back().divergence);
  open_loops_.pop_back();
}

void Lanes::visit(const Block &block, int divergence) {
  for (const Id id : block) {
    const Op &op = f_[id];
    if (op.code == Code::if_) {
      for (const Block &side : op.blocks)
        visit(side, divergence + (is_uniform(op.operands[0]) ? 0 : 1));
    } else if (op.is_loop()) {
      visit_loop(op, divergence);
    } else if (op.nature() == Nature::exit) {
      const auto left = std::span(open_loops_).last(op.value + 1);
      if (divergence > left.front().divergence || diverges(*left.front().op))
        for (const OpenLoop &loop : left)
          make_divergent(*loop.op);
    } else if (op.code == Code::variable) {
      declared_at_[id] = divergence;
    } else if (op.code == Code::set) {
      if (!is_uniform(op.operands[1]) || divergence > declared_at_[op.operands[0]])
        make_varying(op.operands[0]);
    } else if (op.fetches || op.code == Code::shuffle) {
      make_varying(id);
    } else if (op.code != Code::index && op.code != Code::ballot && op.nature() != Nature::effect) {
      classify(id, op);
    }
  }
}

void Lanes::classify(Id id, const Op &op) {
  if (op.hands_on()) {
    if (spread(op.operands[0]) == Spread::linear)
      offsets_[id] = offsets(op.operands[0]);
    spreads_[id] = spread(op.operands[0]);
    return;
  }
  if (op.code != Code::operand && std::ranges::all_of(op.operands, [&](Id operand) { return is_uniform(operand); }))
    return;
  std::optional<std::vector<std::int64_t>> constants = linear_offsets(op);
  if (!constants)
    return make_varying(id);
  spreads_[id] = std::ranges::count(*constants, 0) == width_ ? Spread::uniform : Spread::linear;
  offsets_[id] = std::move(*constants);
  needs_whole_steps_ |= op.code == Code::shr || op.code == Code::bit_and;
}

/// Where the same operation on the scalars and on the constants apart gives the whole.
std::optional<std::vector<std::int64_t>> Lanes::linear_offsets(const Op &op) const {
  if (op.type != Scalar::i64 || op.operands.size() != 2 || spread(op.operands[0]) == Spread::varying ||
      spread(op.operands[1]) == Spread::varying)
    return std::nullopt;
  const std::optional<std::int64_t> known = f_.constant(op.operands[1]);
  // The first lane's index has zeros where the lane numbers have their bits, so shifts and masks split too.
  const bool splits_bits =
      (op.code == Code::shr || op.code == Code::bit_and) && f_.unchecked(op.operands[0]) == lane_index_;
  const bool scales = known && (op.code == Code::mul || op.code == Code::shl || splits_bits);
  if (!scales && op.code != Code::add && op.code != Code::sub)
    return std::nullopt;
  std::vector<std::int64_t> result(width_);
  for (int lane = 0; lane < width_; ++lane) {
    const auto constant = [&](Id id) { return is_uniform(id) ? 0 : offsets(id)[lane]; };
    result[lane] = fold(op.code, op.type, op.type,
                        std::array{constant(op.operands[0]), scales ? *known : constant(op.operands[1])});
  }
  return result;
}

bool is_read_of_bits(const Function &f, const Op &op, const Lanes &lanes) {
  if (op.code != Code::read_fixed || op.type != Scalar::u8 || !lanes.is_uniform(op.operands[0]))
    return false;
  const Op &byte = f[op.operands[1]];
  return byte.code == Code::shr && f.constant(byte.operands[1]) == 3 &&
         lanes.spread(op.operands[1]) == Spread::varying && lanes.spread(byte.operands[0]) == Spread::linear &&
         std::ranges::equal(lanes.offsets(byte.operands[0]), std::views::iota(0, lanes.width()));
}

} // namespace ravel::ir
