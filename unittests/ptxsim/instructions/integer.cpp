// Integer arithmetic and comparison. Sums and products are taken in unsigned 64 bits, where wrapping is defined.
#include "instructions/compute.h"

#include <algorithm>

namespace ptxsim {
namespace {

template <class T> struct Doubled;
template <> struct Doubled<int16_t> {
  using Type = int32_t;
};
template <> struct Doubled<uint16_t> {
  using Type = uint32_t;
};
template <> struct Doubled<int32_t> {
  using Type = int64_t;
};
template <> struct Doubled<uint32_t> {
  using Type = uint64_t;
};
template <> struct Doubled<int64_t> {
  using Type = __int128_t;
};
template <> struct Doubled<uint64_t> {
  using Type = __uint128_t;
};
template <class T> using Wide = typename Doubled<T>::Type;

template <class T> Wide<T> wide_product(T a, T b) { return static_cast<Wide<T>>(a) * b; }
template <class T> T high_product(T a, T b) { return static_cast<T>(wide_product(a, b) >> width_of<T>); }
template <class T> T low_product(T a, T b) { return static_cast<T>(to_bits(a) * to_bits(b)); }
template <class T> T sum(T a, T b) { return static_cast<T>(to_bits(a) + to_bits(b)); }
template <class T> T difference(T a, T b) { return static_cast<T>(to_bits(a) - to_bits(b)); }

template <class T> bool is_minus_one(T divisor) {
  if (divisor == 0)
    undefined_behaviour("integer division by zero");
  return std::is_signed_v<T> && divisor == static_cast<T>(-1);
}
// The host would trap on the lowest value divided by -1.
template <class T> T quotient(T a, T b) { return is_minus_one(b) ? difference<T>(0, a) : static_cast<T>(a / b); }
template <class T> T remainder(T a, T b) { return is_minus_one(b) ? 0 : static_cast<T>(a % b); }

/// Applies `Operation` to a scalar type, or to both halves of `.s16x2` and `.u16x2`.
template <class Operation> void decode_scalar_or_pair(Decoder &d, Operation) {
  const std::string_view pair = d.accept_any({"s16x2", "u16x2"});
  if (pair.empty())
    return dispatch_integer(d, [&]<class T>(T) { compute(d, [](T a, T b) -> T { return Operation{}(a, b); }); });
  d.need_sm(90);
  d.dispatch<int16_t, uint16_t>({pair.front(), 16}, [&]<class T>(T) {
    compute(d, [](uint32_t a, uint32_t b) -> uint32_t {
      const uint16_t low = Operation{}(from_bits<T>(a), from_bits<T>(b));
      const uint16_t high = Operation{}(from_bits<T>(a >> 16), from_bits<T>(b >> 16));
      return uint32_t{high} << 16 | low;
    });
  });
}

/// Operands: result, carry out, a, b, carry in.
template <class T, bool Subtract> const Instruction *add_with_carry(Thread &thread, const Instruction &instruction) {
  const Register a = thread.operand(instruction, 2), b = thread.operand(instruction, 3);
  const Register carry = thread.operand(instruction, 4);
  const Wide<T> left = from_bits<T>(a.bits), right = Wide<T>{from_bits<T>(b.bits)} + (carry.bits & 1);
  const Wide<T> total = Subtract ? left - right : left + right;
  const uint64_t undefined = ((a.undefined | b.undefined) & mask_of<T>) || (carry.undefined & 1) ? all_bits : 0;
  thread.operand(instruction, 0) = {static_cast<T>(total), undefined};
  thread.operand(instruction, 1) = {static_cast<T>(total >> width_of<T>), undefined};
  return &instruction + 1;
}

template <bool Subtract> void decode_with_carry(Decoder &d, bool carry_in, bool carry_out) {
  d.dispatch<uint32_t, uint64_t>({'u', d.take_type().bits}, [&]<class T>(T) {
    d.destination<T>();
    d.bind(carry_out ? carry_slot : discard_slot);
    d.source<T>();
    d.source<T>();
    d.bind(carry_in ? carry_slot : d.builder.constant(0));
    d.instruction.run = add_with_carry<T, Subtract>;
  });
}

void decode_add(Decoder &d) {
  if (d.accept("cc"))
    return decode_with_carry<false>(d, false, true);
  decode_scalar_or_pair(d, [](auto a, auto b) { return sum(a, b); });
}

void decode_sub(Decoder &d) {
  if (d.accept("cc"))
    return decode_with_carry<true>(d, false, true);
  dispatch_integer(d, [&]<class T>(T) { compute(d, [](T a, T b) { return difference(a, b); }); });
}

void decode_mul(Decoder &d) {
  dispatch_integer(d, [&]<class T>(T) {
    if (d.accept("lo"))
      compute(d, [](T a, T b) { return low_product(a, b); });
    else if (d.accept("hi"))
      compute(d, [](T a, T b) { return high_product(a, b); });
    else if constexpr (sizeof(T) < 8)
      if (d.accept("wide"))
        compute(d, [](T a, T b) { return wide_product(a, b); });
  });
}

void decode_mad(Decoder &d) {
  dispatch_integer(d, [&]<class T>(T) {
    if (d.accept("lo"))
      compute(d, [](T a, T b, T c) { return sum(low_product(a, b), c); });
    else if (d.accept("hi"))
      compute(d, [](T a, T b, T c) { return sum(high_product(a, b), c); });
    else if constexpr (sizeof(T) < 8)
      if (d.accept("wide"))
        compute(d, [](T a, T b, Wide<T> c) { return sum(wide_product(a, b), c); });
  });
}

void decode_div(Decoder &d) {
  dispatch_integer(d, [&]<class T>(T) { compute(d, [](T a, T b) { return quotient(a, b); }); });
}

void decode_rem(Decoder &d) {
  dispatch_integer(d, [&]<class T>(T) { compute(d, [](T a, T b) { return remainder(a, b); }); });
}

void decode_neg(Decoder &d) {
  d.dispatch<int16_t, int32_t, int64_t>(d.take_type(),
                                        [&]<class T>(T) { compute(d, [](T a) { return difference<T>(0, a); }); });
}

void decode_abs(Decoder &d) {
  d.dispatch<int16_t, int32_t, int64_t>(
      d.take_type(), [&]<class T>(T) { compute(d, [](T a) { return a < 0 ? difference<T>(0, a) : a; }); });
}

void decode_min(Decoder &d) {
  decode_scalar_or_pair(d, [](auto a, auto b) { return std::min(a, b); });
}

void decode_max(Decoder &d) {
  decode_scalar_or_pair(d, [](auto a, auto b) { return std::max(a, b); });
}

void decode_setp(Decoder &d) {
  dispatch_integer(d, [&]<class T>(T) {
    const auto accept = [&](std::string_view name, std::string_view unsigned_name) {
      return d.accept(name) || (std::is_unsigned_v<T> && d.accept(unsigned_name));
    };
    if (d.accept("eq"))
      compute(d, [](T a, T b) { return a == b; });
    else if (d.accept("ne"))
      compute(d, [](T a, T b) { return a != b; });
    else if (accept("lt", "lo"))
      compute(d, [](T a, T b) { return a < b; });
    else if (accept("le", "ls"))
      compute(d, [](T a, T b) { return a <= b; });
    else if (accept("gt", "hi"))
      compute(d, [](T a, T b) { return a > b; });
    else if (accept("ge", "hs"))
      compute(d, [](T a, T b) { return a >= b; });
  });
}

constexpr Opcode opcodes[] = {
    {"add", decode_add},
    {"sub", decode_sub},
    {"addc", [](Decoder &d) { decode_with_carry<false>(d, true, d.accept("cc")); }},
    {"subc", [](Decoder &d) { decode_with_carry<true>(d, true, d.accept("cc")); }},
    {"mul", decode_mul},
    {"mad", decode_mad},
    {"div", decode_div},
    {"rem", decode_rem},
    {"neg", decode_neg},
    {"abs", decode_abs},
    {"min", decode_min},
    {"max", decode_max},
    {"setp", decode_setp},
};

} // namespace

std::span<const Opcode> integer_opcodes() { return opcodes; }

} // namespace ptxsim
