// Makes the handler of an arithmetic instruction, and binds its operands, from a plain lambda such as
// `[](float a, float b) { return a + b; }`. The signature gives the number and types of the operands.
#pragma once

#include "instructions/decoder.h"
#include "machine/block.h"

#include <bit>
#include <cmath>
#include <limits>
#include <utility>

namespace ptxsim {

using std::int16_t, std::int32_t, std::int64_t, std::int8_t;
using std::uint16_t, std::uint32_t, std::uint64_t, std::uint8_t;

template <class T> inline constexpr unsigned width_of = type_of<T>().bits;
template <class T> inline constexpr uint64_t mask_of = all_bits >> (64 - width_of<T>);

template <class T> T from_bits(uint64_t bits) {
  if constexpr (std::is_same_v<T, float>)
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  else if constexpr (std::is_same_v<T, double>)
    return std::bit_cast<double>(bits);
  else
    return static_cast<T>(bits & mask_of<T>);
}

/// Extends a signed value, so that it is right in a register of any greater width.
template <class T> uint64_t to_bits(T value) {
  if constexpr (std::is_same_v<T, float>)
    return std::bit_cast<uint32_t>(value);
  else if constexpr (std::is_same_v<T, double>)
    return std::bit_cast<uint64_t>(value);
  else
    return static_cast<uint64_t>(value);
}

inline float flush_subnormal(float value) {
  return std::abs(value) < std::numeric_limits<float>::min() ? std::copysign(0.0F, value) : value;
}

/// Reads an operand that decides what happens next, and so must be defined.
template <class T> T defined_value(const Register &source, std::string_view role) {
  if (source.undefined & mask_of<T>) [[unlikely]]
    undefined_behaviour("{} depends on an undefined value", role);
  return from_bits<T>(source.bits);
}

template <class Action> void dispatch_integer(Decoder &decoder, Action action) {
  decoder.dispatch<int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t>(decoder.take_type(), action);
}

/// Takes `.rn`, `.rz`, `.rm` or `.rp` and says whether there was one. Call it before `compute`.
inline bool accept_rounding(Decoder &decoder) {
  static constexpr std::pair<std::string_view, int> modes[] = {
      {"rn", FE_TONEAREST}, {"rz", FE_TOWARDZERO}, {"rm", FE_DOWNWARD}, {"rp", FE_UPWARD}};
  for (const auto &[name, mode] : modes)
    if (decoder.accept(name)) {
      decoder.instruction.rounding = mode;
      return true;
    }
  return false;
}

namespace detail {

template <class T> T read(uint64_t bits, const Instruction &instruction) {
  if constexpr (std::is_same_v<T, float>)
    if (instruction.flush_subnormals)
      return flush_subnormal(from_bits<float>(bits));
  return from_bits<T>(bits);
}

template <class T> uint64_t result_bits(T value, const Instruction &instruction) {
  if constexpr (std::is_same_v<T, float>) {
    if (std::isnan(value))
      return 0x7fffffff; // Single precision keeps neither the sign nor the payload of a NaN.
    if (instruction.flush_subnormals)
      return to_bits(flush_subnormal(value));
  }
  return to_bits(value);
}

template <class Function, std::size_t Moved, class... Args, std::size_t... I>
Handler handler_for(std::index_sequence<I...>) {
  return [](Thread &thread, const Instruction &instruction) {
    const Register in[] = {thread.operand(instruction, I + 1)...};
    uint64_t undefined = ((I < Moved ? 0 : in[I].undefined & mask_of<Args>) | ...) ? all_bits : 0;
    if constexpr (Moved > 0)
      undefined |= to_bits(Function{}(from_bits<Args>(I < Moved ? in[I].undefined : in[I].bits)...));
    const auto result = Function{}(read<Args>(in[I].bits, instruction)...);
    thread.operand(instruction, 0) = {result_bits(result, instruction), undefined};
    return &instruction + 1;
  };
}

inline const Instruction *with_rounding_mode(Thread &thread, const Instruction &instruction) {
  std::fesetround(instruction.rounding);
  const Instruction *next = instruction.inner(thread, instruction);
  std::fesetround(FE_TONEAREST);
  return next;
}

/// Not a template, so that the hundreds of handlers share one copy.
inline void install(Decoder &decoder, Handler handler, Fit fit, Type result, std::initializer_list<Type> arguments) {
  decoder.bind_destination(decoder.take_operand(), result, fit);
  for (const Type type : arguments)
    decoder.bind_source(decoder.take_operand(), type, fit);
  decoder.instruction.inner = handler;
  decoder.instruction.run = decoder.instruction.rounding == FE_TONEAREST ? handler : with_rounding_mode;
}

template <std::size_t Moved, class Function, class Result, class... Args>
void bind_function(Decoder &decoder, Result (Function::*)(Args...) const, Fit fit) {
  install(decoder, handler_for<Function, Moved, Args...>(std::index_sequence_for<Args...>{}), fit, type_of<Result>(),
          {type_of<Args>()...});
}

} // namespace detail

/// The result is wholly undefined if any bit of an operand is.
template <class Function> void compute(Decoder &decoder, Function, Fit fit = Fit::exact) {
  detail::bind_function<0>(decoder, &Function::operator(), fit);
}

/// For a function that only moves the bits of its first `Moved` operands around: undefined bits move with them.
template <std::size_t Moved, class Function> void rearrange(Decoder &decoder, Function, Fit fit = Fit::exact) {
  detail::bind_function<Moved>(decoder, &Function::operator(), fit);
}

} // namespace ptxsim
