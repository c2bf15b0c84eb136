__device__ inline float normal(float x) { return 0.5f + 0.5f * erff(x * 0.70710678f); }

extern "C" __global__ void blackscholes(const float *__restrict__ spot, const float *__restrict__ strike,
                                        const float *__restrict__ years, float *__restrict__ call,
                                        float *__restrict__ put, int n) {
  constexpr float rate = 0.02f, volatility = 0.3f;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  const float deviation = volatility * sqrtf(years[i]);
  const float d1 = (logf(spot[i] / strike[i]) + (rate + volatility * volatility / 2) * years[i]) / deviation;
  const float discounted = strike[i] * expf(-rate * years[i]);
  const float price = spot[i] * normal(d1) - discounted * normal(d1 - deviation);
  call[i] = price;
  put[i] = price - spot[i] + discounted;
}
