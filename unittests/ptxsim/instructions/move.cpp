// Instructions that copy registers. They copy undefined contents without complaint.
#include "instructions/compute.h"

namespace ptxsim {
namespace {

/// Adds the offset, which is zero except in `cvta`.
const Instruction *copy(Thread &thread, const Instruction &instruction) {
  const Register source = thread.operand(instruction, 1);
  thread.operand(instruction, 0) = {source.bits + instruction.offset, source.undefined};
  return &instruction + 1;
}

template <class Part, unsigned Count> const Instruction *pack(Thread &thread, const Instruction &instruction) {
  Register whole{0, 0};
  for (unsigned i = 0; i < Count; ++i) {
    const Register part = thread.operand(instruction, 1 + i);
    whole.bits |= (part.bits & mask_of<Part>) << i * width_of<Part>;
    whole.undefined |= (part.undefined & mask_of<Part>) << i * width_of<Part>;
  }
  thread.operand(instruction, 0) = whole;
  return &instruction + 1;
}

template <class Part, unsigned Count> const Instruction *unpack(Thread &thread, const Instruction &instruction) {
  const Register whole = thread.operand(instruction, 0);
  for (unsigned i = 0; i < Count; ++i)
    thread.operand(instruction, 1 + i) = {whole.bits >> i * width_of<Part>, whole.undefined >> i * width_of<Part>};
  return &instruction + 1;
}

void decode_parts(Decoder &d, Type type, const Operand &whole, const std::vector<Operand> &parts, bool packing) {
  if (type.kind != 'b' || (parts.size() != 2 && parts.size() != 4))
    d.unsupported();
  const Type part_type{'b', type.bits / static_cast<int>(parts.size())};
  packing ? d.bind_destination(whole, type) : d.bind_source(whole, type);
  for (const Operand &part : parts)
    packing ? d.bind_source(part, part_type) : d.bind_destination(part, part_type);
  d.dispatch<uint8_t, uint16_t, uint32_t>(part_type, [&]<class Part>(Part) {
    if (parts.size() == 2)
      d.instruction.run = packing ? pack<Part, 2> : unpack<Part, 2>;
    else if constexpr (sizeof(Part) < 4)
      d.instruction.run = packing ? pack<Part, 4> : unpack<Part, 4>;
  });
}

void bind_copy(Decoder &d, Type type, const Operand &to, const Operand &from) {
  d.bind_destination(to, type);
  if (from.kind == Operand::Kind::name && !d.builder.find_register(from.name))
    d.bind(d.builder.symbol(from.name).address);
  else
    d.bind_source(from, type);
  d.instruction.run = copy;
}

void decode_mov(Decoder &d) {
  const Type type = d.take_type();
  const Operand &to = d.take_operand();
  const Operand &from = d.take_operand();
  if (to.kind == Operand::Kind::list)
    decode_parts(d, type, from, to.items, false);
  else if (from.kind == Operand::Kind::list)
    decode_parts(d, type, to, from.items, true);
  else
    bind_copy(d, type, to, from);
}

void decode_cvta(Decoder &d) {
  d.expect("u64");
  const Space space = d.take_space();
  if (space == Space::generic)
    d.unsupported();
  const auto window = static_cast<int64_t>(window_of(space));
  d.instruction.offset = d.accept("to") ? -window : window;
  const Operand &to = d.take_operand();
  bind_copy(d, type_of<uint64_t>(), to, d.take_operand());
}

void decode_selp(Decoder &d) {
  const Type type = d.take_type();
  d.bind_destination(d.take_operand(), type);
  d.bind_source(d.take_operand(), type);
  d.bind_source(d.take_operand(), type);
  d.source<bool>();
  d.instruction.run = [](Thread &thread, const Instruction &instruction) {
    const Register condition = thread.operand(instruction, 3);
    const Register chosen = thread.operand(instruction, condition.bits & 1 ? 1 : 2);
    thread.operand(instruction, 0) = {chosen.bits, condition.undefined & 1 ? all_bits : chosen.undefined};
    return &instruction + 1;
  };
}

constexpr Opcode opcodes[] = {{"mov", decode_mov}, {"cvta", decode_cvta}, {"selp", decode_selp}};

} // namespace

std::span<const Opcode> move_opcodes() { return opcodes; }

} // namespace ptxsim
