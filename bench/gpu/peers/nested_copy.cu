// Records of three doubles. The layouts are 0 for structs, 1 for columns, and 2 for blocks of eight.

template <int layout> __device__ int position(int i, int field, int n) {
  return layout == 0 ? i * 3 + field : layout == 1 ? field * n + i : (i >> 3) * 24 + field * 8 + (i & 7);
}

template <int from, int to> __device__ void copy(const double *__restrict__ source, double *__restrict__ dest, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    for (int field = 0; field < 3; ++field)
      dest[position<to>(i, field, n)] = source[position<from>(i, field, n)];
}

#define COPY(from, to)                                                                                                 \
  extern "C" __global__ void copy_##from##to(const double *__restrict__ source, double *__restrict__ dest, int n) {    \
    copy<from, to>(source, dest, n);                                                                                   \
  }

COPY(0, 1)
// NVRTC is timed on one kernel, as Ravel is.
#ifndef __CUDACC_RTC__
COPY(0, 0)
COPY(0, 2)
COPY(1, 0)
COPY(1, 1)
COPY(1, 2)
COPY(2, 0)
COPY(2, 1)
COPY(2, 2)
#endif
