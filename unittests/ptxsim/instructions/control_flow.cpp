// Branches, exits and barriers.
#include "instructions/compute.h"

namespace ptxsim {
namespace {

constexpr uint32_t barriers_per_block = 16;

void decode_bra(Decoder &d) {
  d.accept("uni");
  d.branch_target = d.take_operand().name;
  if (!d.branch_target.empty())
    d.instruction.run = branch;
}

/// Jumps into the table of plain branches that follows it.
void decode_brx(Decoder &d) {
  d.expect("idx");
  d.accept("uni");
  if (d.instruction.guard != discard_slot)
    d.unsupported();
  d.source<uint32_t>();
  d.jump_table = d.builder.branch_table(d.take_operand().name);
  d.instruction.offset = std::ssize(d.jump_table);
  d.instruction.run = [](Thread &thread, const Instruction &instruction) {
    const auto index = defined_value<uint32_t>(thread.operand(instruction, 0), "a branch");
    if (index >= instruction.offset)
      undefined_behaviour("branch to entry {} of a table of {}", index, instruction.offset);
    return &instruction + 1 + index;
  };
}

void decode_exit(Decoder &d) {
  d.instruction.run = [](Thread &thread, const Instruction &) -> const Instruction * {
    thread.block->exit(thread);
    return nullptr;
  };
}

void decode_trap(Decoder &d) {
  d.instruction.run = [](Thread &, const Instruction &) -> const Instruction * {
    fail(CUDA_ERROR_LAUNCH_FAILED, "trap");
  };
}

/// Operands: result, barrier number, vote.
const Instruction *arrive_at_barrier(Thread &thread, const Instruction &instruction) {
  const auto barrier = defined_value<uint32_t>(thread.operand(instruction, 1), "a barrier");
  if (barrier >= barriers_per_block)
    undefined_behaviour("there is no barrier {}", barrier);
  thread.block->wait_for_block(thread, instruction, barrier,
                               defined_value<bool>(thread.operand(instruction, 2), "a barrier's vote"));
  return nullptr;
}

template <class Tally> Handler leave_barrier_with(Tally) {
  return [](Thread &thread, const Instruction &instruction) {
    thread.operand(instruction, 0) = {Tally{}(thread.block->barrier_votes(), thread.block->live_threads()), 0};
    return &instruction + 1;
  };
}

void decode_barrier_reduction(Decoder &d) {
  const Type type = d.take_type();
  d.bind_destination(d.take_operand(), type);
  d.source<uint32_t>();
  d.source<bool>();
  if (d.accept("popc"))
    d.instruction.inner = leave_barrier_with([](unsigned votes, unsigned) { return votes; });
  else if (d.accept("and"))
    d.instruction.inner = leave_barrier_with([](unsigned votes, unsigned threads) { return votes == threads; });
  else if (d.accept("or"))
    d.instruction.inner = leave_barrier_with([](unsigned votes, unsigned) { return votes != 0; });
  else
    d.unsupported();
}

void decode_warp_barrier(Decoder &d) {
  d.expect("sync");
  d.source<uint32_t>();
  d.instruction.run = [](Thread &thread, const Instruction &instruction) -> const Instruction * {
    thread.block->wait_for_warp(thread, instruction,
                                defined_value<uint32_t>(thread.operand(instruction, 0), "a lane mask"), {});
    return nullptr;
  };
  d.instruction.inner = [](Thread &thread, const Instruction &instruction) {
    thread.block->races.pass_warp_barrier(thread.index);
    return &instruction + 1;
  };
}

void decode_barrier(Decoder &d) {
  if (d.accept("warp"))
    return decode_warp_barrier(d);
  d.accept("cta");
  d.instruction.aligned = d.opcode() == "bar" || d.accept("aligned");
  d.instruction.run = arrive_at_barrier;
  if (d.accept("red"))
    return decode_barrier_reduction(d);
  d.expect("sync");
  d.bind(discard_slot);
  d.source<uint32_t>();
  d.bind(d.builder.constant(0));
  d.instruction.inner = [](Thread &, const Instruction &instruction) { return &instruction + 1; };
}

constexpr Opcode opcodes[] = {{"bra", decode_bra},        {"brx", decode_brx},   {"ret", decode_exit},
                              {"exit", decode_exit},      {"trap", decode_trap}, {"bar", decode_barrier},
                              {"barrier", decode_barrier}};

} // namespace

const Instruction *branch(Thread &, const Instruction &instruction) { return &instruction + instruction.offset; }

std::span<const Opcode> control_flow_opcodes() { return opcodes; }

} // namespace ptxsim
