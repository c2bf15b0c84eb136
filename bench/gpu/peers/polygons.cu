extern "C" __global__ void polygons(const int *__restrict__ regions, const int *__restrict__ polygons,
                                    const int *__restrict__ rings, const double *__restrict__ x,
                                    const double *__restrict__ y, double2 *__restrict__ measures, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  double cross = 0, length = 0;
  for (int polygon = regions[i]; polygon < regions[i + 1]; ++polygon)
    for (int ring = polygons[polygon]; ring < polygons[polygon + 1]; ++ring)
      for (int k = rings[ring]; k < rings[ring + 1] - 1; ++k) {
        const double dx = x[k + 1] - x[k], dy = y[k + 1] - y[k];
        cross += x[k] * y[k + 1] - x[k + 1] * y[k];
        length += sqrt(dx * dx + dy * dy);
      }
  measures[i] = {fabs(cross) / 2, length};
}
