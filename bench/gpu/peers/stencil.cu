extern "C" __global__ void stencil(const float *__restrict__ in, float *__restrict__ out, int side) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x + 1, y = blockIdx.y * blockDim.y + threadIdx.y + 1;
  if (x >= side - 1 || y >= side - 1)
    return;
  const int plane = side * side, at = (blockIdx.z + 1) * plane + y * side + x;
  const float around = in[at - 1] + in[at + 1] + in[at - side] + in[at + side] + in[at - plane] + in[at + plane];
  out[at] = 0.4f * in[at] + 0.1f * around;
}
