extern "C" __global__ void rowsum(const int *__restrict__ offsets, const float *__restrict__ values,
                                  float *__restrict__ sums, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  float sum = 0;
  for (int k = offsets[i]; k < offsets[i + 1]; ++k)
    sum += values[k];
  sums[i] = sum;
}
