extern "C" __global__ void nbody(const float *__restrict__ x, const float *__restrict__ y, const float *__restrict__ z,
                                 const float *__restrict__ mass, float *__restrict__ ax, float *__restrict__ ay,
                                 float *__restrict__ az, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  float3 total{0, 0, 0};
  for (int j = 0; j < n; ++j) {
    const float dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
    const float inverse = 1 / sqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
    const float pull = mass[j] * inverse * inverse * inverse;
    total.x += dx * pull;
    total.y += dy * pull;
    total.z += dz * pull;
  }
  ax[i] = total.x;
  ay[i] = total.y;
  az[i] = total.z;
}
