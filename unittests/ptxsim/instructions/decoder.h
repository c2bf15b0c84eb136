// Turns one statement into an Instruction. To add an opcode, add a row to the table of its family.
#pragma once

#include "error.h"
#include "ptx/kernel_builder.h"
#include "ptx/syntax.h"

#include <span>

namespace ptxsim {

struct DecodeOptions {
  int target_sm;
  bool strict_rounding;
};

/// Appends the statement to the kernel, or rejects it. A modifier or operand that nothing takes is rejected too.
void decode(const Statement &statement, KernelBuilder &builder, DecodeOptions options);

/// Whether a register must have the width of the type. Loads, stores and conversions may use a wider one.
enum class Fit { exact, or_wider };

/// A statement being decoded: an opcode's function takes modifiers and operands from it and fills in `instruction`.
class Decoder {
public:
  Decoder(const Statement &statement, KernelBuilder &builder, DecodeOptions options);

  std::string_view opcode() const { return opcode_; }

  bool accept(std::string_view modifier);
  /// Takes one of the modifiers and returns it, or returns nothing.
  std::string_view accept_any(std::initializer_list<std::string_view> modifiers);
  void expect(std::string_view modifier);
  std::optional<Type> peek_type() const;
  Type take_type();
  Space take_space();
  void need_sm(int sm) const;
  [[noreturn]] void unsupported() const;

  bool has_operand() const { return operands_taken_ < statement_.operands.size(); }
  const Operand &peek_operand() const;
  const Operand &take_operand();

  // Each of these fills the instruction's next operand slot.
  void bind(Slot slot) { instruction.operands.at(slots_bound_++) = slot; }
  void bind_destination(const Operand &operand, Type type, Fit fit = Fit::exact);
  void bind_source(const Operand &operand, Type type, Fit fit = Fit::exact);
  void bind_address(const Operand &operand);
  /// Fills two slots, from `d|p` or from a plain `d`.
  void bind_destination_and_predicate(const Operand &operand, Type type);

  template <class T> void destination() { bind_destination(take_operand(), type_of<T>()); }
  template <class T> void source() { bind_source(take_operand(), type_of<T>()); }

  /// Calls `action` with a value of whichever of `Ts` stands for `type`. Untyped bits count as unsigned.
  template <class... Ts, class Action> void dispatch(Type type, Action action) {
    if (type.kind == 'b')
      type.kind = 'u';
    if (!((type == type_of<Ts>() && (action(Ts{}), true)) || ...))
      unsupported();
  }

  /// Checks that the whole statement was understood, and emits the instruction.
  void finish();

  KernelBuilder &builder;
  const DecodeOptions options;
  Instruction instruction;
  std::string_view branch_target;
  std::vector<std::string_view> jump_table; ///< Labels to emit one branch each for, after the instruction.

private:
  Slot register_slot(std::string_view name, Type type, Fit fit) const;

  const Statement &statement_;
  std::string_view opcode_;
  std::vector<std::string_view> modifiers_;
  std::size_t operands_taken_ = 0, slots_bound_ = 0;
};

struct Opcode {
  std::string_view name;
  void (*decode)(Decoder &);
};

// One family to a file. Where two have an opcode, the floating-point one gets the forms typed .f32 and .f64.
std::span<const Opcode> integer_opcodes();
std::span<const Opcode> floating_point_opcodes();
std::span<const Opcode> bitwise_opcodes();
std::span<const Opcode> move_opcodes();
std::span<const Opcode> conversion_opcodes();
std::span<const Opcode> memory_opcodes();
std::span<const Opcode> control_flow_opcodes();
std::span<const Opcode> warp_opcodes();

const Instruction *branch(Thread &thread, const Instruction &instruction);

} // namespace ptxsim
