// A module after decoding: what the parser makes and the machine runs.
#pragma once

#include <array>
#include <cfenv>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ptxsim {

inline constexpr std::uint64_t all_bits = ~std::uint64_t{0};

/// Fills whatever has no value yet: as an integer or an address it is huge, and as a float it is a NaN.
inline constexpr std::uint8_t poison_byte = 0xff;

/// Untyped bits, and which of them are undefined. Readers ignore both above the width of their operand.
struct Register {
  std::uint64_t bits = all_bits;
  std::uint64_t undefined = all_bits;
};

/// An index into a thread's registers. Constants and special registers have slots too, so all operands read alike.
using Slot = std::uint32_t;

inline constexpr Slot discard_slot = 0;
inline constexpr Slot carry_slot = 1;
inline constexpr Slot first_special_slot = 2;

enum class Space : std::uint8_t { generic, global, shared, local, constant, parameter };

/// The generic address at which a state space begins. A global address is generic as it stands.
constexpr std::uint64_t window_of(Space space) {
  return space <= Space::global ? 0 : static_cast<std::uint64_t>(space) << 56;
}

struct Thread;
struct Instruction;

/// Runs one instruction and returns the next, or null if the thread has exited or must wait.
using Handler = const Instruction *(*)(Thread &, const Instruction &);

/// Which bits an atomic may change: all, those in which its operands differ, or its operand's ones or zeros.
enum class AtomicKind : std::uint8_t { whole, swap, sets, clears };

struct Instruction {
  Handler run = nullptr;
  Handler inner = nullptr; ///< What `run` wraps in a rounding mode, or what completes it after a wait.
  std::array<Slot, 6> operands{};
  std::int64_t offset = 0; ///< Bytes added to an address, or instructions from a branch to its target.
  Slot guard = discard_slot;
  int line = 0;
  std::int16_t rounding = FE_TONEAREST;
  Space space = Space::generic;
  bool guard_negated = false;
  bool flush_subnormals = false;
  bool narrow_address = false; ///< The base is a 32-bit register.
  bool non_coherent = false;
  bool strong = false;   ///< A volatile or atomic access, which may race with others of its kind.
  bool is_guess = false; ///< The load that starts a compare-and-swap loop.
  AtomicKind atomic_kind = AtomicKind::whole;
  bool aligned = false; ///< A barrier that all threads must reach through this same instruction.
};

struct Dim3 {
  std::uint32_t x = 1, y = 1, z = 1;

  std::uint64_t volume() const { return std::uint64_t{x} * y * z; }
  Dim3 position_of(std::uint64_t index) const {
    return {static_cast<std::uint32_t>(index % x), static_cast<std::uint32_t>(index / x % y),
            static_cast<std::uint32_t>(index / x / y)};
  }
  bool operator==(const Dim3 &) const = default;
};

struct Parameter {
  std::size_t offset, size;
};

struct Kernel {
  std::string name;
  std::vector<Instruction> code;
  std::vector<Register> initial_registers;
  std::vector<Parameter> parameters;
  std::size_t parameter_bytes = 0;
  std::size_t static_shared_bytes = 0; ///< Dynamic shared memory starts here.
  std::size_t local_bytes = 0;
  std::optional<Dim3> max_block, required_block;
  bool has_non_coherent_loads = false;
};

struct Program {
  int target_sm = 0;
  std::vector<std::uint8_t> constants;
  std::map<std::string, Kernel, std::less<>> kernels;
};

} // namespace ptxsim
