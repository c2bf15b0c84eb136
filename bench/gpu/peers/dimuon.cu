extern "C" __global__ void dimuon(const int *__restrict__ offsets, const float *__restrict__ pt,
                                  const float *__restrict__ eta, const float *__restrict__ phi,
                                  const int *__restrict__ charge, unsigned long long *total, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  int pairs = 0;
  if (i < n)
    for (int a = offsets[i], last = offsets[i + 1]; a < last; ++a)
      for (int b = a + 1; b < last; ++b)
        if (charge[a] != charge[b]) {
          const float mass = sqrtf(2 * pt[a] * pt[b] * (coshf(eta[a] - eta[b]) - cosf(phi[a] - phi[b])));
          pairs += mass > 60 && mass < 120;
        }
  pairs = __reduce_add_sync(~0U, pairs);
  if (threadIdx.x % 32 == 0 && pairs > 0)
    atomicAdd(total, static_cast<unsigned long long>(pairs));
}
