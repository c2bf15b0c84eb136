constexpr int d = 3;

extern "C" __global__ void smallmat(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c,
                                    int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  for (int row = 0; row < d; ++row)
    for (int column = 0; column < d; ++column) {
      float sum = 0;
      for (int k = 0; k < d; ++k)
        sum += a[(row * d + k) * n + i] * b[(k * d + column) * n + i];
      c[(row * d + column) * n + i] = sum;
    }
}
