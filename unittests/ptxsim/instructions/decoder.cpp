#include "instructions/decoder.h"

#include "machine/block.h"

#include <algorithm>

namespace ptxsim {
namespace {

using OpcodeIndex = std::unordered_map<std::string_view, const Opcode *>;

OpcodeIndex index_of(std::initializer_list<std::span<const Opcode>> families) {
  OpcodeIndex index;
  for (const std::span<const Opcode> family : families)
    for (const Opcode &opcode : family)
      index[opcode.name] = &opcode;
  return index;
}

const Opcode &find_opcode(const Decoder &decoder) {
  // Never destroyed, because a static destructor elsewhere may still load a module.
  static const auto &floating = *new OpcodeIndex(index_of({floating_point_opcodes()}));
  static const auto &others =
      *new OpcodeIndex(index_of({integer_opcodes(), bitwise_opcodes(), move_opcodes(), conversion_opcodes(),
                                 memory_opcodes(), control_flow_opcodes(), warp_opcodes()}));
  const std::optional<Type> type = decoder.peek_type();
  // f16 is no Type, and only these two take it.
  const bool is_float = type ? type->kind == 'f' : decoder.opcode() == "neg" || decoder.opcode() == "abs";
  const OpcodeIndex &index = is_float && floating.contains(decoder.opcode()) ? floating : others;
  if (!index.contains(decoder.opcode()))
    decoder.unsupported();
  return *index.at(decoder.opcode());
}

const Instruction *invert(Thread &thread, const Instruction &instruction) {
  const Register source = thread.operand(instruction, 1);
  thread.operand(instruction, 0) = {~source.bits, source.undefined};
  return &instruction + 1;
}

} // namespace

void decode(const Statement &statement, KernelBuilder &builder, DecodeOptions options) {
  Decoder decoder(statement, builder, options);
  find_opcode(decoder).decode(decoder);
  decoder.finish();
}

Decoder::Decoder(const Statement &statement, KernelBuilder &builder, DecodeOptions options)
    : builder(builder), options(options), statement_(statement) {
  std::string_view rest = statement.mnemonic;
  opcode_ = rest.substr(0, rest.find('.'));
  rest.remove_prefix(opcode_.size());
  while (!rest.empty()) {
    modifiers_.push_back(rest.substr(1, rest.find('.', 1) - 1));
    rest.remove_prefix(modifiers_.back().size() + 1);
  }
  instruction.line = statement.line;
  if (statement.guard) {
    instruction.guard = register_slot(statement.guard->name, type_of<bool>(), Fit::exact);
    instruction.guard_negated = statement.guard->negated;
  }
}

bool Decoder::accept(std::string_view modifier) {
  const auto found = std::ranges::find(modifiers_, modifier);
  if (found == modifiers_.end())
    return false;
  modifiers_.erase(found);
  return true;
}

std::string_view Decoder::accept_any(std::initializer_list<std::string_view> modifiers) {
  for (const std::string_view modifier : modifiers)
    if (accept(modifier))
      return modifier;
  return {};
}

void Decoder::expect(std::string_view modifier) {
  if (!accept(modifier))
    unsupported();
}

std::optional<Type> Decoder::peek_type() const {
  for (const std::string_view modifier : modifiers_)
    if (const std::optional<Type> type = type_named(modifier))
      return type;
  return std::nullopt;
}

Type Decoder::take_type() {
  for (const std::string_view modifier : modifiers_)
    if (const std::optional<Type> type = type_named(modifier)) {
      accept(modifier);
      return *type;
    }
  unsupported();
}

Space Decoder::take_space() {
  return space_named(accept_any({"global", "shared", "local", "const", "param"})).value_or(Space::generic);
}

void Decoder::need_sm(int sm) const {
  if (options.target_sm < sm)
    reject("'{}' needs .target sm_{}", statement_.mnemonic, sm);
}

void Decoder::unsupported() const { reject("'{}' is not implemented in this form", statement_.mnemonic); }

const Operand &Decoder::peek_operand() const {
  if (!has_operand())
    reject("'{}' has too few operands", statement_.mnemonic);
  return statement_.operands[operands_taken_];
}

const Operand &Decoder::take_operand() {
  const Operand &operand = peek_operand();
  ++operands_taken_;
  return operand;
}

Slot Decoder::register_slot(std::string_view name, Type type, Fit fit) const {
  const auto found = builder.find_register(name);
  if (!found)
    reject("'{}' is not a declared register", name);
  if (found->bits < type.bits || (found->bits > type.bits && fit == Fit::exact))
    reject("'{}' has {} bits, but '{}' needs {}", name, found->bits, statement_.mnemonic, type.bits);
  return found->slot;
}

void Decoder::bind_destination(const Operand &operand, Type type, Fit fit) {
  if (operand.kind != Operand::Kind::name || operand.negated || !operand.paired_name.empty())
    unsupported();
  bind(operand.name == "_" ? discard_slot : register_slot(operand.name, type, fit));
}

void Decoder::bind_destination_and_predicate(const Operand &operand, Type type) {
  Operand part;
  part.name = operand.name;
  bind_destination(part, type);
  part.name = operand.paired_name.empty() ? "_" : operand.paired_name;
  bind_destination(part, type_of<bool>());
}

void Decoder::bind_source(const Operand &operand, Type type, Fit fit) {
  if (operand.kind != Operand::Kind::name)
    return bind(builder.constant(operand.literal_as(type)));
  if (!operand.paired_name.empty() || (operand.negated && type.kind != 'p'))
    unsupported();
  Slot slot = register_slot(operand.name, type, fit);
  if (operand.negated) {
    const Slot inverted = builder.temporary();
    builder.emit({.run = invert, .operands = {inverted, slot}, .line = instruction.line});
    slot = inverted;
  }
  bind(slot);
}

void Decoder::bind_address(const Operand &operand) {
  if (operand.kind != Operand::Kind::address)
    reject("'{}' needs an address in brackets", statement_.mnemonic);
  instruction.offset = static_cast<std::int64_t>(operand.value);
  if (operand.name.empty())
    return bind(builder.constant(0));
  if (const auto base = builder.find_register(operand.name)) {
    instruction.narrow_address = base->bits == 32 && instruction.space > Space::global;
    return bind(register_slot(operand.name, {'u', instruction.narrow_address ? 32 : 64}, Fit::exact));
  }
  const KernelBuilder::Symbol symbol = builder.symbol(operand.name);
  if (instruction.space != Space::generic && instruction.space != symbol.space)
    reject("'{}' is not in the state space of '{}'", operand.name, statement_.mnemonic);
  instruction.space = symbol.space;
  bind(symbol.address);
}

void Decoder::finish() {
  if (!instruction.run || !modifiers_.empty() || has_operand())
    unsupported();
  builder.emit(instruction, branch_target);
  for (const std::string_view label : jump_table)
    builder.emit({.run = branch, .line = instruction.line}, label);
}

} // namespace ptxsim
