// A kernel for each case. A thread replaces the first of its pair of values with the answer.
// The including file defines KERNEL and THREAD_INDEX, and declares the math functions.
#pragma once

#include "cases.h"

#define PAIR_KERNEL(name, T, expression)                                                                               \
  KERNEL void name(T *pairs) {                                                                                         \
    [[maybe_unused]] const T a = pairs[2 * THREAD_INDEX], b = pairs[2 * THREAD_INDEX + 1];                             \
    pairs[2 * THREAD_INDEX] = static_cast<T>(expression);                                                              \
  }
#define MATH_KERNELS(function, arguments, low, high)                                                                   \
  PAIR_KERNEL(function##_f32, f32, function arguments) PAIR_KERNEL(function##_f64, f64, function arguments)

EXACT_CASES(PAIR_KERNEL)
MATH_CASES(MATH_KERNELS)
