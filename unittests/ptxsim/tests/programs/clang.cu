// The shared cases through LLVM's NVPTX back end, with libclc's math inlined. It is compiled as plain C++.
#include "cases.h"

#define KERNEL extern "C" [[clang::nvptx_kernel, gnu::flatten]]
#define THREAD_INDEX __nvvm_read_ptx_sreg_tid_x()

// These overloads get the same mangled names as libclc's.
#define DECLARE(function, arguments, low, high)                                                                        \
  f32 function(f32);                                                                                                   \
  f64 function(f64);                                                                                                   \
  f32 function(f32, f32);                                                                                              \
  f64 function(f64, f64);
MATH_CASES(DECLARE)
LIBCLC_MATH_CASES(DECLARE)

#include "case_kernels.h"

LIBCLC_MATH_CASES(MATH_KERNELS)

KERNEL void narrow_atomics(u8 *bytes) {
  __atomic_fetch_add(&bytes[THREAD_INDEX % 2], 1, __ATOMIC_RELAXED);
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  __atomic_fetch_max(reinterpret_cast<u16 *>(bytes + 2), static_cast<u16>(THREAD_INDEX), __ATOMIC_RELAXED);
}

struct Table {
  i32 *out;
  i16 entries[2044];
};

KERNEL void look_up(const Table table) { table.out[THREAD_INDEX] = table.entries[THREAD_INDEX * 61]; }
