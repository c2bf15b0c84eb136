extern "C" __global__ void spmv_by_warp(const int *__restrict__ offsets, const int *__restrict__ col,
                                        const double *__restrict__ value, const double *__restrict__ x,
                                        double *__restrict__ y, int n) {
  const int i = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
  if (i >= n)
    return;
  double sum = 0;
  for (int k = offsets[i] + lane; k < offsets[i + 1]; k += 32)
    sum += value[k] * x[col[k]];
  for (int d = 16; d > 0; d /= 2)
    sum += __shfl_down_sync(~0U, sum, d);
  if (lane == 0)
    y[i] = sum;
}
