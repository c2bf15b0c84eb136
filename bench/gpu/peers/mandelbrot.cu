extern "C" __global__ void mandelbrot(int *__restrict__ counts, int side) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column >= side || row >= side)
    return;
  const float pixel = 3.0f / side, cx = column * pixel - 2.0f, cy = row * pixel - 1.5f;
  float x = 0, y = 0;
  int steps = 0;
  for (; steps < 256 && x * x + y * y <= 4.0f; ++steps) {
    const float next_x = x * x - y * y + cx;
    y = 2.0f * x * y + cy;
    x = next_x;
  }
  counts[row * side + column] = steps;
}
