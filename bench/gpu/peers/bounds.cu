struct Box {
  float lo[3], hi[3], sum[3];
};

__device__ inline Box empty() {
  const float far = __int_as_float(0x7f800000);
  return {{far, far, far}, {-far, -far, -far}, {0, 0, 0}};
}

__device__ inline void include(Box &box, int k, float lo, float hi, float sum) {
  box.lo[k] = fminf(box.lo[k], lo);
  box.hi[k] = fmaxf(box.hi[k], hi);
  box.sum[k] += sum;
}

__device__ inline void fold_lanes(Box &box, int lanes) {
  for (int d = lanes / 2; d > 0; d /= 2)
    for (int k = 0; k < 3; ++k)
      include(box, k, __shfl_down_sync(~0U, box.lo[k], d), __shfl_down_sync(~0U, box.hi[k], d),
              __shfl_down_sync(~0U, box.sum[k], d));
}

__device__ inline void fold_block(Box box, Box *out) {
  __shared__ Box of_warps[8];
  fold_lanes(box, 32);
  if (threadIdx.x % 32 == 0)
    of_warps[threadIdx.x / 32] = box;
  __syncthreads();
  if (threadIdx.x >= 32)
    return;
  box = of_warps[threadIdx.x % 8];
  fold_lanes(box, 8);
  if (threadIdx.x == 0)
    *out = box;
}

extern "C" __global__ void bounds(const float *__restrict__ x, const float *__restrict__ y, const float *__restrict__ z,
                                  Box *__restrict__ partials, int n) {
  Box box = empty();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    include(box, 0, x[i], x[i], x[i]);
    include(box, 1, y[i], y[i], y[i]);
    include(box, 2, z[i], z[i], z[i]);
  }
  fold_block(box, &partials[blockIdx.x]);
}

extern "C" __global__ void join(const Box *__restrict__ partials, Box *__restrict__ total, int n) {
  Box box = empty();
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    for (int k = 0; k < 3; ++k)
      include(box, k, partials[i].lo[k], partials[i].hi[k], partials[i].sum[k]);
  fold_block(box, total);
}
