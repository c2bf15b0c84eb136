// The shared cases, and small CUDA programs whose results are known.
#define KERNEL extern "C" __global__
#define THREAD_INDEX threadIdx.x

#include "case_kernels.h"

constexpr unsigned all_lanes = ~0U;

/// Adds values[1...] to values[0].
KERNEL void sum(int *values) {
  __shared__ int warp_sums[32];
  int total = __ldg(&values[1 + blockIdx.x * blockDim.x + threadIdx.x]);
  for (int distance = 16; distance > 0; distance /= 2)
    total += __shfl_down_sync(all_lanes, total, distance);
  if (threadIdx.x % 32 == 0)
    warp_sums[threadIdx.x / 32] = total;
  __syncthreads();
  if (threadIdx.x < blockDim.x / 32)
    atomicAdd(values, warp_sums[threadIdx.x]);
}

KERNEL void reverse(int4 *values) {
  extern __shared__ int4 staged[];
  staged[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

KERNEL void scan_groups_of_8(int *values) {
  int total = values[threadIdx.x];
  for (int distance = 1; distance < 8; distance *= 2) {
    const int before = __shfl_up_sync(all_lanes, total, distance, 8);
    total += threadIdx.x % 8 >= distance ? before : 0;
  }
  values[threadIdx.x] = total;
}

KERNEL void collectives(unsigned *out) {
  const unsigned lane = threadIdx.x;
  const unsigned results[] = {__ballot_sync(all_lanes, lane % 2),
                              static_cast<unsigned>(__any_sync(all_lanes, lane == 9)),
                              static_cast<unsigned>(__all_sync(all_lanes, lane != 9)),
                              __match_any_sync(all_lanes, lane / 4),
                              __reduce_add_sync(all_lanes, lane),
                              __shfl_xor_sync(all_lanes, lane, 3),
                              __shfl_sync(all_lanes, lane, 20),
                              static_cast<unsigned>(__syncthreads_count(lane < 7)),
                              static_cast<unsigned>(__popc(lane) + __clz(lane)),
                              __brev(lane)};
  if (lane == 5)
    for (const unsigned result : results)
      *out++ = result;
}

KERNEL void atomics(long long *out) {
  const long long index = threadIdx.x;
  auto *bits = reinterpret_cast<unsigned long long *>(out);
  atomicMin(&out[0], -index);
  atomicMax(&out[1], index);
  atomicOr(&bits[2], 1ULL << index);
  atomicXor(&bits[3], 3ULL << index);
  atomicAdd(reinterpret_cast<double *>(&out[4]), 0.5);
}

__constant__ int primes[] = {2, 3, 5, 7};
__device__ int offset = 100;

KERNEL void sort_locally(int *values) {
  int own[16];
  for (int i = 0; i < values[16]; ++i) {
    int place = i;
    for (; place > 0 && own[place - 1] > values[i]; --place)
      own[place] = own[place - 1];
    own[place] = values[i];
  }
  for (int i = 0; i < values[16]; ++i)
    values[i] = own[i] * primes[i % 4] + offset;
}
