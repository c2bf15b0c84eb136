extern "C" __global__ void push_soa(float *__restrict__ x, float *__restrict__ y, float *__restrict__ z,
                                    const float *__restrict__ vx, const float *__restrict__ vy,
                                    const float *__restrict__ vz, int n, float dt) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  x[i] += dt * vx[i];
  y[i] += dt * vy[i];
  z[i] += dt * vz[i];
}
