// `cvt` between integers and floats of every width.
#include "instructions/compute.h"

namespace ptxsim {
namespace {

template <class To, class From> To saturate_integer(From value) {
  using Limits = std::numeric_limits<To>;
  if (std::in_range<To>(value))
    return static_cast<To>(value);
  return value > 0 ? Limits::max() : Limits::min();
}

/// A NaN gives 0, unless either side has 64 bits: then it gives just the top bit.
template <class To, class From> To saturate_float(From value) {
  using Limits = std::numeric_limits<To>;
  if (std::isnan(value))
    return sizeof(To) == 8 || sizeof(From) == 8 ? from_bits<To>(uint64_t{1} << (width_of<To> - 1)) : To{0};
  if (value <= static_cast<From>(Limits::min()))
    return Limits::min();
  return value >= static_cast<From>(Limits::max()) ? Limits::max() : static_cast<To>(value);
}

/// Takes `.rni`, `.rzi`, `.rmi` or `.rpi`, and calls `action` with the function that rounds that way.
template <class T, class Action> void dispatch_integer_rounding(Decoder &d, Action action) {
  if (d.accept("rni"))
    action([](T a) { return std::nearbyint(a); });
  else if (d.accept("rzi"))
    action([](T a) { return std::trunc(a); });
  else if (d.accept("rmi"))
    action([](T a) { return std::floor(a); });
  else if (d.accept("rpi"))
    action([](T a) { return std::ceil(a); });
}

template <class To, class From> void decode_integer_to_integer(Decoder &d) {
  if (d.accept("sat"))
    compute(d, [](From a) { return saturate_integer<To>(a); }, Fit::or_wider);
  else
    rearrange<1>(d, [](From a) { return from_bits<To>(to_bits(a)); }, Fit::or_wider);
}

template <class To, class From> void decode_float_to_integer(Decoder &d) {
  d.accept("sat"); // The conversion saturates either way.
  dispatch_integer_rounding<From>(
      d, [&]<class Round>(Round) { compute(d, [](From a) { return saturate_float<To>(Round{}(a)); }, Fit::or_wider); });
}

template <class T> void decode_same_float(Decoder &d) {
  if (d.accept("sat"))
    compute(d, [](T a) { return a > 0 ? std::min(a, T{1}) : T{0}; });
  else
    dispatch_integer_rounding<T>(d, [&](auto round) { compute(d, round); });
}

template <class To, class From> void decode_to_float(Decoder &d) {
  constexpr bool exact = std::is_same_v<From, float> && std::is_same_v<To, double>;
  if (exact || accept_rounding(d))
    compute(d, [](From a) { return static_cast<To>(a); }, Fit::or_wider);
}

/// Only the way to f16 names a rounding, and on it a NaN loses its sign and payload. The register is 16 untyped bits.
template <class Float> void decode_f16(Decoder &d) {
  if (d.accept("rn"))
    compute(d, [](Float a) {
      return std::isnan(a) ? uint16_t{0x7fff} : std::bit_cast<uint16_t>(static_cast<_Float16>(a));
    });
  else
    compute(d, [](uint16_t a) { return static_cast<Float>(std::bit_cast<_Float16>(a)); });
}

template <class Action> void dispatch_number(Decoder &d, Action action) {
  d.dispatch<int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, float, double>(d.take_type(),
                                                                                                      action);
}

void decode_cvt(Decoder &d) {
  d.instruction.flush_subnormals = d.accept("ftz");
  if (d.accept("f16"))
    return d.dispatch<float, double>(d.take_type(), [&]<class Float>(Float) { decode_f16<Float>(d); });
  dispatch_number(d, [&]<class To>(To) {
    dispatch_number(d, [&]<class From>(From) {
      if constexpr (std::is_integral_v<To> && std::is_integral_v<From>)
        decode_integer_to_integer<To, From>(d);
      else if constexpr (std::is_integral_v<To>)
        decode_float_to_integer<To, From>(d);
      else if constexpr (std::is_same_v<To, From>)
        decode_same_float<To>(d);
      else
        decode_to_float<To, From>(d);
    });
  });
}

constexpr Opcode opcodes[] = {{"cvt", decode_cvt}};

} // namespace

std::span<const Opcode> conversion_opcodes() { return opcodes; }

} // namespace ptxsim
