// Logic, shifts and bit fields.
#include "instructions/compute.h"

#include <algorithm>

namespace ptxsim {
namespace {

// A defined 0 settles an `and`, and a defined 1 an `or`. Compilers rely on that when they flatten conditions.
Register both(Register a, Register b) {
  return {a.bits & b.bits, (a.undefined | b.undefined) & (a.bits | a.undefined) & (b.bits | b.undefined)};
}
Register either(Register a, Register b) {
  return {a.bits | b.bits, (a.undefined | b.undefined) & (~a.bits | a.undefined) & (~b.bits | b.undefined)};
}
Register exactly_one(Register a, Register b) { return {a.bits ^ b.bits, a.undefined | b.undefined}; }

template <Register (*Combine)(Register, Register)> void decode_logic(Decoder &d) {
  const Type type = d.take_type();
  if (type.kind != 'b' && type.kind != 'p')
    d.unsupported();
  d.bind_destination(d.take_operand(), type);
  d.bind_source(d.take_operand(), type);
  if (d.opcode() == "not")
    d.bind(d.builder.constant(all_bits));
  else
    d.bind_source(d.take_operand(), type);
  d.instruction.run = [](Thread &thread, const Instruction &instruction) {
    thread.operand(instruction, 0) = Combine(thread.operand(instruction, 1), thread.operand(instruction, 2));
    return &instruction + 1;
  };
}

template <class Action> void dispatch_word(Decoder &d, Action action) {
  d.dispatch<uint32_t, uint64_t>(d.take_type(), action);
}

// A count beyond the width shifts everything out.
template <class T> T shift_left(T a, uint32_t count) {
  return count >= width_of<T> ? 0 : static_cast<T>(to_bits(a) << count);
}
template <class T> T shift_right(T a, uint32_t count) {
  if (std::is_unsigned_v<T> && count >= width_of<T>)
    return 0;
  return static_cast<T>(a >> std::min(count, width_of<T> - 1));
}
uint64_t low_bits(uint32_t count) { return ~shift_left(all_bits, count); }

void decode_shl(Decoder &d) {
  d.dispatch<uint16_t, uint32_t, uint64_t>(
      d.take_type(), [&]<class T>(T) { rearrange<1>(d, [](T a, uint32_t count) { return shift_left(a, count); }); });
}

void decode_shr(Decoder &d) {
  dispatch_integer(d, [&]<class T>(T) { rearrange<1>(d, [](T a, uint32_t count) { return shift_right(a, count); }); });
}

template <bool Left, bool Wrap> void bind_funnel_shift(Decoder &d) {
  rearrange<2>(d, [](uint32_t low, uint32_t high, uint32_t count) -> uint32_t {
    const uint64_t joined = uint64_t{high} << 32 | low;
    count = Wrap ? count % 32 : std::min(count, 32U);
    return joined >> (Left ? 32 - count : count);
  });
}

void decode_shf(Decoder &d) {
  d.expect("b32");
  const bool wrap = d.accept("wrap");
  if (!wrap)
    d.expect("clamp");
  if (d.accept("l"))
    wrap ? bind_funnel_shift<true, true>(d) : bind_funnel_shift<true, false>(d);
  else if (d.accept("r"))
    wrap ? bind_funnel_shift<false, true>(d) : bind_funnel_shift<false, false>(d);
}

template <class T> T extract_field(T a, uint8_t start, uint8_t length) {
  if (length == 0)
    return 0;
  const uint64_t field = to_bits(shift_right(a, start)) & low_bits(length);
  const bool negative = std::is_signed_v<T> && (shift_right(a, start + length - 1) & 1);
  return static_cast<T>(negative ? field | ~low_bits(length) : field);
}

void decode_bfe(Decoder &d) {
  d.dispatch<int32_t, uint32_t, int64_t, uint64_t>(d.take_type(), [&]<class T>(T) {
    rearrange<1>(d, [](T a, uint32_t start, uint32_t length) { return extract_field(a, start, length); });
  });
}

void decode_bfi(Decoder &d) {
  dispatch_word(d, [&]<class T>(T) {
    rearrange<2>(d, [](T field, T base, uint32_t start, uint32_t length) -> T {
      const uint64_t place = shift_left(low_bits(length & 0xff), start & 0xff);
      return (base & ~place) | (shift_left(field, start & 0xff) & place);
    });
  });
}

/// Each nibble of the selector picks one of eight bytes, or with its top bit set, that byte's sign.
void decode_prmt(Decoder &d) {
  d.expect("b32");
  rearrange<2>(d, [](uint32_t low, uint32_t high, uint32_t selector) {
    const uint64_t bytes = uint64_t{high} << 32 | low;
    uint32_t result = 0;
    for (unsigned i = 0; i < 4; ++i, selector >>= 4) {
      const uint32_t byte = bytes >> 8 * (selector & 7) & 0xff;
      result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
  });
}

void decode_brev(Decoder &d) {
  dispatch_word(d, [&]<class T>(T) {
    rearrange<1>(d, [](T a) {
      T reversed = 0;
      for (unsigned i = 0; i < width_of<T>; ++i)
        reversed = reversed << 1 | (a >> i & 1);
      return reversed;
    });
  });
}

void decode_popc(Decoder &d) {
  dispatch_word(d, [&]<class T>(T) { compute(d, [](T a) -> uint32_t { return std::popcount(a); }); });
}

void decode_clz(Decoder &d) {
  dispatch_word(d, [&]<class T>(T) { compute(d, [](T a) -> uint32_t { return std::countl_zero(a); }); });
}

void decode_bfind(Decoder &d) {
  dispatch_word(d, [&]<class T>(T) {
    if (d.accept("shiftamt"))
      compute(d, [](T a) -> uint32_t { return a == 0 ? -1 : std::countl_zero(a); });
    else
      compute(d, [](T a) -> uint32_t { return std::bit_width(a) - 1; });
  });
}

constexpr Opcode opcodes[] = {
    {"and", decode_logic<both>},
    {"or", decode_logic<either>},
    {"xor", decode_logic<exactly_one>},
    {"not", decode_logic<exactly_one>},
    {"shl", decode_shl},
    {"shr", decode_shr},
    {"shf", decode_shf},
    {"bfe", decode_bfe},
    {"bfi", decode_bfi},
    {"prmt", decode_prmt},
    {"brev", decode_brev},
    {"popc", decode_popc},
    {"clz", decode_clz},
    {"bfind", decode_bfind},
};

} // namespace

std::span<const Opcode> bitwise_opcodes() { return opcodes; }

} // namespace ptxsim
