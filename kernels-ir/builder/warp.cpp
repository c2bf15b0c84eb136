// What the lanes of a warp do together.

#include "kernels-ir/builder/grid.h"

#include <ravel/grid.h>
#include <ravel/math.h>

namespace ravel {

using namespace ir;

namespace {

Id lane_of(Trace &t) {
  return t.out.apply(Code::bit_and, {current_grid(t).thread_number, t.out.integer(warp_size - 1)});
}

Value shuffle_from(Trace &t, const Operand &value, Id lane) {
  const Term plain = harden(t, settle(t, t.term(value.value)), "shuffled");
  return t.value(map_alternatives(t, {&plain, 1}, [&](std::span<const Term> leaf) {
    return scalar_term(t, t.emit({Code::shuffle, leaf[0].type.scalar(), {leaf[0].op, lane, t.grid->members}}));
  }));
}

Value shuffle_relative(const Operand &value, Code code, const Operand &by) {
  Trace &t = Trace::at(value.where);
  Emitter &out = t.out;
  const Id own = lane_of(t);
  const Id other = out.apply(code, {own, as_index(t, t.term(by.value), "a distance between lanes")});
  const Id exists = out.apply(Code::lt, {out.cast(Scalar::u64, other), out.cast(Scalar::u64, t.grid->lanes)});
  return shuffle_from(t, value, out.apply(Code::select, {exists, other, own}));
}

} // namespace

void ir::find_warp(Trace &t, Grid &grid) {
  Emitter &out = t.out;
  const bool has_whole_warps = out.function().constant(grid.threads).value_or(1) % warp_size == 0 ||
                               out[grid.threads].code == Code::input; // only a chosen size is not checked
  const auto count_lanes = [&] {
    const Id from_here =
        out.apply(Code::sub, {grid.threads, out.apply(Code::mul, {grid.warp, out.integer(warp_size)})});
    return has_whole_warps ? out.integer(warp_size) : out.apply(Code::min, {from_here, out.integer(warp_size)});
  };
  grid.warp = out.apply(Code::shr, {grid.thread_number, out.integer(std::countr_zero(unsigned{warp_size}))});
  const Id one = out.constant(Scalar::u32, 1);
  grid.members = out.apply(Code::sub, {out.apply(Code::shl, {one, out.cast(Scalar::u32, count_lanes())}), one});
  // With several axes it takes a shuffle to show `Agreement` that all lanes have this number.
  if (grid.block_size.size() > 1)
    grid.warp = t.emit({Code::shuffle, Scalar::i64, {grid.warp, out.integer(0), grid.members}});
  grid.lanes = count_lanes();
}

Value lane_index(Location where) {
  Trace &t = Trace::at(where);
  return t.value(scalar_term(t, lane_of(t)));
}

Value warp_index(Location where) {
  Trace &t = Trace::at(where);
  return t.value(scalar_term(t, current_grid(t).warp));
}

Value shuffle(const Operand &value, const Operand &lane) {
  Trace &t = Trace::at(value.where);
  Emitter &out = t.out;
  const Id last = out.apply(Code::add, {current_grid(t).lanes, out.integer(-1)});
  const Id wanted = out.apply(Code::bit_and, {as_index(t, t.term(lane.value), "a lane"), out.integer(warp_size - 1)});
  return shuffle_from(t, value, out.apply(Code::min, {wanted, last}));
}

Value shuffle_up(const Operand &value, const Operand &distance) { return shuffle_relative(value, Code::sub, distance); }
Value shuffle_down(const Operand &value, const Operand &distance) {
  return shuffle_relative(value, Code::add, distance);
}
Value shuffle_xor(const Operand &value, const Operand &bits) { return shuffle_relative(value, Code::bit_xor, bits); }

Value ballot(const Operand &condition) {
  Trace &t = Trace::at(condition.where);
  const Id members = current_grid(t).members;
  return t.value(
      scalar_term(t, t.emit({Code::ballot, Scalar::u32, {as_condition(t, t.term(condition.value)), members}})));
}

Value vote_any(const Operand &condition) {
  return Operand(ballot(condition), condition.where) != Operand(0, condition.where);
}

Value vote_all(const Operand &condition) { return !vote_any({!detail::condition(condition), condition.where}); }

} // namespace ravel
