// Expressions that the host, nvcc and clang all compile, so that the host's answers can judge the simulator's.
// It includes nothing, because clang builds it with no CUDA headers.
#pragma once

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

/// X(name, type, expression of `a` and `b`). The answers must agree bit for bit.
// clang-format off
#define EXACT_CASES(X) \
  X(mix_i8, i8, (a < b ? a * b : a / (b | 1)) ^ (a >> (b & 7))) \
  X(mix_u8, u8, (a > b ? a - b : a % (b | 1)) + a / 7) \
  X(mix_i16, i16, (a < 0 ? -a : a) + b / 10 + (a > b ? a : b)) \
  X(mix_u16, u16, (a << (b & 15)) | (a / (b | 1))) \
  X(divide_i32, i32, a / ((b >> 16) | 2) ^ a % 1000) \
  X(divide_u64, u64, a / ((b >> (a & 63)) | 1) + a % 1000003) \
  X(divide_i64, i64, (a / 12345) ^ (a % ((b >> 20) | 2)) ^ (a >> (b & 63))) \
  X(fields_u32, u32, ((a >> 7) & 0x3ff) + static_cast<i8>(b >> 8) + ((a & ~0xff0U) | ((b & 0xff) << 4))) \
  X(bytes_u32, u32, (a << 24) | ((a << 8) & 0xff0000) | ((a >> 8) & 0xff00) | (a >> 24)) \
  X(rotate_u32, u32, ((a << (b & 31)) | (a >> (-b & 31))) + ((b >> (a & 31)) | (b << (-a & 31)))) \
  X(rotate_u64, u64, (a << 13) | (a >> 51)) \
  X(high_product_i64, i64, static_cast<__int128_t>(a) * b >> 64) \
  X(carry_u64, u64, ((static_cast<__uint128_t>(b) << 64 | a) + (static_cast<__uint128_t>(a) << 63) - b) >> 64) \
  X(to_f32, i64, static_cast<f32>(a) / 4 + static_cast<f32>(static_cast<u32>(b))) \
  X(to_f64, u64, static_cast<f64>(a) / 4 + static_cast<f64>(static_cast<u16>(b))) \
  X(arithmetic_f32, f32, a < b ? a / b - a : static_cast<f32>(static_cast<f64>(a) * 0.1)) \
  X(arithmetic_f64, f64, !(a >= b) ? 1 / a : static_cast<f64>(static_cast<i32>(a / b)) - b)

/// X(function, arguments, lowest and highest input). Each is run in f32 and in f64.
#define MATH_CASES(X) \
  X(exp, (a), -80, 80) X(exp2, (a), -120, 120) X(expm1, (a), -5, 5) \
  X(log, (a), 0, 1e6) X(log2, (a), 0, 4) X(log10, (a), 0, 1e6) X(log1p, (a), -1, 4) \
  X(sinh, (a), -80, 80) X(cosh, (a), -80, 80) X(tanh, (a), -12, 12) \
  X(asin, (a), -1, 1) X(acos, (a), -1, 1) X(atan, (a), -100, 100) \
  X(asinh, (a), -100, 100) X(acosh, (a), 1, 100) X(atanh, (a), -1, 1) \
  X(erf, (a), -6, 6) X(erfc, (a), -6, 6) X(cbrt, (a), -1e9, 1e9) X(sqrt, (a), 0, 1e9) X(round, (a), -100, 100) \
  X(atan2, (a, b), -10, 10) X(fmod, (a, b), -1e9, 1e9) X(hypot, (a, b), -1e9, 1e9)

/// More of the same for libclc alone: nvcc makes these call a `.func`, which the simulator does not implement.
#define LIBCLC_MATH_CASES(X) \
  X(sin, (a), -1e12, 1e12) X(cos, (a), -1e12, 1e12) X(tan, (a), -1e12, 1e12) X(pow, (a, b), 0, 12)
// clang-format on
