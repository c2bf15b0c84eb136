// Loads, stores, atomics and fences. Operand 0 of each access is the base of its address.
#include "instructions/compute.h"

#include <algorithm>
#include <cstring>

namespace ptxsim {
namespace {

/// The bytes that an access reaches, once it has been checked.
struct Place {
  uint8_t *bytes;
  uint8_t *undefined = nullptr; ///< Null in the spaces that hold only defined values.

  template <class T> Register read(unsigned index) const {
    T bits, mask = 0;
    std::memcpy(&bits, bytes + index * sizeof(T), sizeof(T));
    if (undefined)
      std::memcpy(&mask, undefined + index * sizeof(T), sizeof(T));
    return {to_bits(bits), to_bits(mask)};
  }

  template <class T> void write(unsigned index, Register value) const {
    if (undefined)
      std::memcpy(undefined + index * sizeof(T), &value.undefined, sizeof(T));
    else
      defined_value<T>(value, "a store to global memory");
    std::memcpy(bytes + index * sizeof(T), &value.bits, sizeof(T));
  }
};

static_assert(std::endian::native == std::endian::little, "a narrow value is the first bytes of a register");

void check_bounds(std::string_view space, uint64_t offset, std::size_t size, std::size_t limit) {
  if (offset >= limit || size > limit - offset)
    fail(CUDA_ERROR_ILLEGAL_ADDRESS, "out-of-bounds access of {} bytes at offset {} of {} bytes of {} memory", size,
         static_cast<int64_t>(offset), limit, space);
}

Place scratch_place(std::string_view space, Scratch &scratch, uint64_t offset, std::size_t size) {
  check_bounds(space, offset, size, scratch.bytes.size());
  return {&scratch.bytes[offset], &scratch.undefined[offset]};
}

Place read_only_place(std::string_view space, const std::vector<uint8_t> &bytes, uint64_t offset, std::size_t size,
                      Access access) {
  if (access == Access::write)
    fail(CUDA_ERROR_ILLEGAL_ADDRESS, "a write to {} memory", space);
  check_bounds(space, offset, size, bytes.size());
  return {const_cast<uint8_t *>(&bytes[offset])};
}

Space space_of_generic(uint64_t address) {
  for (const Space space : {Space::shared, Space::local, Space::constant, Space::parameter})
    if (address >> 32 == window_of(space) >> 32)
      return space;
  return Space::global;
}

/// `spared` has a bit for each byte whose value the access neither changes nor relies on, and which so cannot race.
Place locate(Thread &thread, const Instruction &instruction, std::size_t size, Access access, unsigned spared = 0) {
  const Register &base = thread.operand(instruction, 0);
  uint64_t address = instruction.narrow_address
                         ? static_cast<uint32_t>(defined_value<uint32_t>(base, "an address") + instruction.offset)
                         : defined_value<uint64_t>(base, "an address") + instruction.offset;
  if (address & (size - 1)) [[unlikely]]
    fail(CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned access of {} bytes at {:#x}", size, address);
  Space space = instruction.space;
  if (space == Space::generic) {
    space = space_of_generic(address);
    address -= window_of(space);
  }
  Block &block = *thread.block;
  switch (space) {
  case Space::parameter: return read_only_place("parameter", block.launch.parameters, address, size, access);
  case Space::constant: return read_only_place("constant", block.launch.program.constants, address, size, access);
  case Space::local: return scratch_place("local", thread.frame->local, address, size);
  case Space::shared: {
    const Place place = scratch_place("shared", block.shared, address, size);
    for (std::size_t byte = 0; byte < size && !instruction.is_guess; ++byte)
      if ((spared >> byte & 1) == 0)
        block.races.record(address + byte, access, thread.index, instruction);
    return place;
  }
  default:
    if (block.sectors)
      block.sectors->record(thread.index, &instruction, address);
    return {block.global.kernel_bytes_at(address, size, access, instruction.non_coherent, instruction.line)};
  }
}

template <class T, unsigned Count> const Instruction *load(Thread &thread, const Instruction &instruction) {
  const Place place = locate(thread, instruction, sizeof(T) * Count, Access::read);
  for (unsigned i = 0; i < Count; ++i)
    thread.operand(instruction, 1 + i) = place.read<T>(i);
  return &instruction + 1;
}

template <class T, unsigned Count> const Instruction *store(Thread &thread, const Instruction &instruction) {
  const Place place = locate(thread, instruction, sizeof(T) * Count, Access::write);
  for (unsigned i = 0; i < Count; ++i)
    place.write<T>(i, thread.operand(instruction, 1 + i));
  return &instruction + 1;
}

/// Threads run one at a time, so every ordering and scope is honoured as it stands.
bool accept_ordering(Decoder &d) {
  d.accept_any({"cta", "gpu", "sys"});
  return !d.accept_any({"volatile", "relaxed", "acquire", "release", "acq_rel"}).empty();
}

/// The registers that a load or store moves: the operand itself, or the items of a vector.
std::span<const Operand> take_elements(Decoder &d, const Operand &operand, Type type) {
  const std::size_t count = d.accept("v4") ? 4 : d.accept("v2") ? 2 : 1;
  const std::span elements = operand.kind == Operand::Kind::list ? std::span(operand.items) : std::span(&operand, 1);
  if (elements.size() != count || count * type.bits > 128)
    d.unsupported();
  return elements;
}

Type take_access_type(Decoder &d) {
  d.instruction.space = d.take_space();
  d.instruction.strong = accept_ordering(d);
  return d.take_type();
}

void decode_ld(Decoder &d) {
  const Type type = take_access_type(d);
  d.instruction.non_coherent = d.instruction.space == Space::global && !d.instruction.strong && d.accept("nc");
  d.builder.kernel.has_non_coherent_loads |= d.instruction.non_coherent;
  const std::span elements = take_elements(d, d.take_operand(), type);
  d.bind_address(d.take_operand());
  for (const Operand &element : elements)
    d.bind_destination(element, type, Fit::or_wider);
  d.dispatch<int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t>(
      {type.kind == 's' ? 's' : 'u', type.bits}, [&]<class T>(T) {
        d.instruction.run = elements.size() == 1 ? load<T, 1> : elements.size() == 2 ? load<T, 2> : load<T, 4>;
      });
}

void decode_st(Decoder &d) {
  const Type type = take_access_type(d);
  d.bind_address(d.take_operand());
  if (d.instruction.space == Space::constant || d.instruction.space == Space::parameter)
    d.unsupported();
  const std::span elements = take_elements(d, d.take_operand(), type);
  for (const Operand &element : elements)
    d.bind_source(element, type, Fit::or_wider);
  d.dispatch<uint8_t, uint16_t, uint32_t, uint64_t>({'u', type.bits}, [&]<class T>(T) {
    d.instruction.run = elements.size() == 1 ? store<T, 1> : elements.size() == 2 ? store<T, 2> : store<T, 4>;
  });
}

/// What an atomic works on: the value in memory, then its operands in the order written.
template <class T> struct AtomicInputs {
  T old, value, replacement;
  bool in_global_memory;
};

/// An atomic on one or two bytes is made of one on their word, which hands the other bytes through.
template <class T> unsigned bytes_handed_through(AtomicKind kind, T value, T replacement) {
  const uint64_t bits = to_bits(value);
  const uint64_t changed = kind == AtomicKind::swap     ? bits ^ to_bits(replacement)
                           : kind == AtomicKind::sets   ? bits
                           : kind == AtomicKind::clears ? ~bits
                                                        : ~uint64_t{0};
  unsigned bytes = 0;
  for (unsigned byte = 0; byte < sizeof(T); ++byte)
    bytes |= static_cast<uint8_t>(changed >> 8 * byte) == 0 ? 1U << byte : 0;
  return bytes;
}

/// Operands: address, result, value, and for `cas` the replacement.
template <class T, class Update> const Instruction *atomic(Thread &thread, const Instruction &instruction) {
  using Bits = std::conditional_t<sizeof(T) == 2, uint16_t, std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>;
  const T value = defined_value<T>(thread.operand(instruction, 2), "an atomic");
  const T replacement = defined_value<T>(thread.operand(instruction, 3), "an atomic");
  const Place place = locate(thread, instruction, sizeof(T), Access::write,
                             bytes_handed_through(instruction.atomic_kind, value, replacement));
  const Register old = place.read<Bits>(0);
  const T updated = Update{}(AtomicInputs<T>{from_bits<T>(old.bits), value, replacement, !place.undefined});
  place.write<Bits>(0, {to_bits(updated), old.undefined});
  thread.operand(instruction, 1) = old;
  return &instruction + 1;
}

template <class T> T atomic_sum(AtomicInputs<T> in) {
  if constexpr (std::is_integral_v<T>)
    return static_cast<T>(to_bits(in.old) + to_bits(in.value));
  if constexpr (std::is_same_v<T, float>)
    if (in.in_global_memory)
      return flush_subnormal(flush_subnormal(in.old) + flush_subnormal(in.value));
  return static_cast<T>(in.old + in.value);
}

template <class T> Handler atomic_handler(std::string_view operation) {
  using In = AtomicInputs<T>;
  const auto handler = []<class Update>(Update) -> Handler { return atomic<T, Update>; };
  if (operation == "cas" && std::is_unsigned_v<T>)
    return handler([](In in) { return in.old == in.value ? in.replacement : in.old; });
  if constexpr (sizeof(T) >= 4) {
    if (operation == "add")
      return handler([](In in) { return atomic_sum(in); });
    if constexpr (std::is_integral_v<T>) {
      const std::pair<std::string_view, Handler> handlers[] = {
          {"min", handler([](In in) { return std::min(in.old, in.value); })},
          {"max", handler([](In in) { return std::max(in.old, in.value); })},
          {"and", handler([](In in) { return in.old & in.value; })},
          {"or", handler([](In in) { return in.old | in.value; })},
          {"xor", handler([](In in) { return in.old ^ in.value; })},
          {"exch", handler([](In in) { return in.value; })},
          {"inc", handler([](In in) -> T { return in.old >= in.value ? 0 : in.old + 1; })},
          {"dec", handler([](In in) -> T { return in.old == 0 || in.old > in.value ? in.value : in.old - 1; })},
      };
      for (const auto &[name, found] : handlers)
        if (name == operation)
          return found;
    }
  }
  return nullptr;
}

/// A compare-and-swap loop starts with a plain load, whose races are harmless since the swap checks it.
/// For a swap of part of a word, it may load only the other part.
void excuse_first_guess(Decoder &d) {
  constexpr Handler loads[] = {load<uint8_t, 1>, load<uint16_t, 1>, load<uint32_t, 1>, load<uint64_t, 1>};
  std::vector<Instruction> &code = d.builder.kernel.code;
  const auto guess = std::find_if(code.rbegin(), code.rend(), [&](const Instruction &earlier) {
    return std::ranges::count(loads, earlier.run) > 0 && earlier.operands[0] == d.instruction.operands[0] &&
           earlier.offset >= d.instruction.offset && earlier.offset < d.instruction.offset + 4;
  });
  if (guess != code.rend())
    guess->is_guess = true;
}

/// Also decodes `red`, which is `atom` without a result.
void decode_atom(Decoder &d) {
  const Type type = take_access_type(d);
  d.instruction.strong = true;
  const std::string_view operation =
      d.accept_any({"add", "min", "max", "and", "or", "xor", "exch", "cas", "inc", "dec"});
  d.instruction.atomic_kind = operation == "cas"                        ? AtomicKind::swap
                              : operation == "or" || operation == "xor" ? AtomicKind::sets
                              : operation == "and"                      ? AtomicKind::clears
                                                                        : AtomicKind::whole;
  const Operand *result = d.opcode() == "atom" ? &d.take_operand() : nullptr;
  d.bind_address(d.take_operand());
  if (d.instruction.space > Space::shared)
    d.unsupported();
  result ? d.bind_destination(*result, type) : d.bind(discard_slot);
  d.bind_source(d.take_operand(), type);
  if (operation == "cas") {
    d.bind_source(d.take_operand(), type);
    excuse_first_guess(d);
  } else {
    d.bind(d.builder.constant(0));
  }
  d.dispatch<uint16_t, int32_t, uint32_t, int64_t, uint64_t, float, double>(
      type, [&]<class T>(T) { d.instruction.run = atomic_handler<T>(operation); });
}

void decode_fence(Decoder &d) {
  d.accept_any({"sc", "acq_rel", "acquire", "release"});
  if (!d.accept_any({"cta", "gpu", "gl", "sys"}).empty())
    d.instruction.run = [](Thread &, const Instruction &instruction) { return &instruction + 1; };
}

constexpr Opcode opcodes[] = {{"ld", decode_ld},    {"st", decode_st},       {"atom", decode_atom},
                              {"red", decode_atom}, {"fence", decode_fence}, {"membar", decode_fence}};

} // namespace

std::span<const Opcode> memory_opcodes() { return opcodes; }

} // namespace ptxsim
