// Arithmetic and comparison of f32 and f64. An `.approx` form gives the host library's result.
#include "instructions/compute.h"

namespace ptxsim {
namespace {

template <class Action> void dispatch_float(Decoder &d, Action action) {
  d.instruction.flush_subnormals = d.accept("ftz");
  d.dispatch<float, double>(d.take_type(), action);
}

/// For add, sub and mul, which the assembler may fuse unless they name a rounding mode.
template <class Operation> void decode_fusable(Decoder &d) {
  if (!accept_rounding(d) && d.options.strict_rounding)
    reject("'{}' has no rounding mode, so it may be fused with its neighbour", d.opcode());
  dispatch_float(d, [&]<class T>(T) { compute(d, [](T a, T b) { return Operation{}(a, b); }); });
}

void expect_rounding_or_approx(Decoder &d) {
  if (!accept_rounding(d))
    d.expect("approx");
}

void decode_fma(Decoder &d) {
  if (!accept_rounding(d))
    d.unsupported();
  dispatch_float(d, [&]<class T>(T) { compute(d, [](T a, T b, T c) { return std::fma(a, b, c); }); });
}

void decode_div(Decoder &d) {
  dispatch_float(d, [&]<class T>(T) {
    constexpr bool single = std::is_same_v<T, float>;
    if (single && d.accept("approx")) // It multiplies by a reciprocal, which underflows for the largest divisors.
      compute(d, [](T a, T b) { return std::abs(b) > 0x1p126F ? a * std::copysign(T{0}, b) : a / b; });
    else if (accept_rounding(d) || (single && d.accept("full")))
      compute(d, [](T a, T b) { return a / b; });
  });
}

void decode_rcp(Decoder &d) {
  expect_rounding_or_approx(d);
  dispatch_float(d, [&]<class T>(T) { compute(d, [](T a) { return 1 / a; }); });
}

void decode_sqrt(Decoder &d) {
  expect_rounding_or_approx(d);
  dispatch_float(d, [&]<class T>(T) { compute(d, [](T a) { return std::sqrt(a); }); });
}

void decode_rsqrt(Decoder &d) {
  d.expect("approx");
  dispatch_float(d, [&]<class T>(T) { compute(d, [](T a) { return 1 / std::sqrt(a); }); });
}

template <float (*Function)(float)> void decode_approximation(Decoder &d) {
  d.expect("approx");
  d.expect("f32");
  d.instruction.flush_subnormals = d.accept("ftz");
  compute(d, [](float a) { return Function(a); });
}

void decode_neg(Decoder &d) {
  if (d.accept("f16"))
    return compute(d, [](uint16_t a) -> uint16_t { return a ^ 0x8000; });
  dispatch_float(d, [&]<class T>(T) { compute(d, [](T a) { return -a; }); });
}

void decode_abs(Decoder &d) {
  if (d.accept("f16"))
    return compute(d, [](uint16_t a) -> uint16_t { return a & 0x7fff; });
  dispatch_float(d, [&]<class T>(T) { compute(d, [](T a) { return std::abs(a); }); });
}

/// The sign comes from the first operand, unlike in C.
void decode_copysign(Decoder &d) {
  d.dispatch<uint32_t, uint64_t>({'u', d.take_type().bits}, [&]<class T>(T) {
    rearrange<2>(d,
                 [](T sign, T magnitude) -> T { return (sign & ~(mask_of<T> >> 1)) | (magnitude & mask_of<T> >> 1); });
  });
}

/// Prefers a number to a NaN, and orders -0 below +0.
template <bool Greatest, class T> T extreme(T a, T b) {
  if (std::isnan(a) || std::isnan(b))
    return std::isnan(a) ? b : a;
  const bool a_is_less = a == b ? std::signbit(a) : a < b;
  return a_is_less == Greatest ? b : a;
}

template <bool Greatest> void decode_extreme(Decoder &d) {
  dispatch_float(d, [&]<class T>(T) {
    if (!std::is_same_v<T, float> || !d.accept("NaN"))
      return compute(d, [](T a, T b) { return extreme<Greatest>(a, b); });
    d.need_sm(80);
    compute(d, [](T a, T b) { return std::isunordered(a, b) ? a + b : extreme<Greatest>(a, b); });
  });
}

void decode_testp(Decoder &d) {
  d.dispatch<float, double>(d.take_type(), [&]<class T>(T) {
    if (d.accept("finite"))
      compute(d, [](T a) { return std::isfinite(a); });
    else if (d.accept("infinite"))
      compute(d, [](T a) { return std::isinf(a); });
    else if (d.accept("number"))
      compute(d, [](T a) { return !std::isnan(a); });
    else if (d.accept("notanumber"))
      compute(d, [](T a) { return std::isnan(a); });
    else if (d.accept("normal")) // PTX counts zero as normal.
      compute(d, [](T a) { return std::isnormal(a) || a == 0; });
    else if (d.accept("subnormal"))
      compute(d, [](T a) { return std::fpclassify(a) == FP_SUBNORMAL; });
  });
}

/// Decodes a comparison that is spelled one way if a NaN makes it false, and another if a NaN makes it true.
template <class T, class Relation>
bool accept_comparison(Decoder &d, std::string_view ordered, std::string_view unordered) {
  if (d.accept(ordered))
    compute(d, [](T a, T b) { return !std::isunordered(a, b) && Relation{}(a, b); });
  else if (d.accept(unordered))
    compute(d, [](T a, T b) { return std::isunordered(a, b) || Relation{}(a, b); });
  return d.instruction.run != nullptr;
}

void decode_setp(Decoder &d) {
  dispatch_float(d, [&]<class T>(T) {
    if (d.accept("num"))
      compute(d, [](T a, T b) { return !std::isunordered(a, b); });
    else if (d.accept("nan"))
      compute(d, [](T a, T b) { return std::isunordered(a, b); });
    else if (!accept_comparison<T, std::equal_to<>>(d, "eq", "equ") &&
             !accept_comparison<T, std::not_equal_to<>>(d, "ne", "neu") &&
             !accept_comparison<T, std::less<>>(d, "lt", "ltu") &&
             !accept_comparison<T, std::less_equal<>>(d, "le", "leu") &&
             !accept_comparison<T, std::greater<>>(d, "gt", "gtu") &&
             !accept_comparison<T, std::greater_equal<>>(d, "ge", "geu"))
      d.unsupported();
  });
}

constexpr Opcode opcodes[] = {
    {"add", decode_fusable<std::plus<>>},
    {"sub", decode_fusable<std::minus<>>},
    {"mul", decode_fusable<std::multiplies<>>},
    {"fma", decode_fma},
    {"mad", decode_fma},
    {"div", decode_div},
    {"rcp", decode_rcp},
    {"sqrt", decode_sqrt},
    {"rsqrt", decode_rsqrt},
    {"ex2", decode_approximation<exp2f>},
    {"lg2", decode_approximation<log2f>},
    {"sin", decode_approximation<sinf>},
    {"cos", decode_approximation<cosf>},
    {"tanh", decode_approximation<tanhf>},
    {"neg", decode_neg},
    {"abs", decode_abs},
    {"copysign", decode_copysign},
    {"min", decode_extreme<false>},
    {"max", decode_extreme<true>},
    {"testp", decode_testp},
    {"setp", decode_setp},
};

} // namespace

std::span<const Opcode> floating_point_opcodes() { return opcodes; }

} // namespace ptxsim
