extern "C" __global__ void polygons_by_warp(const int *__restrict__ regions, const int *__restrict__ polygons,
                                            const int *__restrict__ rings, const double *__restrict__ x,
                                            const double *__restrict__ y, double2 *__restrict__ measures, int n) {
  const int i = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
  if (i >= n)
    return;
  double cross = 0, length = 0;
  for (int polygon = regions[i]; polygon < regions[i + 1]; ++polygon)
    for (int ring = polygons[polygon]; ring < polygons[polygon + 1]; ++ring)
      for (int k = rings[ring] + lane; k < rings[ring + 1] - 1; k += 32) {
        const double dx = x[k + 1] - x[k], dy = y[k + 1] - y[k];
        cross += x[k] * y[k + 1] - x[k + 1] * y[k];
        length += sqrt(dx * dx + dy * dy);
      }
  for (int d = 16; d > 0; d /= 2) {
    cross += __shfl_down_sync(~0U, cross, d);
    length += __shfl_down_sync(~0U, length, d);
  }
  if (lane == 0)
    measures[i] = {fabs(cross) / 2, length};
}
