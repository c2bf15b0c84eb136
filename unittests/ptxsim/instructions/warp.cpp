// Operations among the lanes of a warp. Each lane offers a value and waits; `inner` then makes its result from the
// offers.
#include "instructions/compute.h"

#include <algorithm>

namespace ptxsim {
namespace {

template <unsigned Value, unsigned Mask> const Instruction *offer(Thread &thread, const Instruction &instruction) {
  const auto mask = defined_value<uint32_t>(thread.operand(instruction, Mask), "a lane mask");
  thread.block->wait_for_warp(thread, instruction, mask, thread.operand(instruction, Value));
  return nullptr;
}

enum class Shuffle { up, down, butterfly, index };

/// Operands: result, whether the source was in range, value, lane or distance, segment and clamp, mask.
template <Shuffle Mode> const Instruction *finish_shuffle(Thread &thread, const Instruction &instruction) {
  const Register selector = thread.operand(instruction, 3), control = thread.operand(instruction, 4);
  const int lane = thread.lane(), amount = selector.bits & 31, segment = control.bits >> 8 & 31;
  const int bound = (lane & segment) | (control.bits & 31 & ~segment);
  int source = (lane & segment) | (amount & ~segment);
  if (Mode != Shuffle::index)
    source = Mode == Shuffle::up ? lane - amount : Mode == Shuffle::down ? lane + amount : lane ^ amount;
  const bool in_range = Mode == Shuffle::up ? source >= bound : source <= bound;
  if (!in_range)
    source = lane;
  const Warp &warp = thread.block->warp_of(thread);
  const bool defined = !((selector.undefined | control.undefined) & 31);
  // Reading a lane that takes no part is harmless until the value is used.
  thread.operand(instruction, 0) = defined && (warp.members >> source & 1) ? warp.offers[source] : Register{};
  thread.operand(instruction, 1) = {in_range, !defined};
  return &instruction + 1;
}

void decode_shfl(Decoder &d) {
  d.expect("sync");
  d.expect("b32");
  d.bind_destination_and_predicate(d.take_operand(), type_of<uint32_t>());
  for (int i = 0; i < 4; ++i)
    d.source<uint32_t>();
  d.instruction.run = offer<2, 5>;
  if (d.accept("up"))
    d.instruction.inner = finish_shuffle<Shuffle::up>;
  else if (d.accept("down"))
    d.instruction.inner = finish_shuffle<Shuffle::down>;
  else if (d.accept("bfly"))
    d.instruction.inner = finish_shuffle<Shuffle::butterfly>;
  else if (d.accept("idx"))
    d.instruction.inner = finish_shuffle<Shuffle::index>;
  else
    d.unsupported();
}

/// One step of a fold over the members of a warp operation.
template <class T> struct Step {
  T own, other;
  unsigned other_lane;
};

/// Decodes `result, value, mask`, where the result folds `Combine` over the members' values from `Initial`.
template <auto Initial, class T, class Combine> void decode_fold(Decoder &d, Combine) {
  using Result = decltype(Initial);
  d.destination<Result>();
  d.source<T>();
  d.source<uint32_t>();
  d.instruction.run = offer<1, 2>;
  d.instruction.inner = [](Thread &thread, const Instruction &instruction) {
    const Warp &warp = thread.block->warp_of(thread);
    const T own = from_bits<T>(warp.offers[thread.lane()].bits);
    Result result = Initial;
    uint64_t undefined = 0;
    for (uint32_t lanes = warp.members; lanes != 0; lanes &= lanes - 1) {
      const unsigned lane = std::countr_zero(lanes);
      result = Combine{}(result, Step<T>{own, from_bits<T>(warp.offers[lane].bits), lane});
      undefined |= warp.offers[lane].undefined & mask_of<T>;
    }
    thread.operand(instruction, 0) = {to_bits(result), undefined ? all_bits : 0};
    return &instruction + 1;
  };
}

void decode_vote(Decoder &d) {
  d.expect("sync");
  d.expect(d.peek_type() == type_of<bool>() ? "pred" : "b32");
  if (d.accept("ballot"))
    decode_fold<0U, bool>(
        d, [](uint32_t lanes, Step<bool> step) { return lanes | uint32_t{step.other} << step.other_lane; });
  else if (d.accept("all"))
    decode_fold<true, bool>(d, [](bool all, Step<bool> step) { return all && step.other; });
  else if (d.accept("any"))
    decode_fold<false, bool>(d, [](bool any, Step<bool> step) { return any || step.other; });
  else if (d.accept("uni"))
    decode_fold<true, bool>(d, [](bool same, Step<bool> step) { return same && step.other == step.own; });
}

void decode_match(Decoder &d) {
  d.expect("any");
  d.expect("sync");
  d.dispatch<uint32_t, uint64_t>(d.take_type(), [&]<class T>(T) {
    decode_fold<0U, T>(
        d, [](uint32_t lanes, Step<T> step) { return lanes | uint32_t{step.other == step.own} << step.other_lane; });
  });
}

void decode_redux(Decoder &d) {
  d.expect("sync");
  d.need_sm(80);
  d.dispatch<int32_t, uint32_t>(d.take_type(), [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    if (d.accept("add"))
      decode_fold<0U, T>(d, [](uint32_t total, Step<T> step) { return total + step.other; });
    else if (d.accept("min"))
      decode_fold<Limits::max(), T>(d, [](T least, Step<T> step) { return std::min(least, step.other); });
    else if (d.accept("max"))
      decode_fold<Limits::min(), T>(d, [](T greatest, Step<T> step) { return std::max(greatest, step.other); });
    else if (d.accept("and"))
      decode_fold<~0U, T>(d, [](uint32_t bits, Step<T> step) { return bits & step.other; });
    else if (d.accept("or"))
      decode_fold<0U, T>(d, [](uint32_t bits, Step<T> step) { return bits | step.other; });
    else if (d.accept("xor"))
      decode_fold<0U, T>(d, [](uint32_t bits, Step<T> step) { return bits ^ step.other; });
  });
}

/// Lanes never run in step here, which hardware is free to do too, so each sees only itself.
void decode_activemask(Decoder &d) {
  d.expect("b32");
  d.destination<uint32_t>();
  d.instruction.run = [](Thread &thread, const Instruction &instruction) {
    thread.operand(instruction, 0) = {1U << thread.lane(), 0};
    return &instruction + 1;
  };
}

constexpr Opcode opcodes[] = {{"shfl", decode_shfl},
                              {"vote", decode_vote},
                              {"match", decode_match},
                              {"redux", decode_redux},
                              {"activemask", decode_activemask}};

} // namespace

std::span<const Opcode> warp_opcodes() { return opcodes; }

} // namespace ptxsim
