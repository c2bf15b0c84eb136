extern "C" __global__ void spmv(const int *__restrict__ offsets, const int *__restrict__ col,
                                const double *__restrict__ value, const double *__restrict__ x, double *__restrict__ y,
                                int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  double sum = 0;
  for (int k = offsets[i]; k < offsets[i + 1]; ++k)
    sum += value[k] * x[col[k]];
  y[i] = sum;
}
