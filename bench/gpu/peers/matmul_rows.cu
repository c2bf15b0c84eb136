extern "C" __global__ void matmul_rows(const int *__restrict__ a_rows, const float *__restrict__ a,
                                       const int *__restrict__ b_rows, const float *__restrict__ b,
                                       const int *__restrict__ c_rows, float *__restrict__ c, int side) {
  const int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
  if (i >= side || j >= side)
    return;
  float sum = 0;
  for (int k = 0; k < side; ++k)
    sum += a[a_rows[i] + k] * b[b_rows[k] + j];
  c[c_rows[i] + j] = sum;
}
